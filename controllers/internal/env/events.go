package env

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
)

const (
	// Reporter names the operator in events.
	Reporter = "winhost.dev/operator"
	// MaxEventBytes is the API server's limit.
	MaxEventBytes = 1024
)

// eventRetries last about two minutes, which outlasts the restart of an API server.
var eventRetries = wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 0.25, Steps: 8}

// recorder writes a Normal event and forgets it. The library keeps each event for
// up to twelve minutes to count its repeats, which only a warning has, and a
// rollout has several events for each host.
type recorder struct{ warnings, normal events.EventRecorder }

func NewRecorder(scheme *runtime.Scheme, sink events.EventSink, warnings events.EventRecorder) (*recorder, error) {
	broadcaster := events.NewBroadcaster(sink)
	var writers errgroup.Group
	writers.SetLimit(Workers)
	_, err := broadcaster.StartEventWatcher(func(event runtime.Object) {
		writers.Go(func() error { writeEvent(sink, event.(*eventsv1.Event)); return nil })
	})
	return &recorder{warnings: warnings, normal: broadcaster.NewRecorder(scheme, Reporter)}, err
}

func (r *recorder) Eventf(regarding, related runtime.Object, kind, reason, action, note string, args ...any) {
	to := r.normal
	if kind == corev1.EventTypeWarning {
		to = r.warnings
	}
	to.Eventf(regarding, related, kind, reason, action, note, args...)
}

func writeEvent(sink events.EventSink, event *eventsv1.Event) {
	unanswered := func(err error) bool {
		_, answered := errors.AsType[*apierrors.StatusError](err)
		return !answered
	}
	err := retry.OnError(eventRetries, unanswered, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		_, err := sink.Create(ctx, event)
		return err
	})
	if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		log.Log.Error(err, "cannot write an event", "namespace", event.Namespace, "name", event.Regarding.Name, "reason", event.Reason)
	}
}

// Announce emits an event if an outcome has another reason than the one before.
// A routine step gets none, since status.phases has it.
func Announce(recorder events.EventRecorder, object runtime.Object, before metav1.Condition, o outcome.Outcome) {
	if before.Reason != string(o.Reason) && !o.IsRoutine() {
		Emit(recorder, object, o.IsProblem() || o.Verdict == outcome.Failed || o.Reason == v1.ReasonRolloutHalted, o.Reason, o.Message)
	}
}

func Emit(recorder events.EventRecorder, object runtime.Object, warning bool, reason v1.Reason, message string) {
	kind := corev1.EventTypeNormal
	if warning {
		kind = corev1.EventTypeWarning
	}
	recorder.Eventf(object, nil, kind, string(reason), "Reconcile", "%s", outcome.Clip(message, MaxEventBytes))
}
