// Package machine holds the steps that talk to a host's machine. None of them
// decides whether pods may be disrupted: the driver calls those that would.
package machine

import (
	"context"
	"time"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/job"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/session"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
)

// maxRecheck is for problems that take work on the host to look into.
const maxRecheck = time.Minute

// callTimeouts are the agent's own deadlines. Enabling a feature can be slow.
var callTimeouts = map[protocol.Call]time.Duration{
	protocol.CallInspect:   3 * time.Minute,
	protocol.CallStage:     30 * time.Minute,
	protocol.CallActivate:  10 * time.Minute,
	protocol.CallConfigure: 5 * time.Minute,
	protocol.CallRemove:    10 * time.Minute,
	protocol.CallConclude:  10 * time.Minute,
	protocol.CallReboot:    time.Minute,
	protocol.CallAuthorize: time.Minute,
	protocol.CallJob:       3 * time.Minute,
	protocol.CallLogs:      time.Minute,
}

func scope(p *pass.Pass) protocol.Scope {
	scope := protocol.Scope{Root: p.Root, Cluster: p.Cluster.ID, Challenge: p.Session.Challenge, IgnorePermissions: p.Ignores(v1.CheckPermissions)}
	if p.Record.Node != nil {
		scope.Root, scope.Adopt = p.Record.Node.Root, p.Adopting()
	}
	if p.Release != nil {
		scope.Services, scope.Files = plan.Claims(&p.Release.Spec, scope.Root)
		scope.ProgramDirs = plan.ProgramDirs(&p.Release.Spec, &p.Planned.Node)
	}
	scope.Registry, _ = plan.Registry(&p.Planned.Machine) // One that is wrong holds the host.
	return scope
}

// start runs work as the host's call, unless another runs or the last failed
// too recently. work must not touch the pass.
func start(p *pass.Pass, kind protocol.Call, while outcome.Outcome, work func(*caller) (*protocol.Reply, error)) outcome.Outcome {
	if o := AwaitIdle(p); o.Stops() {
		return o
	}
	s, call := p.Session, &session.Call{Kind: kind, Began: p.Now, While: while, Repairs: p.Repairing}
	if call.Disruptive() {
		// The record says what was begun, whenever the operator stops.
		if o := p.Save(); o.Stops() {
			return o
		}
	}
	c := &caller{env: p.Env, target: p.Target, scope: scope(p), heartbeat: node.ReadyCondition(p.Node).LastHeartbeatTime.Time}
	c.scope.Verified, c.scope.VerifiedPatch = p.Record.Verified, p.Record.VerifiedPatch
	queueUploads(p, call, c)
	c.conn, c.answers, s.Conn, s.Call = s.Conn, p.Report() != nil, nil, call
	call.Job = job.Start(&p.Jobs, p.Key, func(ctx context.Context, progress func(job.Progress)) session.Result {
		c.ctx, c.report = ctx, progress
		reply, err := work(c)
		c.finish(kind, err)
		return session.Result{Conn: c.conn, Reply: reply, Err: err, Ended: c.env.Clock.Now()}
	})
	return AwaitCall(p)
}

// send starts a call that is one request.
func send(p *pass.Pass, while outcome.Outcome, request protocol.Request) outcome.Outcome {
	return start(p, request.Call, while, func(c *caller) (*protocol.Reply, error) { return c.ask(request) })
}

// AwaitIdle proceeds once another call can start.
func AwaitIdle(p *pass.Pass) outcome.Outcome { return p.Run(AwaitCall, BackOff) }

// BackOff repeats the last call's failure until it is time to try again.
func BackOff(p *pass.Pass) outcome.Outcome {
	if failure := p.Session.LastFailure; failure != nil && !p.Past(failure.RetryAt) {
		return failure.Outcome
	}
	return outcome.Next
}

// AwaitCall stops while a call runs. It goes on showing a failure while that is
// retried, so that status does not flicker, until the retry has progress to show.
func AwaitCall(p *pass.Pass) outcome.Outcome {
	call := p.Session.Call
	if call == nil {
		return outcome.Next
	}
	p.Session.Ticket.SetRank(rank(p, call))
	o, progress := call.While, call.Job.Progress()
	// A ping retries nothing, and a problem shown now would cost the host its slot.
	if failure := p.Session.LastFailure; failure != nil && progress.Text == "" && call.Kind != session.CallPing {
		return failure.Outcome
	}
	if queued := awaitTransfer(p, call); queued.Stops() {
		return queued
	}
	if progress.Text != "" {
		o.Message += ": " + progress.Text
		o = o.About(v1.Details{Upload: progress.Upload})
	}
	return o
}

// ConfirmReachable keeps a host that went silent while it waited from being cordoned.
func ConfirmReachable(p *pass.Pass, since time.Time) outcome.Outcome {
	if p.Session.Call == nil && !p.Session.HeardAt.Before(since) {
		return outcome.Next
	}
	return start(p, session.CallPing, outcome.AtDraining.Working(v1.ReasonDraining, "checking that the machine answers"), func(c *caller) (*protocol.Reply, error) {
		if err := c.connect(); err != nil {
			return nil, err
		}
		return nil, c.conn.Ping(c.ctx)
	})
}
