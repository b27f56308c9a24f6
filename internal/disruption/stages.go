package disruption

import (
	"cmp"
	"slices"
	"time"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/rollout"
)

// Event is what the driver has found in a stage.
type Event string

// Events.
const (
	// Done means that the stage has done its job.
	Done Event = "Done"
	// Withdrawn means that the change is no longer wanted, or no longer allowed.
	Withdrawn Event = "Withdrawn"
	// Failed means that the machine refused the change, or that the deadline has passed.
	Failed Event = "Failed"
	// Silent means that the deadline has passed with the machine not answering.
	Silent Event = "Silent"
	// Regressed means that the machine has work again, as for a Node that was deleted.
	Regressed Event = "Regressed"
	// HooksDue means that the node has passed its checks, and its pool has postReady hooks.
	HooksDue Event = "HooksDue"
	// StayedDown means that the new kubelet has reported, and is no worse than the old.
	StayedDown Event = "StayedDown"
)

// Ending is how a disruption gives up its slot.
type Ending string

// Endings.
const (
	// Cancelled and Postponed have changed nothing. The second is tried again after a pause.
	Cancelled Ending = "Cancelled"
	Postponed Ending = "Postponed"
	Passed    Ending = "Passed"
	Undone    Ending = "Undone"
	// Unproven, Lost and Unverified leave the change in record.Host.Unverified.
	Unproven   Ending = "Unproven"
	Lost       Ending = "Lost"
	Unverified Ending = "Unverified"
)

// Result is an ending as the history has it.
func (e Ending) Result() record.Result {
	return cmp.Or(map[Ending]record.Result{
		Cancelled: record.Cancelled, Postponed: record.Postponed, Passed: record.Succeeded, Undone: record.RolledBack,
	}[e], record.NotVerified)
}

// FirstStage is where a disruption starts once it has its slot. A node that is down waits for no hook.
func FirstStage(d *record.Disruption, rules *rollout.Rules) record.Stage {
	if len(rules.PreDrain)+len(rules.PostReady) > 0 && d.Urgency != rollout.Recovery {
		return record.PreDrain
	}
	return record.Draining
}

// Transition is to another stage, or to an ending.
type Transition struct {
	Stage  record.Stage
	Ending Ending
	// Fails means that it counts towards the pool's maxFailures.
	Fails bool
}

// Next is the state machine. It reports false for an event that a stage cannot have.
func Next(d *record.Disruption, event Event) (Transition, bool) {
	afterDrain := Transition{Stage: record.Acting}
	if slices.ContainsFunc(Kinds(d), func(k *Kind) bool { return k.StopsMachine }) {
		afterDrain.Stage = record.Detaching
	}
	// A node that was down has not failed by staying down, unless it refused a change that can be undone.
	fail := Transition{Ending: Unverified, Fails: d.Before.Ready}
	withdraw := Transition{Stage: record.Verifying}
	if Undoable(d) {
		fail, withdraw = Transition{Stage: record.Undoing, Fails: true}, Transition{Stage: record.Undoing}
	}
	next, known := map[record.Stage]map[Event]Transition{
		record.PreDrain:  {Done: {Stage: record.Draining}, Withdrawn: {Ending: Cancelled}, Failed: {Ending: Postponed}},
		record.Draining:  {Done: afterDrain, Withdrawn: {Ending: Cancelled}, Failed: {Ending: Postponed}},
		record.Detaching: {Done: {Stage: record.Acting}, Withdrawn: {Ending: Cancelled}, Regressed: {Stage: record.Draining}},
		record.Acting:    {Done: {Stage: record.Verifying}, Withdrawn: withdraw, Failed: fail, Silent: {Ending: Lost, Fails: fail.Fails}},
		record.Verifying: {
			Done: {Ending: Passed}, HooksDue: {Stage: record.PostReady}, StayedDown: {Ending: Unproven},
			Regressed: {Stage: record.Acting}, Withdrawn: withdraw, Failed: fail,
		},
		record.PostReady: {Done: {Ending: Passed}, Withdrawn: withdraw, Failed: fail},

		record.Undoing:       {Done: {Stage: record.VerifyingUndo}, Failed: {Ending: Unverified}, Silent: {Ending: Lost}},
		record.VerifyingUndo: {Done: {Ending: Undone}, Regressed: {Stage: record.Undoing}, Failed: {Ending: Unverified}},
	}[d.Stage][event]
	return next, known
}

// Undoable reports whether any part of a disruption can be rolled back.
func Undoable(d *record.Disruption) bool {
	return slices.ContainsFunc(Kinds(d), func(k *Kind) bool { return k.undoable(d) })
}

// Undoing are the kinds that can be, the last first.
func Undoing(d *record.Disruption) []*Kind {
	undoing := slices.DeleteFunc(Kinds(d), func(k *Kind) bool { return !k.undoable(d) })
	slices.Reverse(undoing)
	return undoing
}

// NeedsPod reports whether a pod must start after a disruption, whether or not its pool has a probe.
func NeedsPod(d *record.Disruption) bool {
	return d.Before.OwesPod || slices.ContainsFunc(Kinds(d), func(k *Kind) bool { return k.NeedsPod })
}

// NoteVerified tells the kinds that the node has passed its checks.
func NoteVerified(rec *record.Host, d *record.Disruption) {
	for _, kind := range Kinds(d) {
		if kind.Verified != nil {
			kind.Verified(rec, d)
		}
	}
}

// IsWithdrawn reports whether any part of a disruption that has begun is no longer wanted.
func IsWithdrawn(h *Host, d *record.Disruption) bool {
	return slices.ContainsFunc(Kinds(d), func(k *Kind) bool { return k.Withdrawn != nil && k.Withdrawn(h, d) })
}

// Prove notes the trials of a disruption that has passed. That of a revision is
// in record.Installed, which follows the machine, and is only begun until that has reported.
func Prove(rec *record.Host, d *record.Disruption, now time.Time) {
	for _, trial := range d.Trials {
		if trial.Kind == rollout.TrialRevision && rec.Installed != nil && rec.Installed.Essence != d.Essence {
			rec.Installed.Begun = trial.ID
		}
		if trial.HasCanary() && trial.Kind != rollout.TrialRevision && (d.Rebooted || trial.Kind == rollout.TrialDefaults || trial.Kind == rollout.TrialMachine) {
			rec.AddProof(rollout.Proof{Trial: trial, At: now})
		}
	}
}

// Barred reports whether a host's failure still keeps it from what its spec asks for.
// desired has the Node's values, and may be nil.
func Barred(failed *record.Failed, desired *protocol.Generation, nodeSpec *v1.NodeSpec) bool {
	switch {
	case failed == nil:
		return false
	case len(failed.Taints) > 0:
		return node.AsksFor(nodeSpec, failed.Taints)
	case desired == nil:
		return true
	case failed.NodeValues != "":
		return desired.Is(failed.Revision) && plan.BoundTo(desired) == failed.NodeValues
	}
	return desired.Is(failed.Revision) || plan.Essence(desired) == failed.Essence
}
