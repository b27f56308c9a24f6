package model

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// controller gives a reconciler the passes that its watches, sources and results ask for, and no others.
type controller struct {
	reconciler reconcile.Reconciler
	sources    []source.Source
	watches    []objectWatch
	queue      *queue
}

type objectWatch struct {
	kind         string
	metadataOnly bool
	handler      handler.EventHandler
	predicate    predicate.Predicate
}

func (c *controller) watch(object client.Object, h handler.EventHandler, predicates ...predicate.Predicate) {
	_, partial := object.(*metav1.PartialObjectMetadata)
	if kindOf(object) == "" {
		panic("a metadata-only watch needs its kind")
	}
	c.watches = append(c.watches, objectWatch{kindOf(object), partial, h, predicate.And(predicates...)})
}

func (c *controller) notify(ctx context.Context, of change, initial bool) {
	kind := kindOf(of.object())
	for _, w := range c.watches {
		if w.kind != kind {
			continue
		}
		view := func(object client.Object) client.Object {
			if w.metadataOnly {
				return metadataOf(object)
			}
			return object
		}
		switch {
		case of.before == nil:
			if e := (event.CreateEvent{Object: view(of.after), IsInInitialList: initial}); w.predicate.Create(e) {
				w.handler.Create(ctx, e, c.queue)
			}
		case of.after == nil:
			if e := (event.DeleteEvent{Object: view(of.before)}); w.predicate.Delete(e) {
				w.handler.Delete(ctx, e, c.queue)
			}
		default:
			if e := (event.UpdateEvent{ObjectOld: view(of.before), ObjectNew: view(of.after)}); w.predicate.Update(e) {
				w.handler.Update(ctx, e, c.queue)
			}
		}
	}
}

func (c *controller) pass(ctx context.Context, request reconcile.Request) {
	result, err := c.reconciler.Reconcile(ctx, request)
	if err != nil {
		c.queue.AddRateLimited(request)
		return
	}
	delete(c.queue.failures, request)
	if result.RequeueAfter > 0 {
		c.queue.AddAfter(request, result.RequeueAfter)
	}
}

// queue keeps only the earliest time for each object, as controller-runtime's does.
type queue struct {
	workqueue.TypedRateLimitingInterface[reconcile.Request]
	world    *world
	due      map[reconcile.Request]time.Time
	failures map[reconcile.Request]int
}

func newQueue(w *world) *queue {
	return &queue{world: w, due: map[reconcile.Request]time.Time{}, failures: map[reconcile.Request]int{}}
}

func (q *queue) Add(request reconcile.Request) { q.AddAfter(request, 0) }

func (q *queue) AddAfter(request reconcile.Request, delay time.Duration) {
	q.world.mu.Lock()
	defer q.world.mu.Unlock()
	at := time.Now().Add(delay)
	if earlier, queued := q.due[request]; !queued || at.Before(earlier) {
		q.due[request] = at
	}
	q.world.rouse()
}

// AddRateLimited backs off for 8 s at most. The model's outages fail a request at
// once, where a real one would spend most of the time waiting.
func (q *queue) AddRateLimited(request reconcile.Request) {
	q.AddAfter(request, time.Second/4<<min(q.failures[request], 5))
	q.failures[request]++
}

// Len is 0, since the model has a round for all that is due.
func (q *queue) Len() int { return 0 }

// take returns what is due, in an order that does not depend on the scheduler.
func (q *queue) take() (ready []reconcile.Request) {
	for request, at := range q.due {
		if q.world.reached(at) {
			ready = append(ready, request)
			delete(q.due, request)
		}
	}
	slices.SortFunc(ready, func(a, b reconcile.Request) int { return cmp.Compare(a.Name, b.Name) })
	return ready
}
