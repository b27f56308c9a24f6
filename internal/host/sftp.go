package host

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/pkg/sftp"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

const (
	// maxGreetingBytes is how much a shell profile may print before SFTP starts.
	maxGreetingBytes = 64 << 10
	// A connection keeps a buffer as large as the largest SSH packet that it has
	// sent. With its header, this just fits one of Go's size classes.
	packetBytes = 32<<10 - 64
	// Every server takes a write that, with its header, fills one SSH packet.
	// OpenSSH takes three: before 8.6, its limit on Windows is 100 KiB.
	writeBytes        = packetBytes - 64
	openSSHWriteBytes = 3*packetBytes - 64
	retryInterval     = 100 * time.Millisecond
)

// sftpJob is work in one or more SFTP sessions. It closes the connection when
// none of them is answered.
type sftpJob struct {
	*Conn

	mu    sync.Mutex
	stall *time.Timer
	// excuses counts the reasons why the server has nothing to answer.
	excuses int
}

// expect restarts the wait for an answer, after a change in the number of excuses.
func (j *sftpJob) expect(excuses int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.excuses += excuses; j.excuses > 0 {
		j.stall.Stop()
	} else {
		j.stall.Reset(patience * j.options.Timeout)
	}
}

// pace waits until that many bytes may go, which is no fault of the server's.
func (j *sftpJob) pace(bytes int) error {
	if j.ticket == nil {
		return nil
	}
	j.expect(+1)
	defer j.expect(-1)
	return j.ticket.Send(j.wire.ctx, bytes)
}

// sftpSession is one SFTP server process on the host.
type sftpSession struct {
	*sftp.Client
	session *session
	// dir is Options.Dir.
	dir    string
	closed sync.Once
}

// close does not use the client's own Close, which waits without a limit.
func (s *sftpSession) close() {
	s.closed.Do(func() {
		_ = s.session.CloseWrite()
		s.session.finish()
	})
}

// withSFTP runs work with a first session.
func (c *Conn) withSFTP(work func(*sftpJob, *sftpSession) *Error) *Error {
	limit := patience * c.options.Timeout
	job := &sftpJob{Conn: c, stall: c.wire.cutAfter(limit, failure(CauseTimeout,
		"SFTP on %s made no progress for %s; check the network, the machine's disk, and for a shell profile that waits for input", c.name, limit).
		about(v1.Details{Cause: v1.CauseTransferStalled}))}
	defer job.expect(+1)
	started, err := c.start("subsystem", "sftp")
	if errors.Is(err, errNoSession) {
		return c.noSession()
	}
	if err != nil {
		return c.unlessLost(failure(CauseSFTPUnavailable, "%s does not offer SFTP; %s", c.name, sftpRemedy))
	}
	s, failed := job.attach(started)
	if failed != nil {
		return failed
	}
	defer s.close()
	return work(job, s)
}

const sftpRemedy = `check that its sshd_config has the line "Subsystem sftp sftp-server.exe"`

// another opens one more session, or returns nil: a server may allow only one.
func (j *sftpJob) another() *sftpSession {
	started, err := j.start("subsystem", "sftp")
	if err != nil {
		return nil
	}
	s, _ := j.attach(started)
	return s
}

