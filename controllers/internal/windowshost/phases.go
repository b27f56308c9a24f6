package windowshost

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/operator/metrics"
)

// notePhase keeps status.phases. It changes them only along with the phase or
// the reason, so that they are never the cause of a write.
func notePhase(status *v1.WindowsHostStatus, was v1.Phase, reason v1.Reason, now time.Time) {
	last := len(status.Phases) - 1
	switch {
	case last >= 0 && status.Phases[last].Phase == status.Phase:
		status.Phases[last].Reason = reason
	case status.Phase != was:
		spans := append(status.Phases, v1.PhaseSpan{Phase: status.Phase, Reason: reason, Since: metav1.NewMicroTime(now)})
		status.Phases = spans[max(len(spans)-v1.MaxPhaseSpans, 0):]
	}
}

// timePhases counts those that have ended since the last write. Status has the
// start of the first of them even if an earlier operator began it.
func timePhases(stored, spans []v1.PhaseSpan) {
	var last time.Time
	if len(stored) > 0 {
		last = stored[len(stored)-1].Since.Time
	}
	for i := 1; i < len(spans); i++ {
		if ended := spans[i].Since.Truncate(time.Microsecond); ended.After(last) {
			metrics.PhaseEnded(spans[i-1].Phase, ended.Sub(spans[i-1].Since.Time))
		}
	}
}
