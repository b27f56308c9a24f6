package windowshost

import (
	"context"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// One commit can bring thousands of hosts a pass. They get it at this rate, so
// that those which have begun, or whose Node has gone down, do not wait behind them all.
const (
	passesPerSecond = 30
	passesAtOnce    = 200
)

func newPace() *rate.Limiter { return rate.NewLimiter(passesPerSecond, passesAtOnce) }

// pacedQueue delays what is added to it, unless that is a host which holds a slot.
type pacedQueue struct {
	queue
	ctx context.Context
	r   *Reconciler
}

func (q pacedQueue) Add(request reconcile.Request) {
	if rec, _ := q.r.Hosts.Peek(q.ctx, request.NamespacedName); rec != nil && rec.Disruption != nil {
		q.queue.Add(request)
	} else {
		q.AddAfter(request, q.r.pace.Reserve().Delay())
	}
}

// paced is for the objects that many hosts share.
func (r *Reconciler) paced(h handler.EventHandler) handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) {
			// At the start every host has a pass anyway.
			if !e.IsInInitialList {
				h.Create(ctx, e, pacedQueue{q, ctx, r})
			}
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { h.Update(ctx, e, pacedQueue{q, ctx, r}) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { h.Delete(ctx, e, pacedQueue{q, ctx, r}) },
	}
}

// NotNew is for the watch of each host on itself. It leaves a new host to followNew.
var NotNew = predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return e.IsInInitialList }}

func (r *Reconciler) followNew() handler.EventHandler {
	return r.paced(handler.Funcs{CreateFunc: (&handler.EnqueueRequestForObject{}).Create})
}
