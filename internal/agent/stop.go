package agent

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

const (
	stopPatience = 30 * time.Second
	killPatience = 10 * time.Second
)

// notStoppableYet are the answers of a service that is starting, hung or
// already on its way out.
var notStoppableYet = []Errno{ErrInvalidControl, ErrCannotAcceptStop, ErrServiceNotActive, ErrServiceTimeout}

// stop leaves one of winhost's services disabled, with none of its processes
// left. Disabling comes first, as nothing else holds off a queued recovery.
func (c *call) stop(name string) error {
	config, err := c.Services.Config(name)
	existed := !errors.Is(err, ErrNoSuchService)
	if err == nil && config.Start != protocol.StartDisabled {
		config.Start = protocol.StartDisabled
		err = c.Services.Configure(name, config)
	}
	if err == nil || errors.Is(err, ErrMarkedForDelete) || errors.Is(err, ErrNoSuchService) {
		err = c.stopDependents(name)
	}
	if err == nil {
		err = c.halt(name)
	}
	if err != nil {
		return failService(name, "stopping service %s: %v", name, err)
	}
	if name == protocol.KubeletService {
		return c.noteKubeletDown(existed)
	}
	return nil
}

// noteKubeletDown returns in a later second, with the service still disabled.
// Heartbeats are in whole seconds, so a report from this one could be either
// process's, and the next is minutes away.
func (c *call) noteKubeletDown(existed bool) error {
	// A service that is gone may have been deleted a moment ago, just after its report.
	neverRan := !existed && c.state.KubeletDownAt.IsZero() && c.heartbeat.IsZero()
	c.state.KubeletDownAt, c.state.LastHeartbeat = c.System.Now(), c.heartbeat
	if neverRan {
		// Nothing has reported in this second.
		c.state.KubeletDownAt = c.state.KubeletDownAt.Add(-time.Second)
	}
	next := c.state.KubeletDownAt.Truncate(time.Second).Add(time.Second)
	for rest := next.Sub(c.System.Now()); rest > 0 && rest <= time.Second; rest = next.Sub(c.System.Now()) {
		if err := c.System.Sleep(c.ctx, max(rest, 10*time.Millisecond)); err != nil {
			return err
		}
	}
	return nil
}

// stopDependents stops what would make the manager refuse, and notes it in the
// state file so that it is started again even after a crash.
func (c *call) stopDependents(name string) error {
	if status, err := c.status(name); err != nil || status.State == Stopped {
		return err
	}
	dependents, err := c.Services.Dependents(name)
	if err != nil || len(dependents) == 0 {
		return err
	}
	for _, dependent := range dependents {
		c.state.Interrupted = protocol.AppendNew(c.state.Interrupted, dependent)
	}
	if c.root == rootTrusted {
		if err := c.saveState(); err != nil {
			return err
		}
	}
	for _, dependent := range dependents {
		if err := c.halt(dependent); err != nil {
			return fmt.Errorf("its dependent %s: %w", dependent, err)
		}
	}
	return nil
}

// resumeDependents does not fail over a service that is someone else's.
func (c *call) resumeDependents() {
	for _, name := range slices.Backward(c.state.Interrupted) {
		if err := c.Services.Start(name); err != nil && !errors.Is(err, ErrAlreadyRunning) {
			c.progress("service %s, which had to be stopped, did not start again: %v", name, err)
		}
	}
	c.state.Interrupted = nil
}

// status counts a service that does not exist as stopped.
func (c *call) status(name string) (ServiceStatus, error) {
	status, err := c.Services.Status(name)
	if errors.Is(err, ErrNoSuchService) {
		return ServiceStatus{State: Stopped}, nil
	}
	return status, err
}

// halt stops a service and waits for its processes, which outlive the report
// that it has stopped.
func (c *call) halt(name string) error {
	status, err := c.status(name)
	if err != nil {
		return err
	}
	pids, err := c.serviceProcesses(name, status)
	if err != nil {
		return err
	}
	processes, err := c.openProcesses(pids)
	defer closeAll(processes)
	if err != nil {
		return err
	}
	patience := stopPatience
	if status.State == Stopped {
		// What is left has lost its service, and will never be told to stop.
		patience = 0
	}
	stopped := func() (bool, error) {
		status, err := c.status(name)
		if err != nil || status.State == Stopped || status.State == StopPending {
			return status.State == Stopped, err
		}
		err = c.Services.Stop(name)
		if code, _ := errors.AsType[Errno](err); slices.Contains(notStoppableYet, code) {
			err = nil
		}
		return false, err
	}
	if ok, err := c.poll(patience, stopped); err != nil {
		return err
	} else if !ok {
		patience = 0
	}
	if err := endProcesses(processes, patience); err != nil {
		return err
	}
	if ok, err := c.poll(killPatience, stopped); ok || err != nil {
		return err
	}
	return errors.New("it does not stop")
}

// serviceProcesses finds the processes of one of winhost's services. The
// manager knows one, and a log runner makes two. Another's service may share
// its process with others, so it has none that may be ended.
func (c *call) serviceProcesses(name string, status ServiceStatus) ([]uint32, error) {
	if c.held(name) && !c.marked(name) {
		return c.formerProcesses(name, status)
	}
	var pids []uint32
	var own, shared []string
	for _, g := range c.state.Live() {
		for i := range g.Services {
			if strings.EqualFold(g.Services[i].Name, name) {
				own = append(own, c.programs(&g.Services[i])...)
			} else {
				shared = append(shared, c.programs(&g.Services[i])...)
			}
		}
	}
	if status.State != Stopped && status.PID != 0 && (len(own) > 0 || c.marked(name)) {
		pids = append(pids, status.PID)
	}
	all, err := c.Processes.List()
	if err != nil {
		return nil, err
	}
	var main ProcessInfo
	if i := slices.IndexFunc(all, func(p ProcessInfo) bool { return slices.Contains(pids, p.PID) }); i >= 0 {
		main = all[i]
	}
	for _, p := range all {
		related := main.PID != 0 && (p.ParentPID == main.PID || p.PID == main.ParentPID)
		exclusive := protocol.Within(p.Image, c.layout.Artifacts()) && !protocol.ContainsFold(shared, p.Image)
		if p.PID != main.PID && protocol.ContainsFold(own, p.Image) && (related || exclusive) {
			pids = append(pids, p.PID)
		}
	}
	return pids, nil
}

func (c *call) openProcesses(pids []uint32) ([]Process, error) {
	var processes []Process
	for _, pid := range pids {
		process, err := c.Processes.Open(pid)
		if errors.Is(err, ErrInvalidParameter) {
			continue
		}
		if err != nil {
			return processes, err
		}
		processes = append(processes, process)
	}
	return processes, nil
}

func closeAll(processes []Process) {
	for _, process := range processes {
		_ = process.Close()
	}
}

// endProcesses terminates those that do not end by themselves in time.
func endProcesses(processes []Process, patience time.Duration) error {
	for _, process := range processes {
		if ended, err := process.Wait(patience); err != nil {
			return err
		} else if ended {
			continue
		}
		patience = 0
		// Terminate fails for a process that is already on its way out.
		killErr := process.Terminate()
		if ended, err := process.Wait(killPatience); !ended {
			return errors.Join(errors.New("a process does not end"), killErr, err)
		}
	}
	return nil
}
