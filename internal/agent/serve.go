package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

// call is the working state of one request.
type call struct {
	Machine
	// ctx is held here because every step of a call shares its one deadline.
	ctx       context.Context
	scope     protocol.Scope
	heartbeat time.Time
	layout    protocol.Layout
	facts     protocol.Facts
	root      rootState
	state     protocol.State
	settings  map[protocol.SettingName]*applied
	machine   machineRecord
	// job is the one that is running, if any.
	job      *protocol.JobStatus
	home     string
	self     string
	progress func(format string, args ...any)
	reply    protocol.Reply
	// rollback and verify are those of an Activate.
	rollback, verify bool
}

// Serve answers one request. It acts on the first complete JSON value without
// waiting for the end of in, and carries on if out breaks: a switch must not
// stop halfway because its connection did.
func Serve(ctx context.Context, m Machine, in io.Reader, out io.Writer) {
	send := func(f protocol.Frame) {
		if line, err := protocol.EncodeFrame(f); err == nil {
			_, _ = out.Write(line)
		}
	}
	c := &call{Machine: m, ctx: ctx}
	c.progress = func(format string, args ...any) { send(protocol.Frame{Progress: fmt.Sprintf(format, args...)}) }

	hello, err := c.introduce()
	if err == nil {
		send(protocol.Frame{Hello: hello})
		err = c.answer(in)
	}
	c.reply.Failure = asFailure(err)
	send(protocol.Frame{Reply: &c.reply})
}

func (c *call) introduce() (hello *protocol.Hello, err error) {
	if c.self, err = c.System.Executable(); err != nil {
		return nil, err
	}
	c.home = protocol.Dir(c.self)
	sum, err := c.Files.Checksum(c.self)
	return &protocol.Hello{Path: c.self, SHA256: sum}, err
}

func (c *call) answer(in io.Reader) error {
	var request protocol.Request
	if err := json.NewDecoder(io.LimitReader(in, protocol.MaxMessageBytes)).Decode(&request); err != nil {
		return failf(protocol.FailBadRequest, "winhost-agent expects one JSON request of at most %d MiB on standard input: %v",
			protocol.MaxMessageBytes>>20, err)
	}
	act, err := c.action(&request)
	if err != nil {
		return err
	}
	c.scope, c.layout, c.heartbeat = request.Scope, protocol.Layout{Root: request.Scope.Root}, request.Heartbeat
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithTimeout(c.ctx, request.Timeout)
	defer cancel()

	if c.facts, err = c.System.Facts(); err != nil {
		return fmt.Errorf("reading the host's facts: %w", err)
	}
	if !c.facts.Elevated {
		c.reply.Report = &protocol.Report{Facts: c.facts, Now: c.System.Now()}
		if request.Call == protocol.CallInspect {
			return nil
		}
		return failf(protocol.FailNotOurs, "the SSH user is not an administrator")
	}
	return c.locked(act)
}

// locked runs act with the host's lock held, and reports on what it leaves.
func (c *call) locked(act func() error) error {
	// Only administrators can make a file here, and it is in the same place
	// for every SSH user, before the root exists and after it is gone.
	lock, err := c.Files.Lock(protocol.Join(c.facts.WindowsDir, "winhost.lock"))
	if errors.Is(err, ErrSharingViolation) || errors.Is(err, ErrAccessDenied) {
		return failf(protocol.FailBusy, "an earlier call is still running on the host")
	}
	if err != nil {
		return fmt.Errorf("taking the host's lock: %w", err)
	}
	defer func() { _ = lock.Close() }()

	if err := c.openRoot(); err != nil {
		return err
	}
	actErr := act()
	c.reply.Report, err = c.report()
	if actErr != nil {
		return actErr
	}
	return err
}

func (c *call) action(r *protocol.Request) (func() error, error) {
	if err := protocol.CheckAbsolutePath(r.Scope.Root); err != nil {
		return nil, failf(protocol.FailBadRequest, "root: %v", err)
	}
	switch {
	case r.Timeout <= 0:
		return nil, failf(protocol.FailBadRequest, "the request has no timeout")
	case r.Call == protocol.CallInspect && r.Inspect != nil:
		return func() error { return c.inspect(r.Inspect) }, nil
	case r.Call == protocol.CallStage && r.Stage != nil:
		return func() error { return c.stage(r.Stage) }, nil
	case r.Call == protocol.CallActivate && r.Activate != nil:
		return func() error { return c.activate(r.Activate) }, nil
	case r.Call == protocol.CallConclude && r.Conclude != nil:
		return func() error { return c.conclude(r.Conclude) }, nil
	case r.Call == protocol.CallConfigure && r.Configure != nil:
		return func() error { return c.configureSettings(r.Configure) }, nil
	case r.Call == protocol.CallJob && r.Job != nil:
		return func() error { return c.runJob(r.Job) }, nil
	case r.Call == protocol.CallRemove && r.Remove != nil:
		return func() error { return c.remove(r.Remove) }, nil
	case r.Call == protocol.CallReboot && r.Reboot != nil:
		return func() error { return c.reboot(r.Reboot) }, nil
	case r.Call == protocol.CallAuthorize && r.Authorize != nil:
		return func() error { return c.authorize(r.Authorize) }, nil
	case r.Call == protocol.CallLogs && r.Logs != nil:
		return func() error { return c.logs(r.Logs) }, nil
	}
	return nil, failf(protocol.FailBadRequest, "call %q is unknown or lacks its arguments", r.Call)
}

// checkOwner refuses to change a host that runs another cluster's node, or
// another node of this cluster.
func (c *call) checkOwner(nodeName string) error {
	installed := c.state.Installed()
	switch {
	case installed == nil:
		return nil
	case c.state.Cluster != c.scope.Cluster:
		return failf(protocol.FailNotOurs, "the machine is node %s of another cluster", installed.NodeName)
	case installed.NodeName != nodeName:
		return failf(protocol.FailNotOurs, "the machine already runs node %s, not %s", installed.NodeName, nodeName)
	}
	return nil
}

func failf(code protocol.FailureCode, format string, args ...any) error {
	return &protocol.Failure{Code: code, Message: fmt.Sprintf(format, args...)}
}

func failService(name, format string, args ...any) error {
	return &protocol.Failure{Code: protocol.FailService, Service: name, Message: fmt.Sprintf(format, args...)}
}

func asFailure(err error) *protocol.Failure {
	if err == nil {
		return nil
	}
	failure := protocol.Failure{Code: protocol.FailOther}
	if inner, ok := errors.AsType[*protocol.Failure](err); ok {
		failure = *inner
	}
	if errors.Is(err, ErrDiskFull) {
		failure.Code = protocol.FailDiskFull
	}
	failure.Message = strings.ToValidUTF8(err.Error(), "?")
	return &failure
}
