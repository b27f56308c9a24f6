package machine

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/controllers/internal/job"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/host"
	"github.com/winhost-dev/winhost/internal/host/transfer"
)

const (
	// loginTurn is how long a machine that has yet to answer keeps a turn from others.
	loginTurn = 500 * time.Millisecond
	// maxBacklog is how many hosts may be waiting for a pass when another is admitted.
	maxBacklog  = 2 * env.Workers
	backlogPoll = 100 * time.Millisecond
)

// caller is a job's way to its host. It dials when it is first used.
type caller struct {
	ctx    context.Context
	env    *env.Env
	target host.Target
	scope  protocol.Scope
	// heartbeat is the Node's when the job began.
	heartbeat time.Time
	conn      env.Conn
	ticket    *transfer.Ticket
	report    func(job.Progress)
	// needsTurn means that it does not dial until it is the host's turn to be sent files.
	needsTurn bool
	// backlog is set for a call that begins a host's change.
	backlog func() int
	// answers means that the machine is known to.
	answers bool
}

// connect comes before each use of the connection, and so checks the lease.
func (c *caller) connect() (err error) {
	if c.conn == nil || !c.conn.Alive() {
		if c.needsTurn {
			if err := c.takeTurn(); err != nil {
				return err
			}
		}
		if c.conn, err = c.env.Dial(c.ctx, c.target); err != nil {
			return err
		}
		c.answers = true
		c.ticket.Keep(transfer.IdleLimit)
	}
	c.conn.Pace(c.ticket)
	return c.env.Leading()
}

func (c *caller) takeTurn() error {
	waited := c.ticket.Place() > 0
	if err := c.ticket.Hold(c.ctx); err != nil {
		return err
	}
	if c.backlog != nil {
		// No host is admitted faster than those before it are finished, and none waits for ever.
		_ = wait.PollUntilContextTimeout(c.ctx, backlogPoll, pass.Recheck, true, func(context.Context) (bool, error) { return c.backlog() <= maxBacklog, nil })
	}
	if c.answers {
		c.ticket.Keep(transfer.IdleLimit)
	} else {
		c.ticket.Keep(loginTurn)
	}
	if waited {
		c.progress("its turn has come")
	}
	return nil
}

// use runs work on a connection. If work has to queue far back for a turn, it
// hangs up, and runs work again on a new connection when the turn comes.
func (c *caller) use(work func() error) error {
	defer c.ticket.OnWait(nil)
	for {
		c.ticket.OnWait(nil)
		if err := c.connect(); err != nil {
			return err
		}
		var hungUp atomic.Bool
		conn := c.conn
		c.ticket.OnWait(func(place int) {
			if c.progress("waiting for its turn"); c.isFarBack(place) {
				hungUp.Store(true)
				_ = conn.Close()
			}
		})
		if err := work(); !hungUp.Load() {
			return err
		}
		c.needsTurn = true
	}
}

// ask makes a request. Only the agent's upload can wait for a turn, and that comes before the request is sent.
func (c *caller) ask(request protocol.Request) (reply *protocol.Reply, err error) {
	request.Scope, request.Heartbeat = c.scope, c.heartbeat
	// The request has only the time that it needs beyond the usual.
	request.Timeout += callTimeouts[request.Call]
	err = c.use(func() (err error) {
		reply, err = c.conn.Call(host.WithAgentProgress(c.ctx, c.uploading(" of the agent")), request, c.progress)
		return err
	})
	return reply, err
}

// endTurn lets another host be sent files.
func (c *caller) endTurn() {
	c.needsTurn = false
	c.ticket.Rest()
}

// finish ends a job. An inspection keeps its turn for the pass that starts the upload.
func (c *caller) finish(kind protocol.Call, err error) {
	if kind == protocol.CallInspect && c.needsTurn && err == nil {
		c.ticket.Keep(pass.Recheck)
	} else {
		c.endTurn()
	}
}
