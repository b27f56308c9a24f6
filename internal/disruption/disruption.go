// Package disruption says, without side effects of its own, which disruptions a
// host wants and what each does. The operator's driver carries them out, and
// kubectl winhost plan foretells them, from the same functions.
package disruption

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/rollout"
)

// Host is all that a kind decides by.
type Host struct {
	Now    time.Time
	Spec   *v1.WindowsHostSpec
	Record *record.Host
	// Node is nil if there is none.
	Node *corev1.Node
	// Deleting is true once the WindowsHost is deleted, and Leaving once
	// nothing but the gate holds its removal.
	Deleting, Leaving bool
	// MaintenanceUntil is the annotation's time. MaintenanceError is why it has none.
	MaintenanceUntil time.Time
	MaintenanceError error

	// Report is nil while the machine's state is unknown.
	Report *protocol.Report
	// Desired is what the spec asks for, or nil if that is unknown.
	Desired *protocol.Generation
	// Goal is what the host is headed for, and Work what that takes. Both are
	// nil until all that can be done while the node serves has been done.
	Goal *protocol.Generation
	Work *plan.Work
	// Waits are why the goal holds some of its services.
	Waits []plan.Wait
	// PoolRevision is that of Desired. It is zero for a host with no pool.
	PoolRevision rollout.Trial
	// Refreshing means that someone has asked for this winhost's defaults.
	Refreshing bool
	// Overrides are the settings of PoolRevision that its own hide.
	Overrides sets.Set[string]
}

// Machine is what a kind can have done. Each method proceeds when there is
// nothing left to do, and otherwise returns what it waits for.
type Machine interface {
	// Configure brings the registry values and scripts to the goal's.
	Configure() outcome.Outcome
	// Patch installs as much of the staged patch as it can before a reboot, and Unpatch uninstalls it.
	Patch() outcome.Outcome
	Unpatch() outcome.Outcome
	// Reboot restarts the machine, if the work has a reboot.
	Reboot() outcome.Outcome
	// Activate brings the services to the goal, which in an undo is the old generation.
	Activate() outcome.Outcome
	// RestorePrevious puts back the services of the installer before winhost.
	RestorePrevious() outcome.Outcome
	// Remove takes winhost off the machine, as its deletion policy says. It never proceeds.
	Remove() outcome.Outcome
	// Lend keeps the node drained and winhost off the machine until then. It never
	// proceeds, and returns lent while the node is drained.
	Lend(until time.Time, lent outcome.Outcome) outcome.Outcome
	// TakeBack ends that, and has the machine inspected afresh.
	TakeBack() outcome.Outcome
	// EditNode patches the Node.
	EditNode(func(*corev1.Node)) outcome.Outcome
}

// Kind is one way of disrupting a node. Only Name, Want and Act are required.
type Kind struct {
	Name record.DisruptionKind
	// Alone kinds share their drain with no other.
	Alone bool
	// StopsMachine means that volumes must detach first.
	StopsMachine bool
	// NeedsPod means that a pod must start afterwards, even in a pool with no probe.
	NeedsPod bool
	// OwnTrial has it judged apart: a failure of its act counts against no other
	// kind's trial, and a failure of theirs not against its own.
	OwnTrial rollout.TrialKind

	// Want reports whether the host needs this kind, and if so adds to d what
	// it takes: a drain, its trials, and whatever Act needs to know.
	Want func(h *Host, d *record.Disruption) bool
	// Act is called in each pass until it proceeds, and may be called again after that.
	Act func(h *Host, d *record.Disruption, m Machine) outcome.Outcome
	// Undo is like Act. A kind without one cannot be rolled back.
	Undo func(h *Host, d *record.Disruption, m Machine) outcome.Outcome
	// CanUndo limits Undo to some disruptions.
	CanUndo func(d *record.Disruption) bool
	// Withdrawn reports whether a change that has begun is no longer wanted.
	Withdrawn func(h *Host, d *record.Disruption) bool
	// Check says what the kind lacks, beyond the checks that every kind gets.
	Check func(h *Host, d *record.Disruption) string
	// Bar returns what keeps a failed change from being tried here again, or nil.
	Bar func(d *record.Disruption) *record.Failed
	// Verified is told that the node has passed its checks, after the change or after an undo.
	Verified func(rec *record.Host, d *record.Disruption)
}

