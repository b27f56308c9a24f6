package windowshost

import (
	"context"
	"errors"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/internal/cluster/csr"
	"github.com/winhost-dev/winhost/internal/cluster/index"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/cluster/settings"
	"github.com/winhost-dev/winhost/internal/spec"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Setup adds the reconciler to a manager.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	if err := Index(context.Background(), mgr.GetFieldIndexer()); err != nil {
		return err
	}
	b := builder.ControllerManagedBy(mgr).For(&v1.WindowsHost{}, builder.WithPredicates(NotNew)).WithOptions(controller.Options{MaxConcurrentReconciles: env.Workers})
	for _, w := range r.Watches() {
		b.Watches(w.Object, w.Handler, builder.WithPredicates(w.Predicates...))
	}
	for _, s := range r.Sources() {
		b.WatchesRawSource(s)
	}
	return b.Complete(r)
}

// Index adds the indexes that the reconciler lists hosts by.
func Index(ctx context.Context, indexer client.FieldIndexer) error {
	err := indexer.IndexField(ctx, &v1.WindowsHost{}, byPredecessor, func(h client.Object) []string {
		if name := spec.Predecessor(h.(*v1.WindowsHost)); name != "" {
			return []string{name}
		}
		return nil
	})
	return errors.Join(err, index.Index(ctx, indexer), index.IndexRequests(ctx, indexer))
}

// Watch is a kind of object whose changes give hosts a pass.
type Watch struct {
	Object     client.Object
	Handler    handler.EventHandler
	Predicates []predicate.Predicate
}

// Watches are all but that of each host on itself.
func (r *Reconciler) Watches() []Watch {
	enqueue := handler.EnqueueRequestsFromMapFunc
	return []Watch{
		{Object: &v1.WindowsHost{}, Handler: r.followNew()},
		{Object: &v1.WindowsHost{}, Handler: enqueue(r.followHost)},
		{
			Object:     &v1.WindowsHostPool{},
			Handler:    r.paced(enqueue(r.hostsOfPool)),
			Predicates: []predicate.Predicate{predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})},
		},
		{Object: &v1.WindowsRelease{}, Handler: r.hostsWhere(func(h *v1.WindowsHost, release string) bool {
			// A host that joins may be waiting for its pool's last good release.
			return spec.ReleaseName(h.Spec.Version) == release || h.Status.Phase == v1.PhaseWaiting && h.Status.Version == ""
		})},
		{
			Object:  &v1.WindowsPatchSet{},
			Handler: r.hostsWhere(func(h *v1.WindowsHost, set string) bool { return spec.ObjectName(h.Spec.PatchSet) == set }),
		},
		{Object: &corev1.Namespace{}, Handler: enqueue(r.hostsLeaving)},
		{Object: &corev1.Service{}, Handler: r.followNotice()},
		{Object: &corev1.Secret{}, Handler: r.hostsWhere(func(h *v1.WindowsHost, secret string) bool {
			return logsInWith(h, secret) || settings.ScriptsUse(&h.Spec.Machine, secret)
		})},
		{Object: &corev1.Secret{}, Handler: r.paced(enqueue(r.hostsWithSecret))},
		{Object: &corev1.Node{}, Handler: r.followNodes()},
		// A record that someone edits or deletes is written again at once, while the operator still knows what it held.
		{Object: env.RecordMetadata(), Handler: r.FollowRecords(record.KindHost, r.Hosts.Notice, hostOfRecord)},
		{Object: env.RecordMetadata(), Handler: r.FollowRecords(record.KindPool, r.Pools.Notice, r.hostsOfPoolRecord)},
		{Object: &certificatesv1.CertificateSigningRequest{}, Handler: enqueue(r.hostOfRequest)},
	}
}

// Sources give hosts a pass for what is no change to an object.
func (r *Reconciler) Sources() []source.Source {
	return []source.Source{r.Jobs.Source(), source.Func(r.enqueueSlotHolders), source.Func(r.followCluster)}
}

// followHost keeps the roster up to date, and wakes the host that this one replaces.
func (r *Reconciler) followHost(_ context.Context, h client.Object) []reconcile.Request {
	r.Roster.HostChanged(client.ObjectKeyFromObject(h))
	if name := spec.Predecessor(h.(*v1.WindowsHost)); name != "" {
		return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: h.GetNamespace(), Name: name}}}
	}
	return nil
}

func logsInWith(h *v1.WindowsHost, secret string) bool {
	bastion := h.Spec.Bastion
	return env.RefersTo(secret, h.Spec.CredentialsRef, h.Spec.PreviousCredentialsRef) ||
		bastion != nil && env.RefersTo(secret, bastion.CredentialsRef, bastion.PreviousCredentialsRef)
}

// hostsWhere enqueues the hosts, in an object's namespace, that use it.
func (r *Reconciler) hostsWhere(uses func(h *v1.WindowsHost, name string) bool) handler.EventHandler {
	return r.paced(handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		return r.hostsIn(ctx, object.GetNamespace(), func(h *v1.WindowsHost) bool { return uses(h, object.GetName()) })
	}))
}

