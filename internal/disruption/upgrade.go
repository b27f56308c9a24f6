package disruption

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
)

// An upgrade switches a node to another revision, newer or older. One that
// restarts nothing, such as a new service, needs no drain and is still gated.
var upgrade = Kind{
	Name: record.Upgrading,
	Want: func(h *Host, d *record.Disruption) bool {
		if h.Work == nil || h.current() == nil || plan.SameEssence(h.current(), h.Goal) {
			return false
		}
		if h.Work.Changes.Interrupts {
			d.Drain = &record.Drain{}
		}
		h.try(d, h.upgradeTrial())
		d.Essence = plan.Essence(h.Goal)
		if GoingBack(h.Report, h.Record, h.Node, h.Goal) {
			d.Urgency = rollout.Recovery
		}
		return true
	},
	Act:       activate,
	Undo:      activate,
	Withdrawn: goalWithdrawn,
	Bar:       barRevision,
}

// GoingBack reports whether a node is down, and its goal is the generation that it had before.
func GoingBack(report *protocol.Report, rec *record.Host, n *corev1.Node, goal *protocol.Generation) bool {
	current, previous := report.State.Current, report.State.Previous
	return !node.Ready(n) && current != nil && previous != nil && !previous.Is(rec.Undone) && plan.SameEssence(previous, goal) && !plan.SameEssence(current, goal)
}

func (h *Host) upgradeTrial() rollout.Trial {
	installed, own := h.Record.Installed, &h.Spec.Node
	switch {
	case installed == nil || installed.Untried || dropsOverride(installed, h.Overrides) || !h.PoolRevision.Is(installed.Trial()):
		return h.PoolRevision
	case h.Refreshing:
		return rollout.Trial{Kind: rollout.TrialDefaults, ID: h.PoolRevision.ID}
	}
	// One edit can give many hosts the same settings of their own.
	machine := spec.Registry(&h.Spec.Machine)
	settings, _ := json.Marshal([]any{h.PoolRevision.ID, own.KubeletConfig, own.SandboxImage, own.Features, own.IP, own.ProviderID, machine, h.Spec.Machine.Scripts}) // The API server has parsed them.
	return rollout.Trial{Kind: rollout.TrialSettings, ID: protocol.Digest(settings)[:16]}
}

// dropsOverride reports whether a host is to take one of its pool's settings
// that it has not run, so that it has yet to try the pool's revision.
func dropsOverride(installed *record.Installed, overrides sets.Set[string]) bool {
	return !overrides.HasAll(installed.Overrides...)
}

// goalWithdrawn is not true merely because the spec cannot be read. An edit that
// leaves the essence alone withdraws nothing either.
func goalWithdrawn(h *Host, d *record.Disruption) bool {
	switch {
	case h.Deleting, h.Goal != nil && !h.Goal.Is(d.To):
		return true
	case h.Desired == nil || h.Desired.Is(d.To):
		return false
	}
	return plan.Essence(h.Desired) != d.Essence
}

func barRevision(d *record.Disruption) *record.Failed {
	return &record.Failed{Revision: d.To, Essence: d.Essence, Version: d.Version}
}
