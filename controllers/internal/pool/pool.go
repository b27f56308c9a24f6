// Package pool reports on WindowsHostPools.
package pool

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
	"github.com/winhost-dev/winhost/internal/validate"
)

// countDelay gathers a burst of changes to hosts into one write to their pool.
// A larger pool takes longer to count, and is counted less often.
func countDelay(hosts int32) time.Duration {
	return min(max(time.Duration(hosts)*2*time.Millisecond, 200*time.Millisecond), 5*time.Second)
}

// progressInterval is the least time between writes that only tell how far the hosts have got.
const progressInterval = 2 * time.Second

// poolReconciler only reports. Hosts apply their pool's rules themselves.
type poolReconciler struct {
	*env.Env
	// written is when each pool's status last was. There is one worker.
	written map[client.ObjectKey]time.Time
}

// New returns the reconciler without its watches.
func New(s *env.Env) reconcile.Reconciler {
	return &poolReconciler{s, map[client.ObjectKey]time.Time{}}
}

// Setup adds the reconciler to a manager.
func Setup(mgr manager.Manager, s *env.Env) error {
	pools, hosts := Handlers(s)
	return builder.ControllerManagedBy(mgr).
		For(&v1.WindowsHostPool{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1.WindowsHostPool{}, pools).
		Watches(&v1.WindowsHost{}, hosts).
		Complete(New(s))
}

// Handlers have a pool counted again after a change to it, or to one of its hosts.
func Handlers(s *env.Env) (pools, hosts handler.EventHandler) {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	recountPool := func(ctx context.Context, q queue, key client.ObjectKey) {
		var pool v1.WindowsHostPool
		_ = s.Client.Get(ctx, key, &pool, client.UnsafeDisableDeepCopy) // A missing pool is a small one.
		q.AddAfter(reconcile.Request{NamespacedName: key}, countDelay(pool.Status.Total))
	}
	recount := func(ctx context.Context, q queue, hosts ...client.Object) {
		for _, h := range hosts {
			if name := spec.PoolName(h.(*v1.WindowsHost)); name != "" {
				recountPool(ctx, q, client.ObjectKey{Namespace: h.GetNamespace(), Name: name})
			}
		}
	}
	// An edit to one pool can end a cycle that others are in.
	recountOrdered := func(ctx context.Context, q queue, pool client.Object) {
		var list v1.WindowsHostPoolList
		_ = s.Client.List(ctx, &list, client.InNamespace(pool.GetNamespace()), client.UnsafeDisableDeepCopy) // A cache that has started does not fail.
		for i := range list.Items {
			if len(list.Items[i].Spec.Rollout.After) > 0 {
				recountPool(ctx, q, client.ObjectKeyFromObject(&list.Items[i]))
			}
		}
	}
	// Its own write to status must not bring the next at once.
	pools = handler.Funcs{
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
			recountPool(ctx, q, client.ObjectKeyFromObject(e.ObjectNew))
			if e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() {
				recountOrdered(ctx, q, e.ObjectOld)
			}
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { recountOrdered(ctx, q, e.Object) },
	}
	hosts = handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { recount(ctx, q, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { recount(ctx, q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { recount(ctx, q, e.Object) },
	}
	return pools, hosts
}

func (r *poolReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var pool v1.WindowsHostPool
	if err := r.Client.Get(ctx, request.NamespacedName, &pool); apierrors.IsNotFound(err) {
		delete(r.written, request.NamespacedName)
		return reconcile.Result{}, r.forget(ctx, request.NamespacedName)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	var list v1.WindowsHostList
	if err := r.Client.List(ctx, &list, client.InNamespace(pool.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	records, err := r.Hosts.All(ctx, pool.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	// A renamed host's old object is Stalled until it is pruned, and Argo CD may
	// prune only once the pool is healthy. Its successor counts in its place.
	hosts := slices.DeleteFunc(list.Items, func(h v1.WindowsHost) bool {
		return spec.PoolName(&h) != pool.Name || records[h.Name] != nil && records[h.Name].Successor != ""
	})

	status := v1.WindowsHostPoolStatus{ObservedGeneration: pool.Generation, Conditions: slices.Clone(pool.Status.Conditions)}
	o := tally(&status, hosts, records)
	status.Revision = revision(&pool, hosts)
	o.Message += overriding(&pool, hosts) + notRotating(&pool, hosts)
	var pools v1.WindowsHostPoolList
	if err := r.Client.List(ctx, &pools, client.InNamespace(pool.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	if errs := append(validate.Pool(&pool.Spec, r.Policy), validate.Order(&pool, pools.Items)...); len(errs) > 0 {
		o = outcome.AtStart.Stalled(v1.ReasonInvalidSpec, "%v", errs.ToAggregate())
	}
	c := outcome.Conditions{List: &status.Conditions, Generation: pool.Generation}
	before := c.Find(v1.ConditionReady)
	if status.Updated == status.Total {
		c.Set(v1.ConditionUpToDate, true, v1.ReasonSucceeded, "every host runs what its spec asks for")
	} else {
		c.Set(v1.ConditionUpToDate, false, o.Reason, o.Message)
	}
	var result reconcile.Result
	if onOpenShift := r.ClusterSettings != nil; onOpenShift {
		o.Message, result.RequeueAfter = o.Message+r.noteSkew(ctx, c, hosts), skewRecheck
	}
	if c.Summarize(o); equality.Semantic.DeepEqual(status, pool.Status) {
		return result, nil
	}
	stillWorking := o.Verdict == outcome.Working && before.ObservedGeneration == pool.Generation &&
		meta.IsStatusConditionTrue(pool.Status.Conditions, string(v1.ConditionReconciling))
	if wait := progressInterval - r.Clock.Since(r.written[request.NamespacedName]); stillWorking && wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	pool.Status, r.written[request.NamespacedName] = status, r.Clock.Now()
	if err := r.Client.Status().Update(ctx, &pool); err != nil {
		return reconcile.Result{}, env.IgnoreStale(err)
	}
	env.Announce(r.Events, &pool, before, o)
	return result, nil
}

// forget deletes the record of a pool that is gone, once no host needs its
// login. One with failures stays, so that making the pool again lifts no halt.
func (r *poolReconciler) forget(ctx context.Context, pool client.ObjectKey) error {
	key := client.ObjectKey{Namespace: pool.Namespace, Name: record.PoolName(pool.Name)}
	stored, err := r.Pools.Peek(ctx, key)
	if stored == nil || len(stored.Failures)+len(stored.Orphans) > 0 || r.Paused {
		return err
	}
	var hosts v1.WindowsHostList
	if err := r.Client.List(ctx, &hosts, client.InNamespace(pool.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	if slices.ContainsFunc(hosts.Items, func(h v1.WindowsHost) bool { return spec.PoolName(&h) == pool.Name }) {
		return nil
	}
	return r.Pools.Delete(ctx, key)
}

// revision is the pool's own, unless only hosts with a release or patch set of their own wait for approval.
func revision(pool *v1.WindowsHostPool, hosts []v1.WindowsHost) (revision string) {
	best := -1
	for i := range hosts {
		h, rank := &hosts[i], 0
		if h.Status.Revision == "" || h.Status.ObservedGeneration != h.Generation || h.Status.ObservedPoolGeneration != pool.Generation {
			continue
		}
		if ready := meta.FindStatusCondition(h.Status.Conditions, string(v1.ConditionReady)); ready != nil && ready.Reason == string(v1.ReasonWaitingForApproval) {
			rank += 2
		}
		if h.Spec.Version == "" && h.Spec.PatchSet == "" {
			rank++
		}
		if rank > best {
			best, revision = rank, h.Status.Revision
		}
	}
	return revision
}

// overriding names the hosts that a change to the pool's version does not move.
func overriding(pool *v1.WindowsHostPool, hosts []v1.WindowsHost) string {
	var names []string
	for i := range hosts {
		if own := spec.ReleaseName(hosts[i].Spec.Version); own != "" && pool.Spec.Version != "" && own != spec.ReleaseName(pool.Spec.Version) {
			names = append(names, hosts[i].Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; spec.version overrides the pool's on " + rollout.Some(names)
}

// notRotating names the hosts that the pool's key rotation does not reach, and
// that may still need the Secret which is about to be deleted.
func notRotating(pool *v1.WindowsHostPool, hosts []v1.WindowsHost) string {
	defaults := &pool.Spec.Defaults
	if !defaults.RotateKey || defaults.PreviousCredentialsRef == nil {
		return ""
	}
	var names []string
	for i := range hosts {
		if hosts[i].Spec.CredentialsRef != nil {
			names = append(names, hosts[i].Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("; spec.credentialsRef overrides the pool's on %s, which the pool's key rotation leaves out; keep Secret %s while any host names it",
		rollout.Some(names), spec.SecretName(defaults.PreviousCredentialsRef))
}

// standing orders hosts by how much they explain of a pool, the most first.
type standing int

const (
	needsPerson standing = iota
	disrupted
	halted
	blocked
	inProgress
	queued
	unseen
	held
	settled
)

// tally counts a pool's hosts into status, and sums them up. A host's status
// counts only if it is about the present generations of the host and the pool.
func tally(status *v1.WindowsHostPoolStatus, hosts []v1.WindowsHost, records map[string]*record.Host) outcome.Outcome {
	worst, why := settled, metav1.Condition{Reason: string(v1.ReasonSucceeded)}
	var names []string
	slices.SortFunc(hosts, func(a, b v1.WindowsHost) int { return strings.Compare(a.Name, b.Name) })
	for i := range hosts {
		h := &hosts[i]
		c := outcome.Conditions{List: &h.Status.Conditions}
		current := h.Status.ObservedGeneration == h.Generation && h.Status.ObservedPoolGeneration == status.ObservedGeneration
		is := func(kind v1.ConditionType) bool { return c.Find(kind).Status == metav1.ConditionTrue }
		count := func(counter *int32, counts bool) bool {
			if counts {
				*counter++
			}
			return counts
		}
		status.Total++
		count(&status.Ready, is(v1.ConditionNodeReady))
		count(&status.Staged, current && is(v1.ConditionStaged))
		updated := count(&status.Updated, current && is(v1.ConditionUpToDate))
		holdsSlot := count(&status.Disrupted, records[h.Name] != nil && records[h.Name].Disruption != nil)
		hasFailed := count(&status.Failed, current && is(v1.ConditionStalled))

		summary, at := c.Find(v1.ConditionReady), inProgress
		switch reason := v1.Reason(summary.Reason); {
		case !current:
			at, summary = unseen, metav1.Condition{Reason: string(v1.ReasonInspecting), Message: "the change has not been looked at yet"}
		case hasFailed:
			at = needsPerson
		case holdsSlot:
			at = disrupted
		case is(v1.ConditionReady) && updated:
			at = settled
		case is(v1.ConditionReady):
			at = held
		case reason == v1.ReasonRolloutHalted:
			at = halted
		case reason == v1.ReasonWaitingForCanary, reason == v1.ReasonWaitingForPool:
			at = blocked
		case reason == v1.ReasonWaitingForSlot:
			at = queued
		}
		if at < worst {
			worst, why, names = at, summary, nil
		}
		if at == worst && summary.Reason == why.Reason {
			names = append(names, h.Name)
		}
	}

	progress := fmt.Sprintf("%d of %d hosts are up to date", status.Updated, status.Total)
	if worst == settled {
		return outcome.AtServing.With(outcome.Ready, v1.ReasonSucceeded, "%s", progress)
	}
	who := names[0]
	if len(names) > 1 {
		who += " (like " + rollout.Some(names[1:]) + ")"
	}
	o := outcome.AtWaiting.Working(v1.Reason(why.Reason), "%s; %s: %s", progress, who, why.Message)
	switch worst {
	case needsPerson, halted:
		o.Verdict = outcome.Stalled
	case held:
		o.Verdict = outcome.Ready
	case disrupted, unseen:
		o.Reason = v1.ReasonRollingOut
	default:
	}
	return o
}
