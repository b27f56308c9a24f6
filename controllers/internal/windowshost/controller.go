// Package windowshost joins, upgrades and removes WindowsHosts. lifecycle.go
// lists the steps, and the packages below this one hold them.
package windowshost

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/driver"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/machine"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/references"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/roster"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/session"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
)

const (
	// cacheTimeout is how long the cache may lack a write before a pass goes on without it.
	cacheTimeout = time.Second
	// maxRestarts is well above the number of stages that a pass can go through.
	maxRestarts = 16
)

// Reconciler joins, upgrades and removes WindowsHosts.
type Reconciler struct {
	pass.Shared
	// noticed is when the last notice of an uninstall was made.
	noticed atomic.Pointer[time.Time]
	pace    *rate.Limiter
}

// New returns a Reconciler that has yet to be given its watches.
func New(e *env.Env) *Reconciler {
	return &Reconciler{Shared: pass.Shared{Env: e, ReleaseErrors: lru.New(256), PoolRevisions: lru.New(1024), Roster: roster.New(e)}, pace: newPace()}
}

func (r *Reconciler) newPass(ctx context.Context, key types.NamespacedName) *pass.Pass {
	p := &pass.Pass{Shared: &r.Shared, Ctx: ctx, Now: r.Clock.Now(), Key: key, Host: &v1.WindowsHost{}, Session: &session.Session{}}
	p.Spec, p.Status = &p.Host.Spec, &v1.WindowsHostStatus{}
	return p
}

// Reconcile is one pass.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := r.newPass(ctx, request.NamespacedName)
	defer wakeOthers(p)
	// This pass may wake others before the roster's own watch has heard of the change.
	r.Roster.HostChanged(p.Key)
	if err := r.Client.Get(ctx, p.Key, p.Host); apierrors.IsNotFound(err) {
		return reconcile.Result{}, r.vanished(p)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	p.Session = r.Sessions.Of(p.Host, p.Now)
	p.Status = cmp.Or(p.Session.Unwritten, &p.Host.Status).DeepCopy()
	if behindOwnStatus(p) {
		// The cache's catching up brings a pass, whose write can succeed.
		p.Queued = true
		return reconcile.Result{RequeueAfter: cacheTimeout}, nil
	}

	o := p.Run(r.orphanIfUninstalling, references.LoadPool, load, observeIfPaused, act)
	disrupted := p.Record != nil && p.Record.Disruption != nil
	switch {
	case o.Verdict == outcome.Gone:
		return reconcile.Result{}, nil
	case apierrors.IsConflict(o.Err) && disrupted:
		// Its Node is then read past the cache, so there is nothing to wait for.
		return reconcile.Result{RequeueAfter: time.Millisecond}, nil
	case apierrors.IsConflict(o.Err):
		// The cache was behind. That is not worth a word in status.
		return reconcile.Result{RequeueAfter: 50 * time.Millisecond}, nil
	}
	if err := errors.Join(o.Err, report(p, o)); err != nil {
		if !disrupted {
			return reconcile.Result{}, err
		}
		// The queue's backoff grows to a quarter of an hour, and a cordoned node cannot wait that long.
		log.FromContext(ctx).Error(err, "cannot go on with a disruption")
		p.DueIn(2 * time.Second)
	}
	p.DueIn(r.InspectInterval)
	result := reconcile.Result{RequeueAfter: max(p.Due.Sub(r.Clock.Now()), time.Millisecond), Priority: new(0)}
	if disrupted {
		// Its next pass comes before the others, so that a busy operator keeps no node cordoned for longer.
		result.Priority = new(1)
	}
	return result, nil
}

// behindOwnStatus reports whether the host was read before the last write to its status.
func behindOwnStatus(p *pass.Pass) bool {
	order, err := resourceversion.CompareResourceVersion(p.Host.ResourceVersion, p.Session.StatusVersion)
	return err == nil && order < 0 && p.Now.Sub(p.Session.StatusAt) < cacheTimeout
}

// act takes the steps, and then wraps up wherever they stopped.
func act(p *pass.Pass) outcome.Outcome {
	steps := lifecycle
	if p.Deleting() {
		steps = removal
	}
	o := outcome.Restart
	for restarts := 0; o.Verdict == outcome.Again; restarts++ {
		if restarts == maxRestarts {
			o = outcome.OrFail(errors.New("winhost has a bug: the steps of a pass keep starting over"))
			break
		}
		p.Plan = pass.Plan{Planned: p.Spec, PlannedPool: p.Pool}
		o = p.Run(machine.Collect, handOver, steps)
	}
	if o.Verdict == outcome.Gone || p.Record.Successor != "" {
		return o
	}
	o = machine.ExplainSilence(p, o)
	machine.Pace(p, o)
	if p.Unreadable != nil && o.Err == nil {
		o = env.RecordProblem(p.Unreadable)
	} else {
		o = driver.Explain(p, o)
	}
	noteStep(p, o)
	if last := outcome.Run(func() outcome.Outcome { return syncNode(p, isBrief(p, o)) }, p.Save); last.Stops() {
		return last
	}
	return o
}

// wakeOthers ends a pass. A host that waits for nothing would block its queue.
func wakeOthers(p *pass.Pass) {
	call := p.Session.Call
	if call == nil {
		p.Session.EndTurn()
	}
	if !p.Queued && (call == nil || !call.Stages) {
		p.Jobs.Wake(p.Queues.Remove(p.Key)...)
	}
	if p.WakeWaiting {
		p.Jobs.Wake(slices.DeleteFunc(p.Queues.Fronts(p.Key.Namespace), func(key types.NamespacedName) bool { return key == p.Key })...)
	}
}