func (r *Reconciler) hostsIn(ctx context.Context, namespace string, where func(*v1.WindowsHost) bool) (requests []reconcile.Request) {
	hosts, _ := r.EffectiveHosts(ctx, namespace) // A cache that has started does not fail.
	for i := range hosts {
		if where(&hosts[i]) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&hosts[i])})
		}
	}
	return requests
}

// hostsOfPool are its own, and those of the pools that it goes after, which may have a probe to run for it.
func (r *Reconciler) hostsOfPool(ctx context.Context, pool client.Object) []reconcile.Request {
	return r.hostsIn(ctx, pool.GetNamespace(), func(h *v1.WindowsHost) bool {
		return spec.PoolName(h) == pool.GetName() || spec.GoesAfter(pool.(*v1.WindowsHostPool), spec.PoolName(h))
	})
}

// hostsLeaving are those that the deletion of a namespace orphans.
func (r *Reconciler) hostsLeaving(ctx context.Context, deleted client.Object) (requests []reconcile.Request) {
	for _, namespace := range r.Namespaces {
		if !deleted.GetDeletionTimestamp().IsZero() && (deleted.GetName() == namespace || deleted.GetName() == r.Namespace) {
			requests = append(requests, r.hostsIn(ctx, namespace, func(*v1.WindowsHost) bool { return true })...)
		}
	}
	return requests
}

func (r *Reconciler) hostOfRequest(_ context.Context, request client.Object) []reconcile.Request {
	if owner, owned := node.Owner(request); owned && r.Manages(owner.Namespace) {
		return []reconcile.Request{{NamespacedName: owner}}
	}
	if name, isNode := csr.Requester(request.(*certificatesv1.CertificateSigningRequest)); isNode {
		return r.Sessions.Watching(name)
	}
	return nil
}

// enqueueSlotHolders finds the cordons of hosts that were deleted by force
// while no operator ran.
func (r *Reconciler) enqueueSlotHolders(ctx context.Context, q queue) error {
	for _, namespace := range r.Namespaces {
		names, err := r.Hosts.Where(ctx, namespace, func(rec *record.Host) bool { return rec.Disruption != nil })
		if err != nil {
			return err
		}
		for _, name := range names {
			q.Add(reconcile.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}})
		}
	}
	return nil
}

// hostsWithSecret are those whose settings are read from it.
func (r *Reconciler) hostsWithSecret(ctx context.Context, secret client.Object) []reconcile.Request {
	var pools v1.WindowsHostPoolList
	_ = r.Client.List(ctx, &pools, client.InNamespace(secret.GetNamespace()), client.UnsafeDisableDeepCopy) // A cache that has started does not fail.
	uses := map[string]bool{}
	if settings.Uses(nil, secret.GetName()) {
		uses[""] = true
	}
	for i := range pools.Items {
		if settings.Uses(&pools.Items[i], secret.GetName()) {
			uses[pools.Items[i].Name] = true
		}
	}
	if len(uses) == 0 {
		return nil
	}
	return r.hostsIn(ctx, secret.GetNamespace(), func(h *v1.WindowsHost) bool { return uses[spec.PoolName(h)] })
}

// followCluster wakes every host when the cluster's settings change.
func (r *Reconciler) followCluster(ctx context.Context, q queue) error {
	if r.ClusterSettings == nil {
		return nil
	}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-r.ClusterSettings.Changed():
			}
			for _, namespace := range r.Namespaces {
				for _, request := range r.hostsIn(ctx, namespace, func(*v1.WindowsHost) bool { return true }) {
					pacedQueue{q, ctx, r}.Add(request)
				}
			}
		}
	}()
	return nil
}

// followNodes gives a Node's host a pass, and the hosts that wait too if its availability has changed.
func (r *Reconciler) followNodes() handler.EventHandler {
	enqueue := func(q queue, n client.Object, availabilityChanged bool) {
		r.Roster.NodeChanged(n.GetName())
		for _, request := range r.Sessions.Watching(n.GetName()) {
			q.Add(request)
		}
		if _, owned := node.Owner(n); availabilityChanged && (owned || len(r.Sessions.Watching(n.GetName())) > 0) {
			for _, namespace := range r.Namespaces {
				for _, key := range r.Queues.Fronts(namespace) {
					q.Add(reconcile.Request{NamespacedName: key})
				}
			}
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { enqueue(q, e.Object, true) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { enqueue(q, e.Object, true) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			was, is := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
			enqueue(q, is, node.Ready(was) != node.Ready(is) || was.Spec.Unschedulable != is.Spec.Unschedulable)
		},
	}
}

func hostOfRecord(_ context.Context, key types.NamespacedName, foreign bool) []reconcile.Request {
	if !foreign {
		return nil
	}
	return []reconcile.Request{{NamespacedName: key}}
}

func (r *Reconciler) hostsOfPoolRecord(ctx context.Context, key types.NamespacedName, foreign bool) []reconcile.Request {
	if !foreign {
		return nil
	}
	return r.hostsIn(ctx, key.Namespace, func(h *v1.WindowsHost) bool { return record.PoolName(spec.PoolName(h)) == key.Name })
}
