package disruption

import (
	"fmt"

	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/rollout"
)

// A reboot comes before any switch that shares its drain, since a new feature needs it first.
// It does for the settings and the patch before it too.
var reboot = Kind{
	Name: record.Rebooting, StopsMachine: true,
	Want: func(h *Host, d *record.Disruption) bool {
		if h.Work == nil || !h.Work.WillReboot() || Joining(h.Report, h.Record, h.Node) {
			return false
		}
		// No rollback takes back a reboot that was asked for in its own right.
		d.Drain, d.Lasting = &record.Drain{}, d.Lasting || h.Work.RebootCause != plan.RebootForChange
		switch h.Work.RebootCause {
		case plan.RebootForToken:
			h.try(d, TokenTrial(h.Spec.RebootToken))
		case plan.RebootForUpdate:
			// Hosts share the trial if they start from the same build.
			h.try(d, rollout.Trial{Kind: rollout.TrialUpdate, ID: fmt.Sprintf("%d.%d", h.Report.Facts.Build, h.Report.Facts.Patch)})
		case plan.RebootForChange:
			// It is part of the trial of that change.
		}
		return true
	},
	Act: func(_ *Host, _ *record.Disruption, m Machine) outcome.Outcome { return m.Reboot() },
}

// TokenTrial is shared by the hosts that are given the same spec.rebootToken.
func TokenTrial(token string) rollout.Trial {
	return rollout.Trial{Kind: rollout.TrialReboot, ID: token}
}
