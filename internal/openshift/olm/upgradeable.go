// Package olm tells the Operator Lifecycle Manager when not to replace the operator.
package olm

import (
	"context"
	"slices"
	"time"

	operatorsv2 "github.com/operator-framework/api/pkg/operators/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
)

// recheckInterval stands in for a watch, which the Role that OLM makes does not allow.
const recheckInterval = time.Minute

type reconciler struct {
	client client.Client
	live   client.Reader
}

// Setup keeps Upgradeable in the OperatorCondition at key.
func Setup(mgr manager.Manager, key client.ObjectKey) error {
	if err := operatorsv2.AddToScheme(mgr.GetScheme()); err != nil {
		return err
	}
	request := reconcile.Request{NamespacedName: key}
	busy := func(o client.Object) bool { return changing(o.(*v1.WindowsHost)) }
	return builder.ControllerManagedBy(mgr).Named("upgradeable").
		Watches(&v1.WindowsHost{},
			handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{request} }),
			builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return busy(e.ObjectOld) != busy(e.ObjectNew) }})).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			queue.Add(request)
			return nil
		})).
		WithOptions(controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, recheckInterval)}).
		Complete(&reconciler{client: mgr.GetClient(), live: mgr.GetAPIReader()})
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var hosts v1.WindowsHostList
	if err := r.client.List(ctx, &hosts, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	// The message names no host, so that a whole rollout takes two writes.
	wanted := metav1.Condition{Type: operatorsv2.Upgradeable, Status: metav1.ConditionTrue, Reason: string(v1.ReasonSucceeded), Message: "no host is being changed"}
	if slices.ContainsFunc(hosts.Items, func(h v1.WindowsHost) bool { return changing(&h) }) {
		wanted.Status, wanted.Reason = metav1.ConditionFalse, string(v1.ReasonRollingOut)
		wanted.Message = "Windows hosts are being changed; see: kubectl get windowshosts --all-namespaces"
	}
	var condition operatorsv2.OperatorCondition
	if err := r.live.Get(ctx, request.NamespacedName, &condition); err != nil {
		return reconcile.Result{}, err
	}
	before := condition.DeepCopy()
	if meta.SetStatusCondition(&condition.Spec.Conditions, wanted) {
		if err := r.client.Patch(ctx, &condition, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{RequeueAfter: recheckInterval}, nil
}

// changing is true of a host in a change, or in line for one. One that is held,
// stalled or out of reach is not: the next operator may be its remedy.
func changing(h *v1.WindowsHost) bool {
	ready := meta.FindStatusCondition(h.Status.Conditions, string(v1.ConditionReady))
	if ready == nil || ready.Status == metav1.ConditionTrue {
		return false
	}
	switch v1.Reason(ready.Reason) {
	case v1.ReasonDownloading, v1.ReasonWaitingForTransfer, v1.ReasonStaging, v1.ReasonChangesPending, v1.ReasonWaitingForSlot, v1.ReasonWaitingForCanary,
		v1.ReasonDraining, v1.ReasonRebooting, v1.ReasonActivating, v1.ReasonVerifying, v1.ReasonRollingBack, v1.ReasonRemoving:
		return true
	case v1.ReasonInspecting:
		if h.Status.Version != "" && h.Status.Version != h.Status.DesiredVersion {
			return true
		}
	case v1.ReasonMaintenance:
		return false
	}
	// Any trouble between a drain and its uncordon has a deadline.
	return meta.IsStatusConditionTrue(h.Status.Conditions, string(v1.ConditionDrained))
}
