package lab

import (
	"context"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winhost-dev/winhost/internal/lab/controlplane"
	"github.com/winhost-dev/winhost/internal/lab/process"
)

const (
	// stopGrace is what the operator's pod has after SIGTERM.
	stopGrace      = time.Minute
	firstRestart   = 100 * time.Millisecond
	longestRestart = 5 * time.Second

	operatorProgram    = "winhost-operator"
	operatorKubeconfig = stateDir + "/operator.kubeconfig"
	standbyDir         = stateDir + "/standby"
	loopback           = "127.0.0.0/8,::1"
)

// Operator is the winhost-operator process. As in a Deployment, one that exits
// is started again.
type Operator struct {
	path   string
	args   []string
	folder *folder
	log    *log.Logger
	// admitting is the lab whose API server calls the webhooks, unless they are off.
	admitting *Lab

	current atomic.Pointer[process.Process]

	mu sync.Mutex
	// stop ends the supervision and the process. It is nil while stopped.
	stop func()
}

// findOperator comes before the control plane, so that a missing build is reported at once.
func (l *Lab) findOperator(context.Context) (err error) {
	if l.options.BinDir == "" {
		if l.options.BinDir, err = BuildPrograms(); err != nil {
			return err
		}
	}
	dir, err := filepath.Abs(l.options.BinDir)
	if err != nil {
		return err
	}
	for _, name := range []string{operatorProgram, "winhost-agent.exe"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return &controlplane.MissingProgramError{Name: name, Searched: []string{dir}, Remedy: "make build"}
		}
	}
	args := []string{
		"--kubeconfig=" + l.folder.path(operatorKubeconfig),
		"--namespace=" + l.Namespace,
		"--allowed-networks=" + loopback,
		"--allowed-download-networks=" + loopback,
		"--cache-dir=" + l.folder.path(cacheDir),
	}
	if managed := l.options.managedNamespaces(); len(managed) > 1 {
		args = append(args, "--watch-namespaces="+strings.Join(managed, ","))
	}
	l.Operator = &Operator{path: filepath.Join(dir, operatorProgram), args: append(args, l.options.OperatorArgs...), folder: l.folder, log: l.log}
	if l.options.Webhooks {
		l.Operator.admitting = l
	}
	return nil
}

func (l *Lab) startOperator(ctx context.Context) error {
	l.log.Print("Starting the operator.")
	kubeconfig, err := l.operatorKubeconfig(ctx)
	if err != nil {
		return err
	}
	if err := l.folder.write(operatorKubeconfig, kubeconfig); err != nil {
		return err
	}
	l.onClose(l.Operator.Stop)
	return l.Operator.Start(ctx)
}

// StartStandby starts a second replica, which waits for the Lease. It has a
// folder of its own for its log and its downloads, and serves no webhooks.
func (l *Lab) StartStandby(ctx context.Context) (*Operator, error) {
	folder, err := claim(l.folder.path(standbyDir))
	if err != nil {
		return nil, err
	}
	standby := &Operator{path: l.Operator.path, args: slices.Concat(l.Operator.args, []string{"--cache-dir=" + folder.path(cacheDir)}), folder: folder, log: l.log}
	l.OnClose(func() { standby.Stop(); folder.release() })
	return standby, standby.Start(ctx)
}

// Start starts the operator and waits until it is ready, stopping it first if it
// runs. The extra arguments hold until the next Start. ctx bounds only the wait.
func (o *Operator) Start(ctx context.Context, extraArgs ...string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stopLocked()
	args := slices.Concat(o.args, extraArgs)
	if err := o.launch(ctx, args); err != nil {
		return err
	}
	supervising, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var supervisor sync.WaitGroup
	supervisor.Go(func() { o.supervise(supervising, args) })
	o.stop = func() { cancel(); supervisor.Wait() }
	return nil
}

// Stop sends SIGTERM, and leaves the operator down until Start.
func (o *Operator) Stop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stopLocked()
}

func (o *Operator) stopLocked() {
	if o.stop != nil {
		o.stop()
		o.stop = nil
	}
}

// Kill crashes the operator with SIGKILL. It then restarts by itself.
func (o *Operator) Kill() {
	if p := o.current.Load(); p != nil {
		p.Kill()
	}
}

// PID is the ID of the process that was started last.
func (o *Operator) PID() int { return o.current.Load().PID() }

func (o *Operator) launch(ctx context.Context, args []string) error {
	probes := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	return process.OnFreePorts(3, func(addresses []string) error {
		webhooks := "0"
		if o.admitting != nil {
			webhooks = addresses[1]
			if err := o.admitting.pointWebhooksAt(ctx, webhooks); err != nil {
				return err
			}
		}
		if err := o.folder.write(MetricsURLFile, []byte("https://"+addresses[2]+"/metrics\n")); err != nil {
			return err
		}
		p, err := process.Start(process.Command{
			Path: o.path,
			Args: slices.Concat([]string{"--metrics-bind-address=" + addresses[2]}, args,
				[]string{"--health-probe-bind-address=" + addresses[0], "--webhook-bind-address=" + webhooks}),
			Log: o.folder.path(OperatorLogFile),
		})
		if err != nil {
			return err
		}
		o.current.Store(p)
		if err = o.folder.write(OperatorPIDFile, []byte(strconv.Itoa(p.PID())+"\n")); err == nil {
			err = p.Await(ctx, func(ctx context.Context) error { return process.Get(ctx, probes, "http://"+addresses[0]+"/readyz") })
		}
		if err == nil && o.admitting != nil {
			err = p.Await(ctx, o.admitting.webhooksAnswer)
		}
		if err != nil {
			p.Kill()
			o.folder.withdraw(OperatorPIDFile)
		}
		return err
	})
}

func (o *Operator) supervise(ctx context.Context, args []string) {
	defer o.folder.withdraw(OperatorPIDFile)
	pause := firstRestart
	for {
		p, since := o.current.Load(), time.Now()
		select {
		case <-ctx.Done():
		case <-p.Done():
		}
		if ctx.Err() != nil {
			p.Stop(stopGrace)
			return
		}
		if time.Since(since) > longestRestart {
			pause = firstRestart
		}
		o.log.Printf("The operator (process %d) ended; starting it again in %v. Its log is %s.", p.PID(), pause, o.folder.path(OperatorLogFile))
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		pause = min(2*pause, longestRestart)
		if err := o.launch(ctx, args); err != nil && ctx.Err() == nil {
			o.log.Print(err)
		}
	}
}
