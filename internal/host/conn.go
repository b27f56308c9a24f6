package host

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/winhost-dev/winhost/internal/host/transfer"
)

// Conn is a connection to one host, safe for concurrent use. A deadline that
// passes, or a context that ends, during any of its methods closes it.
type Conn struct {
	name    string
	options Options
	wire    *wire
	stream  *stream
	ssh     ssh.Conn
	ticket  *transfer.Ticket

	addr                netip.Addr
	hostKey, bastionKey ssh.PublicKey
}

// HostKey is the key that the host proved it holds.
func (c *Conn) HostKey() ssh.PublicKey { return c.hostKey }

// BastionKey is the bastion's host key, or nil without a bastion.
func (c *Conn) BastionKey() ssh.PublicKey { return c.bastionKey }

// RemoteAddr is the host's address. It is not valid if only the bastion
// resolved the host's name.
func (c *Conn) RemoteAddr() netip.Addr { return c.addr }

// Alive reports whether the connection is still open. It does not block.
func (c *Conn) Alive() bool { return c.wire.reason.Load() == nil }

// Close ends the connection and whatever waits on it. An agent that is running
// goes on.
func (c *Conn) Close() error {
	_ = c.wire.cut(failure(CauseConnectionLost, "the operator closed its connection to %s", c.name))
	return nil
}

// lost closes a connection that has failed, and returns the first reason.
func (c *Conn) lost() *Error {
	return c.wire.cut(failure(CauseConnectionLost, "the connection to %s was lost; if that goes on, check the network and whether the machine is restarting", c.name))
}

func (c *Conn) silent() *Error {
	return failure(CauseConnectionLost, "%s stopped answering for %s; check the network and that the machine is running", c.name, c.options.Timeout)
}

// during runs work, and closes the connection if ctx ends first.
func (c *Conn) during(ctx context.Context, work func() *Error) error {
	if ctx.Err() != nil {
		return interrupted(ctx, c.name)
	}
	defer c.wire.cutOnCancel(ctx, c.name)()
	if err := work(); err != nil {
		return err
	}
	return nil
}

// refuseRequests answers what the server asks for, until the connection ends. An
// ssh.Client takes three goroutines for this, and a fleet has many idle connections.
func refuseRequests(channels <-chan ssh.NewChannel, requests <-chan *ssh.Request) {
	for {
		select {
		case channel, open := <-channels:
			if !open {
				return
			}
			_ = channel.Reject(ssh.Prohibited, "")
		case request, open := <-requests:
			if !open {
				return
			}
			_ = request.Reply(false, nil)
		}
	}
}

// client is the connection with the library's conveniences.
func (c *Conn) client() *ssh.Client {
	channels, requests := make(chan ssh.NewChannel), make(chan *ssh.Request)
	close(channels)
	close(requests)
	return ssh.NewClient(c.ssh, channels, requests)
}

// keepAlive closes the connection when the host falls silent.
func (c *Conn) keepAlive() {
	time.AfterFunc(c.options.Timeout/2, func() {
		answered := make(chan struct{})
		go func() {
			defer close(answered)
			c.ping()
		}()
		// On a slow link the request queues behind an upload, so any data counts.
		for c.Alive() {
			reads := c.stream.reads.Load()
			select {
			case <-answered:
				c.keepAlive()
				return
			case <-time.After(c.options.Timeout):
				if c.stream.reads.Load() == reads {
					_ = c.wire.cut(c.silent())
				}
			}
		}
	})
}

// ping waits for the server's answer to a request. A refusal is an answer.
func (c *Conn) ping() bool {
	_, _, err := c.ssh.SendRequest("keepalive@openssh.com", true, nil)
	return err == nil
}

// Ping fails unless the host answers now.
func (c *Conn) Ping(ctx context.Context) error {
	return c.during(ctx, func() *Error { return c.unlessLost(nil) })
}

// unlessLost returns err if the connection still works. A channel ends in the
// same way whether its program or the connection did.
func (c *Conn) unlessLost(err *Error) *Error {
	defer c.wire.cutAfter(c.options.Timeout, c.silent()).Stop()
	if !c.ping() {
		return c.lost()
	}
	return err
}

// sleep reports whether the connection is still open after d.
func (c *Conn) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-c.wire.ctx.Done():
		return false
	}
}

// session is a program running on the host, without a pty.
type session struct {
	ssh.Channel
	stderr excerpt
	// ended is closed once the server has closed the channel.
	ended chan struct{}
	grace time.Duration
	eof   sync.Once
}

// CloseWrite ends the program's input. Unlike the channel's, it is safe to call
// from two goroutines.
func (s *session) CloseWrite() (err error) {
	s.eof.Do(func() { err = s.Channel.CloseWrite() })
	return err
}

var (
	errNoSession = errors.New("the server refused a session")
	errNoProgram = errors.New("the server refused to start the program")
)

// start sends an "exec" or "subsystem" request on a new channel.
func (c *Conn) start(kind, program string) (*session, error) {
	defer c.wire.cutAfter(c.options.Timeout, failure(CauseTimeout,
		"%s did not open an SSH session within %s; check the load on it, and sshd's log", c.name, c.options.Timeout)).Stop()
	channel, requests, err := c.ssh.OpenChannel("session", nil)
	if err != nil {
		return nil, errNoSession
	}
	s := &session{Channel: channel, ended: make(chan struct{}), grace: c.options.Timeout / 8}
	go func() {
		defer close(s.ended)
		var drains sync.WaitGroup
		drains.Go(func() { _, _ = io.CopyBuffer(&s.stderr, channel.Stderr(), make([]byte, maxExcerptBytes)) })
		ssh.DiscardRequests(requests)
		drains.Wait()
	}()
	if ok, _ := channel.SendRequest(kind, true, ssh.Marshal(struct{ Program string }{program})); !ok {
		_ = channel.Close()
		return nil, errNoProgram
	}
	return s, nil
}

// noSession closes the connection, since a new one has none of the sessions
// that count against the server's limit.
func (c *Conn) noSession() *Error {
	return c.wire.cut(c.unlessLost(failure(CauseRefused, "%s refused to open an SSH session; check MaxSessions in its sshd_config", c.name)))
}

// finish gives the program a moment to exit. A shell can hang after its child
// has said everything, so the wait is short and its outcome unimportant.
func (s *session) finish() {
	select {
	case <-s.ended:
	case <-time.After(s.grace):
	}
	_ = s.Close()
}
