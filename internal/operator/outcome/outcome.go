// Package outcome is what a step of a reconciler returns, and how that becomes conditions.
package outcome

import (
	"fmt"
	"slices"
	"time"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

// Verdict is how a step leaves an object.
type Verdict int

const (
	// Proceed goes on to the next step.
	Proceed Verdict = iota
	// Working waits for something that is going well.
	Working
	// Troubled waits for a problem that may pass by itself.
	Troubled
	// Stalled waits for a person.
	Stalled
	// Ready serves, perhaps with a change held back.
	Ready
	// Unknown has nothing new to say, as while a restarted operator looks again.
	Unknown
	// Failed is an error from the API server, which is retried with backoff.
	Failed
	// Again starts the steps over, since what the earlier ones went by has changed.
	Again
	// Gone has no object left to report on.
	Gone
)

// Outcome is what a step returns. One place turns it into status and a requeue.
type Outcome struct {
	Verdict Verdict
	Phase   v1.Phase
	Reason  v1.Reason
	Message string
	// Details may be nil. They are shared between copies, so they are replaced and never edited.
	Details *v1.Details
	// Condition is the step's own, which is then False with this reason.
	Condition v1.ConditionType
	Err       error
}

// Outcomes that say nothing in status.
var (
	Next    = Outcome{Verdict: Proceed}
	Restart = Outcome{Verdict: Again}
)

func (o Outcome) Stops() bool { return o.Verdict != Proceed }

func (o Outcome) IsProblem() bool { return o.Verdict == Troubled || o.Verdict == Stalled }

// IsRoutine reports whether o is a step that every host goes through, and that is going well.
func (o Outcome) IsRoutine() bool { return o.Verdict == Working && IsRoutine(o.Reason) }

// IsRoutine reports whether a reason is that of a step that every host goes through.
func IsRoutine(reason v1.Reason) bool {
	return slices.Contains([]v1.Reason{
		v1.ReasonInspecting, v1.ReasonWaitingForTransfer, v1.ReasonStaging, v1.ReasonWaitingForSlot, v1.ReasonDraining, v1.ReasonActivating, v1.ReasonVerifying,
		v1.ReasonNodeNotRegistered,
	}, reason)
}

// Step is a phase together with the condition that mirrors it.
type Step struct {
	Phase     v1.Phase
	Condition v1.ConditionType
}

var (
	AtStart      = Step{Phase: v1.PhasePending, Condition: ""}
	AtConnecting = Step{Phase: v1.PhasePending, Condition: v1.ConditionReachable}
	AtPreflight  = Step{Phase: v1.PhasePreparing, Condition: v1.ConditionPreflightPassed}
	AtStaging    = Step{Phase: v1.PhaseStaging, Condition: v1.ConditionStaged}
	AtWaiting    = Step{Phase: v1.PhaseWaiting, Condition: ""}
	AtDraining   = Step{Phase: v1.PhaseDraining, Condition: v1.ConditionDrained}
	AtRebooting  = Step{Phase: v1.PhaseRebooting, Condition: v1.ConditionConfigured}
	AtActivating = Step{Phase: v1.PhaseActivating, Condition: v1.ConditionConfigured}
	AtVerifying  = Step{Phase: v1.PhaseVerifying, Condition: ""}
	AtServing    = Step{Phase: v1.PhaseReady, Condition: ""}
)

func (s Step) With(v Verdict, reason v1.Reason, format string, args ...any) Outcome {
	return Outcome{Verdict: v, Phase: s.Phase, Condition: s.Condition, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (s Step) Working(reason v1.Reason, format string, args ...any) Outcome {
	return s.With(Working, reason, format, args...)
}

func (s Step) Troubled(reason v1.Reason, format string, args ...any) Outcome {
	return s.With(Troubled, reason, format, args...)
}

func (s Step) Stalled(reason v1.Reason, format string, args ...any) Outcome {
	return s.With(Stalled, reason, format, args...)
}

// OrFail proceeds unless there is an error.
func OrFail(err error) Outcome {
	if err == nil {
		return Next
	}
	return Outcome{Verdict: Failed, Reason: v1.ReasonAPIError, Message: err.Error(), Err: err}.Because(CauseOf(err))
}

// Run takes steps in order until one stops.
func Run(steps ...func() Outcome) Outcome {
	for _, step := range steps {
		if o := step(); o.Stops() {
			return o
		}
	}
	return Next
}

// Backoff is the pause before another look at something that has been wrong
// for a while: it doubles, up to limit.
func Backoff(wrongFor, limit time.Duration) time.Duration {
	return min(max(wrongFor, time.Second), limit)
}
