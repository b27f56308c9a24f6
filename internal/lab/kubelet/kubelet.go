// Package kubelet simulates a Windows kubelet. It is as strict as the real one
// about flags, configuration and credentials, and speaks to a real API server,
// but runs no containers.
package kubelet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/winhost-dev/winhost/internal/lab/standin"
)

// Options is the process and the machine around a kubelet.
type Options struct {
	// Args is the command line without the program's name.
	Args []string
	// Version is the Kubernetes version, such as v1.34.3.
	Version   string
	Behaviour standin.Behaviour
	// ReadFile reads a Windows path. A missing file is fs.ErrNotExist.
	ReadFile func(path string) ([]byte, error)
	BootID   string
	// Build is the Windows version, 10.0.20348 (Server 2022) if empty.
	Build string
	// Now is the host's clock, used in heartbeats. Nil means time.Now.
	Now func() time.Time
	// RuntimeReady and NetworkReady report on containerd and the network
	// plugin. They are polled, and nil means ready. A kubelet that starts with no runtime exits.
	RuntimeReady func() bool
	NetworkReady func() bool
	// PodsCanStart, which may be nil, is false where the runtime is up and starts no sandbox.
	PodsCanStart func() bool
	// Started, which may be nil, is called where the real kubelet opens its health port.
	Started func()
	// RunPods, which may be nil, returns once the machine runs these pods and no others.
	RunPods func(context.Context, []*corev1.Pod)
	// Log may be nil.
	Log io.Writer
}

const (
	pollInterval = 500 * time.Millisecond
	// idlePoll is how often the real kubelet asks its runtime. This one slows down to that after settleTime.
	idlePoll       = 5 * time.Second
	settleTime     = 30 * time.Second
	requestTimeout = 10 * time.Second
	firstRetry     = 200 * time.Millisecond
	longestRetry   = 7 * time.Second
)

type kubelet struct {
	Options
	*settings
	api *api
	log *log.Logger

	nodes, pods cache.Store
	podsListed  func() bool
	// changed holds a token when a watch has seen something new.
	changed chan struct{}

	registered       bool
	nextReport       time.Time
	lease            *coordinationv1.Lease
	nextRenewal      time.Time
	servingRequested bool
}

// Run is the kubelet's process. It returns nil when ctx ends, and an error where
// the real kubelet would exit. Like the real one it outlasts an API server that
// is away or that refuses its certificate, and says so only in its log.
func Run(ctx context.Context, options Options) error {
	k := newKubelet(options)
	err := k.run(ctx)
	if err != nil {
		k.log.Printf("failed to run kubelet: %v", err)
		if k.Behaviour == standin.Crash {
			// The real one panics over some settings, such as an unknown feature gate.
			_, _ = k.Log.Write(debug.Stack())
		}
	}
	return err
}

func newKubelet(o Options) *kubelet {
	ready := func() bool { return true }
	if o.RuntimeReady == nil {
		o.RuntimeReady = ready
	}
	if o.NetworkReady == nil {
		o.NetworkReady = ready
	}
	if o.PodsCanStart == nil {
		o.PodsCanStart = ready
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Log == nil {
		o.Log = io.Discard
	}
	o.Build = cmp.Or(o.Build, "10.0.20348")
	return &kubelet{Options: o, log: log.New(o.Log, "", log.LstdFlags|log.LUTC), changed: make(chan struct{}, 1)}
}

func (k *kubelet) run(ctx context.Context) (err error) {
	if k.Behaviour == standin.Crash {
		return errors.New("this kubelet was built to exit at start")
	}
	if k.settings, err = loadSettings(k.Options); err != nil {
		return err
	}
	if !k.RuntimeReady() {
		return errors.New("validate service connection: the container runtime does not answer")
	}
	if k.api, err = connect(k.settings, k.ReadFile); err != nil {
		return err
	}
	defer k.api.close()
	k.log.Printf("kubelet %s started for node %s", k.Version, k.nodeName)
	if k.Started != nil {
		k.Started()
	}
	if k.Behaviour == standin.Silent {
		<-ctx.Done()
		return nil
	}

	ctx = logr.NewContext(ctx, funcr.New(func(_, line string) { k.log.Print(line) }, funcr.Options{}))
	var watches sync.WaitGroup
	defer watches.Wait()
	k.nodes, _ = k.watch(ctx, &watches, "nodes", &corev1.Node{}, "metadata.name")
	k.pods, k.podsListed = k.watch(ctx, &watches, "pods", &corev1.Pod{}, "spec.nodeName")
	k.loop(ctx)
	return nil
}

func (k *kubelet) loop(ctx context.Context) {
	retry, began := firstRetry, time.Now()
	for ctx.Err() == nil {
		pause, changed := pollInterval, k.changed
		if err := k.sync(ctx); err != nil && ctx.Err() == nil {
			k.log.Print(err)
			pause, changed, retry = retry, nil, min(2*retry, longestRetry)
		} else if retry = firstRetry; time.Since(began) > settleTime && k.isIdle() {
			pause = min(idlePoll, max(time.Until(k.nextRenewal), pollInterval))
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(pause):
		}
	}
}

// isIdle is true of a healthy node with no pods, as most of a large simulated fleet are.
func (k *kubelet) isIdle() bool { return k.health() == health{} && len(k.pods.ListKeys()) == 0 }

// sync does whatever is due. Most passes send no request.
func (k *kubelet) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	health := k.health()
	node, err := k.node(ctx)
	if err != nil {
		return err
	}
	if node == nil {
		// Its pods are still its own.
		return k.syncPods(ctx, health)
	}
	return errors.Join(
		k.reportStatus(ctx, node, health),
		k.renewLease(ctx, node),
		k.requestServingCertificate(ctx),
		k.syncPods(ctx, health),
	)
}