func (j *sftpJob) attach(s *session) (*sftpSession, *Error) {
	output := &sftpOutput{from: bufio.NewReader(s), job: j}
	size := writeBytes
	if bytes.HasPrefix(j.ssh.ServerVersion(), []byte("SSH-2.0-OpenSSH_")) {
		size = openSSHWriteBytes
	}
	client, err := sftp.NewClientPipe(output, &sftpInput{to: s, packetBytes: packetBytes}, sftp.MaxPacketUnchecked(size))
	if err == nil {
		return &sftpSession{Client: client, session: s, dir: j.options.Dir}, nil
	}
	if !output.tried {
		// The shell ended before the first packet could be sent.
		_ = output.skipGreeting()
	}
	s.finish()
	greeting := output.greeting.String()
	if greeting == "" {
		return nil, j.unlessLost(failure(CauseSFTPUnavailable, "the SFTP server on %s did not start (%s); %s", j.name, printed(&s.stderr), sftpRemedy))
	}
	profile := failure(CauseShellProfile,
		`SFTP on %s did not start, and the login shell printed "%s"; make the shell profile ($PROFILE for PowerShell, AutoRun for cmd) print nothing and ask nothing in SSH sessions`, j.name, greeting)
	// A profile that prints a prompt and waits ends in the stall timer.
	if reason := j.unlessLost(profile); reason.Cause == CauseConnectionLost {
		return nil, reason
	}
	return nil, profile
}

// sftpInput sends a request in as few SSH packets as it can. The client writes
// a header and its data apart, which would cost a packet for each header.
type sftpInput struct {
	to interface {
		io.Writer
		CloseWrite() error
	}
	packetBytes int
	// packet is the start of a request, and left what the client has yet to write of that.
	packet []byte
	left   int
	// err is for good, since a request that was cut short leaves no way to find the next.
	err error
}

func (in *sftpInput) Write(p []byte) (n int, _ error) {
	if in.left == 0 && in.err == nil {
		// A request begins with its length, which does not count itself.
		in.left = 4 + int(binary.BigEndian.Uint32(p))
	}
	for n < len(p) && in.err == nil {
		part := p[n:min(len(p), n+in.packetBytes-len(in.packet))]
		n, in.left = n+len(part), in.left-len(part)
		if len(in.packet) > 0 || len(part) < in.packetBytes {
			in.packet = append(in.packet, part...)
			part = in.packet
		}
		if in.left == 0 || len(part) == in.packetBytes {
			_, in.err = in.to.Write(part)
			in.packet = in.packet[:0]
		}
	}
	return n, in.err
}

// Close leaves the channel open for the server's last words.
func (in *sftpInput) Close() error { return in.to.CloseWrite() }

// sftpOutput is an SFTP server's output, without what a shell profile printed
// before it.
type sftpOutput struct {
	from     *bufio.Reader
	job      *sftpJob
	greeting excerpt
	tried    bool
}

func (o *sftpOutput) Read(p []byte) (int, error) {
	if !o.tried {
		o.tried = true
		if err := o.skipGreeting(); err != nil {
			return 0, err
		}
	}
	n, err := o.from.Read(p)
	if n > 0 {
		o.job.expect(0)
	}
	return n, err
}

// skipGreeting reads up to the server's first packet: a length below 64 KiB,
// the type SSH_FXP_VERSION and version 3. No text holds those bytes.
func (o *sftpOutput) skipGreeting() error {
	for range maxGreetingBytes + 1 {
		head, err := o.from.Peek(9)
		if err != nil {
			_, _ = o.greeting.Write(head)
			return err
		}
		if head[0] == 0 && head[1] == 0 && bytes.Equal(head[4:], []byte{2, 0, 0, 0, 3}) {
			return nil
		}
		_, _ = o.greeting.Write(head[:1])
		_, _ = o.from.Discard(1)
	}
	return io.ErrNoProgress
}

// retry repeats step while the server refuses it, for up to limit. Antivirus
// holds a new file for a moment, and so does a program that has just ended.
func (j *sftpJob) retry(limit time.Duration, step func() error) error {
	for end := time.Now().Add(limit); ; {
		err := step()
		_, refused := errors.AsType[*sftp.StatusError](err)
		if !refused && !errors.Is(err, fs.ErrPermission) || time.Now().After(end) || !j.sleep(retryInterval) {
			return err
		}
	}
}

// sftpReason leaves out the server's own words, which can name a random file.
func sftpReason(err error) string {
	if status, ok := errors.AsType[*sftp.StatusError](err); ok {
		return "SFTP status: " + status.FxCode().Error()
	}
	return printable(innermost(err).Error())
}
