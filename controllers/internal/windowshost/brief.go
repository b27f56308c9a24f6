package windowshost

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
)

// briefStep is how long an ordinary step may last before it is worth a write.
const briefStep = 2 * time.Second

// noteStep is told how a pass ends.
func noteStep(p *pass.Pass, o outcome.Outcome) {
	if s := p.Session; s.Step != o.Reason {
		s.Step, s.StepAt = o.Reason, p.Now
	}
}

// isBrief reports whether the host has only just come to a step that every
// host goes through.
func isBrief(p *pass.Pass, o outcome.Outcome) bool {
	return o.IsRoutine() && p.Session.Step == o.Reason && p.Clock.Now().Before(p.Session.StepAt.Add(briefStep))
}

// canWait reports whether the stored status will do for a moment longer: it says that
// the host is at work on the present spec, and is right about the node.
func canWait(p *pass.Pass, o outcome.Outcome) bool {
	stored := &p.Host.Status
	was, is := outcome.Conditions{List: &stored.Conditions}, p.Conditions()
	differs := func(kind v1.ConditionType) bool {
		return (was.Find(kind).Status == metav1.ConditionTrue) != (is.Find(kind).Status == metav1.ConditionTrue)
	}
	return isBrief(p, o) && (p.Session.Unwritten == nil || p.Now.Sub(p.Session.UnwrittenAt) < pass.Recheck) &&
		outcome.IsRoutine(v1.Reason(was.Find(v1.ConditionReconciling).Reason)) &&
		stored.ObservedGeneration == p.Status.ObservedGeneration && stored.ObservedPoolGeneration == p.Status.ObservedPoolGeneration &&
		!slices.ContainsFunc([]v1.ConditionType{v1.ConditionDrained, v1.ConditionNodeReady}, differs)
}

// lookAgainIfItLasts is for a pass that has left something unwritten.
func lookAgainIfItLasts(p *pass.Pass) { p.DueAt(p.Session.StepAt.Add(briefStep)) }
