package windows

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/winhost-dev/winhost/internal/agent"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

const (
	exeMagic       = "MZ"
	exitTerminated = 1
)

// Program is the code of an exe. It returns the exit code, and must return soon
// after the process's Context ends.
type Program func(*Process) uint32

// Process is a running program.
type Process struct {
	host       *Host
	pid, ppid  uint32
	image      *entry
	args, env  []string
	ctx        context.Context
	cancel     context.CancelFunc
	output     io.Writer
	serviceRun *ServiceRun

	files    []*File
	ended    bool
	exitCode uint32
}

// launch describes a process to be made.
type launch struct {
	args, env  []string
	parent     uint32
	output     io.Writer
	serviceRun *ServiceRun
}

// findImage applies the rules of CreateProcess to a program's name.
func (h *Host) findImage(name string) (*entry, error) {
	if !strings.ContainsAny(name, `\/`) {
		name = protocol.Join(System32, name)
	}
	e, err := h.find(name, followLink)
	if errors.Is(err, fs.ErrNotExist) {
		e, err = h.find(name+".exe", followLink)
	}
	switch {
	case !h.up:
		return nil, errShuttingDown
	case errors.Is(err, fs.ErrNotExist):
		return nil, agent.ErrFileNotFound
	case err != nil:
		return nil, err
	case e.isDir():
		return nil, agent.ErrAccessDenied
	case slices.ContainsFunc(e.handles, func(f *File) bool { return f.mode.Write }):
		return nil, agent.ErrSharingViolation
	}
	return e, nil
}

func (h *Host) newProcess(image *entry, l launch) *Process {
	h.lastPID += 4
	p := &Process{
		host: h, pid: h.lastPID, ppid: l.parent, image: image,
		args: slices.Clone(l.args), env: l.env, output: l.output, serviceRun: l.serviceRun,
	}
	// A child inherits a handle of its own, which outlives the parent's.
	if file, ok := l.output.(*File); ok {
		p.output = p.attach(file.entry, file.mode)
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	image.runs++
	h.processes[p.pid] = p
	if path := image.path(); !slices.Contains(h.images, path) {
		h.images = append(h.images, path)
	}
	return p
}

func (h *Host) spawn(l launch) (*Process, error) {
	if tooLong(protocol.CommandLine(l.args)) {
		return nil, errLineTooLong
	}
	image, err := h.findImage(l.args[0])
	if err != nil {
		return nil, err
	}
	program := image.builtin
	if program == nil && h.options.Load != nil {
		program = h.options.Load(image.content.bytes())
	}
	if program == nil && image.content.checksum() == h.agentImage {
		program = RunJob
	}
	if program == nil {
		return nil, agent.ErrBadExeFormat
	}
	p := h.newProcess(image, l)
	h.running.Go(func() { p.Exit(program(p)) })
	return p, nil
}

// Launch makes a process whose code the caller runs, and ends with Exit. The
// image must be a Windows program, and is locked until then. A copy of it runs
// jobs, as one of the agent does.
func (h *Host) Launch(image string) (p *Process, err error) {
	err = h.edit("run", image, func() error {
		e, err := h.findImage(image)
		if err != nil {
			return err
		}
		if magic := make([]byte, len(exeMagic)); string(magic[:e.content.readAt(magic, 0)]) != exeMagic {
			return agent.ErrBadExeFormat
		}
		p, h.agentImage = h.newProcess(e, launch{args: []string{image}}), e.content.checksum()
		return nil
	})
	return p, err
}

// StartProcess runs a program that has no parent.
func (h *Host) StartProcess(program string, args ...string) (p *Process, err error) {
	err = h.edit("run", program, func() error {
		p, err = h.spawn(launch{args: append([]string{program}, args...)})
		return err
	})
	return p, err
}

// StartChild runs a program that goes on if p ends. output may be nil.
func (p *Process) StartChild(output io.Writer, program string, args ...string) (child *Process, err error) {
	err = p.query(func() error {
		child, err = p.host.spawn(launch{
			args: append([]string{program}, args...), env: p.env, parent: p.pid, output: output, serviceRun: p.serviceRun,
		})
		return err
	})
	return child, pathError("run", program, err)
}

// Host is the machine that the process runs on.
func (p *Process) Host() *Host { return p.host }

// PID is the process's ID.
func (p *Process) PID() uint32 { return p.pid }

// Args are the arguments after the program's name.
func (p *Process) Args() []string { return p.args[1:] }

// Env holds the NAME=value entries of the service that the process came from.
func (p *Process) Env() []string { return p.env }

// Context ends with the process.
func (p *Process) Context() context.Context { return p.ctx }

// Write writes to standard output, which for a service goes nowhere.
func (p *Process) Write(b []byte) (int, error) {
	if p.ctx.Err() != nil {
		return 0, ErrKilled
	}
	if p.output == nil {
		return len(b), nil
	}
	return p.output.Write(b)
}

// Sleep waits at the host's speed, and reports whether the process still runs.
func (p *Process) Sleep(d time.Duration) bool { return system{p}.Sleep(p.ctx, d) == nil }

// Wait waits for the process to end, and returns its exit code.
func (p *Process) Wait() uint32 {
	<-p.ctx.Done()
	return p.exitCode
}

// Kill ends the process from outside.
func (p *Process) Kill() { p.Exit(exitTerminated) }

// Exit ends the process, if it still runs, and frees all that it holds.
func (p *Process) Exit(code uint32) {
	_ = p.query(func() error { p.end(code); return nil })
}

func (p *Process) end(code uint32) {
	h := p.host
	p.ended, p.exitCode = true, code
	p.image.runs--
	delete(h.processes, p.pid)
	for len(p.files) > 0 {
		p.files[0].release()
	}
	p.closePipes()
	if p.serviceRun != nil {
		p.serviceRun.processEnded(p)
	}
	p.cancel()
}

// Listen serves a named pipe until ClosePipes, or the end of the process.
func (p *Process) Listen(pipe string) error {
	return pathError("listen on", pipe, p.query(func() error {
		if p.host.pipes[fold(pipe)] != nil {
			return agent.ErrAccessDenied
		}
		p.host.pipes[fold(pipe)] = p
		return nil
	}))
}

// ClosePipes stops serving all of the process's named pipes.
func (p *Process) ClosePipes() {
	_ = p.query(func() error { p.closePipes(); return nil })
}

func (p *Process) closePipes() {
	maps.DeleteFunc(p.host.pipes, func(_ string, server *Process) bool { return server == p })
}

// PipeListening reports whether a process serves the named pipe.
func (h *Host) PipeListening(pipe string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pipes[fold(pipe)] != nil
}

// Images returns the path of every program that has run, each once.
func (h *Host) Images() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.images)
}