func (k *Kind) undoable(d *record.Disruption) bool {
	return k.Undo != nil && (k.CanUndo == nil || k.CanUndo(d))
}

// kinds are in the order in which they act.
var kinds = []*Kind{&removal, &maintenance, &configure, &patch, &reboot, &adoption, &upgrade, &repair, &taint}

// Kinds are those of a disruption, in order.
func Kinds(d *record.Disruption) []*Kind {
	return slices.DeleteFunc(slices.Clone(kinds), func(k *Kind) bool { return !d.Has(k.Name) })
}

// Wanted is the disruption that a host needs next, or nil.
func Wanted(h *Host) *record.Disruption {
	blank := h.newDisruption()
	shared, own := new(*blank), new(record.Disruption)
	for _, kind := range kinds {
		if *own = *blank; !kind.Want(h, own) {
			continue
		}
		// A node that is down gets nothing else along with its recovery.
		if own.Kinds = append(own.Kinds, kind.Name); kind.Alone || own.Urgency == rollout.Recovery {
			return own
		}
		kind.Want(h, shared)
		shared.Kinds = append(shared.Kinds, kind.Name)
	}
	if len(shared.Kinds) == 0 {
		return nil
	}
	return shared
}

func (h *Host) newDisruption() *record.Disruption {
	d := &record.Disruption{Stage: record.Draining}
	if h.Goal != nil {
		d.To, d.Version = h.Goal.Revision, h.Goal.Version
	}
	if current := h.current(); current != nil {
		d.From = current.Revision
	}
	if installed := h.Record.Installed; installed != nil {
		d.FromVersion = installed.Version
	}
	return d
}

// Request is a disruption as the rollout's rules see it. revision is that of Revision.
func Request(d *record.Disruption, member rollout.Member, revision string) rollout.Request {
	request := rollout.Request{Host: member, Trials: d.Trials, Urgency: d.Urgency, Change: rollout.Change{Revision: revision}}
	if (d.Has(record.Upgrading) || d.Has(record.Adopting)) && d.Version != d.FromVersion {
		request.Release = d.Version
	}
	if d.Has(record.Patching) {
		request.PatchSet = d.Patch.Set
	}
	return request
}

// Revision is what a person approves: a pool's revision together with its patch
// set, which may be nil. It starts with a letter, so that YAML never takes it for a number.
func Revision(pool rollout.Trial, set *v1.WindowsPatchSet) string {
	if pool.ID == "" {
		return ""
	}
	parts := []string{pool.ID}
	if set != nil {
		// A search is the same for every build.
		builds := append([]v1.PatchBuild{{}}, set.Spec.Builds...)
		for _, b := range builds {
			if patch := plan.PatchFor(set, uint32(b.Build)); patch != nil {
				parts = append(parts, patch.ID)
			}
		}
		slices.Sort(parts[1:])
	}
	return "r" + protocol.Digest(fmt.Append(nil, parts))[:9]
}

// Identity is the same for two disruptions if a slot for one will do for the other.
func Identity(d *record.Disruption) string {
	return protocol.Digest(fmt.Append(nil, d.Kinds, d.Essence, d.NodeValues, d.Taints, cmp.Or(d.Patch, &record.Patch{}).ID, d.Drain != nil, d.Urgency == rollout.Recovery))[:16]
}

// InPlace reports whether work on a node changes nothing that a pod depends on:
// it starts what had stopped, or writes what no running service has read.
func InPlace(current, goal *protocol.Generation, work *plan.Work) bool {
	return current != nil && !work.Changes.Interrupts && plan.SameEssence(current, goal)
}

func (h *Host) current() *protocol.Generation {
	if h.Report == nil {
		return nil
	}
	return h.Report.State.Current
}

// try adds a trial. Hosts that have no pool have no canaries or halts either.
func (h *Host) try(d *record.Disruption, trial rollout.Trial) {
	if h.Spec.Pool != "" {
		d.Trials = append(d.Trials, trial)
	}
}

func activate(_ *Host, _ *record.Disruption, m Machine) outcome.Outcome { return m.Activate() }
