package env

import (
	"context"

	"golang.org/x/crypto/ssh"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/host"
	"github.com/winhost-dev/winhost/internal/host/transfer"
)

// Conn is a connection to a machine, as host.Conn has it.
type Conn interface {
	Call(ctx context.Context, request protocol.Request, progress func(string)) (*protocol.Reply, error)
	Ping(context.Context) error
	Upload(ctx context.Context, uploads []host.Upload, progress func(sent, total int64)) error
	RemoveAgent(context.Context) error
	RotateKey(context.Context, host.Target, protocol.Request) error
	Pace(*transfer.Ticket)
	HostKey() ssh.PublicKey
	BastionKey() ssh.PublicKey
	Alive() bool
	Close() error
}

// DialSSH is Env.Dial for real machines.
func DialSSH(dialer *host.Dialer) func(context.Context, host.Target) (Conn, error) {
	return func(ctx context.Context, target host.Target) (Conn, error) {
		conn, err := dialer.Dial(ctx, target)
		if err != nil {
			return nil, err
		}
		return sshConn{conn, dialer}, nil
	}
}

type sshConn struct {
	*host.Conn
	dialer *host.Dialer
}

func (c sshConn) RotateKey(ctx context.Context, target host.Target, request protocol.Request) error {
	return c.dialer.RotateKey(ctx, c.Conn, target, request)
}
