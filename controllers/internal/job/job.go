// Package job runs a controller's slow work off its workers.
package job

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

// progressInterval bounds how often a job's progress is written to status.
const progressInterval = 3 * time.Second

// Runner runs a controller's slow work, so that no wait occupies a worker.
type Runner struct {
	// ctx ends with the manager, not with the pass that starts a job.
	ctx   context.Context
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]
}

// Source gives j the controller's context and queue, before any worker starts.
func (j *Runner) Source() source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		j.ctx, j.queue = ctx, queue
		return nil
	})
}

func (j *Runner) Wake(keys ...types.NamespacedName) {
	for _, key := range keys {
		j.queue.Add(reconcile.Request{NamespacedName: key})
	}
}

// Backlog is how many objects are due for a pass and have yet to get it.
func (j *Runner) Backlog() int { return j.queue.Len() }

// Job is one piece of slow work. Its object is reconciled when it ends, unless it was cancelled.
type Job[T any] struct {
	Cancel context.CancelFunc
	Done   chan struct{}
	Result T
	// Panic is set in place of Result if the work panicked. One bad host must not end the operator.
	Panic    error
	progress progress
}

func Start[T any](j *Runner, key types.NamespacedName, work func(ctx context.Context, progress func(Progress)) T) *Job[T] {
	ctx, cancel := context.WithCancel(j.ctx)
	started := &Job[T]{Cancel: cancel, Done: make(chan struct{}), progress: progress{wake: func() { j.Wake(key) }}}
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				started.Panic = fmt.Errorf("winhost has a bug, whose stack is in the operator's log: %v", cause)
				log.FromContext(ctx).Error(started.Panic, "a job panicked", "namespace", key.Namespace, "name", key.Name, "stack", string(debug.Stack()))
			}
			cancelled := ctx.Err() != nil
			cancel()
			started.progress.set(Progress{})
			if close(started.Done); !cancelled {
				j.Wake(key)
			}
		}()
		started.Result = work(ctx, started.progress.set)
	}()
	return started
}

func (j *Job[T]) Finished() bool {
	select {
	case <-j.Done:
		return true
	default:
		return false
	}
}

// Progress is what a job says of itself.
type Progress struct {
	Text string
	// Upload is set if Text tells of one.
	Upload *v1.Upload
}

// Progress is what the job last said of itself, if that is to be shown.
func (j *Job[T]) Progress() Progress { return j.progress.get() }

// progress holds back what a job says of itself, so that quick work costs no
// write to status, and slow work one in each progressInterval.
type progress struct {
	wake func()

	mu            sync.Mutex
	latest, shown Progress
	timer         *time.Timer
}

// set takes the job's latest words. Empty ones withdraw those not yet shown.
func (p *progress) set(latest Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch p.latest = latest; {
	case latest.Text == "" && p.timer != nil:
		p.timer.Stop()
		p.timer = nil
	case latest.Text != "" && p.timer == nil:
		p.timer = time.AfterFunc(progressInterval, p.show)
	}
}

func (p *progress) show() {
	p.mu.Lock()
	// Bytes that are too few to change the words are not worth a write.
	if p.latest.Text != p.shown.Text {
		p.shown = p.latest
	}
	p.timer = nil
	p.mu.Unlock()
	p.wake()
}

func (p *progress) get() Progress {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.shown
}
