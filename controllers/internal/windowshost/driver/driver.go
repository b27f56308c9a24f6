// Package driver carries out every disruption. It alone asks for slots, cordons,
// drains, keeps deadlines, verifies and releases. What each kind does in between,
// and which stage follows which, is in internal/disruption.
package driver

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/gate"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/history"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/machine"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
	"github.com/winhost-dev/winhost/internal/validate"
)

// run is the driver's part of one pass.
type run struct {
	*pass.Pass
	// prepared proceeds if all that can be done while the node serves has been
	// done, and otherwise says what is in the way.
	prepared outcome.Outcome
	host     *disruption.Host
	// pods are those on the node, if this pass has listed them.
	pods   []corev1.Pod
	listed bool
	// evicted is what a round of evictions in this pass has left, and refused means that some were not allowed.
	evicted string
	refused bool
}

// progress is what a stage makes of a pass: an event and its cause, or else what it waits for.
type progress struct {
	event disruption.Event
	cause string
	wait  outcome.Outcome
}

func waitFor(o outcome.Outcome) progress { return progress{wait: o} }

var stages = map[record.Stage]func(*run, *record.Disruption) progress{
	record.PreDrain:      preDrain,
	record.Draining:      draining,
	record.Detaching:     detaching,
	record.Acting:        acting,
	record.Verifying:     verifying,
	record.PostReady:     postReady,
	record.Undoing:       undoing,
	record.VerifyingUndo: verifying,
}

// After is the step that prepares a host and then disrupts it as need be. A
// disruption that has begun goes on even if prepare stops, so that no problem
// at any step can hold a cordon, a slot or a rollback.
func After(prepare pass.Step) pass.Step {
	return func(p *pass.Pass) outcome.Outcome {
		prepared := prepare(p)
		if prepared.Verdict == outcome.Again || prepared.Verdict == outcome.Gone ||
			prepared.Err != nil && (p.Record.Disruption == nil || apierrors.IsConflict(prepared.Err)) {
			return prepared
		}
		r := &run{Pass: p, prepared: prepared, host: describe(p, prepared)}
		assignTrial(p)
		followHooks(p)
		if p.Record.Disruption == nil {
			if o := recheck(r); o.Stops() {
				return o
			}
			if o := putBack(r); o.Stops() {
				return o
			}
			if o := request(r); o.Stops() || p.Record.Disruption == nil {
				return o
			}
		}
		return advance(r, p.Record.Disruption)
	}
}

func describe(p *pass.Pass, prepared outcome.Outcome) *disruption.Host {
	h := &disruption.Host{
		Now: p.Now, Spec: p.Spec, Record: p.Record, Node: p.Node, Deleting: p.Deleting(), Leaving: p.Leaving,
		Report: p.Report(), Desired: p.Desired, PoolRevision: p.PoolRevision, Refreshing: disruption.Refreshing(p.Host, p.Pool, p.Record),
		Overrides: spec.Overrides(p.Spec, p.Pool),
	}
	until, errs := validate.MaintenanceUntil(p.Host)
	if h.MaintenanceUntil = until; len(errs) > 0 {
		h.MaintenanceError = errs.ToAggregate()
	}
	p.DueAt(until)
	switch rec := p.Record; {
	case until.After(p.Now) && !rec.Disruption.Lent():
		rec.QueuedMaintenance = until
	case !until.Equal(rec.QueuedMaintenance):
		rec.QueuedMaintenance = time.Time{}
	}
	if !prepared.Stops() {
		h.Goal, h.Work, h.Waits = p.Goal, p.Work, p.Waits
	}
	return h
}

// request asks the gate for the disruption that the host wants, if it wants one.
func request(r *run) outcome.Outcome {
	want := disruption.Wanted(r.host)
	if want == nil || r.Unreadable != nil || r.Session.Call.Disruptive() {
		return r.prepared
	}
	if r.Record.Unverified.Is(record.CauseFound) && !r.Deleting() {
		return outcome.AtVerifying.Working(v1.ReasonVerifying, "checking an earlier switch first: %s", r.Record.Unverified.Why)
	}
	if needsMachine(r, want) {
		if o := machine.BackOff(r.Pass); o.Stops() {
			return o
		}
	}
	if pause := r.Record.Pause; pause != nil && cmp.Or(pause.For, disruption.Identity(want)) == disruption.Identity(want) {
		// A node that could not be put back after one attempt gets no other by itself.
		if owed := r.Record.Owed; r.SitsOut() || owed != nil && owed.Failure != "" && r.Record.Unverified == nil && want.Urgency != rollout.Recovery {
			return paused(pause)
		}
	}
	if o := gate.Ask(r.Pass, want); o.Stops() {
		return o
	}
	history.Begin(r.Pass, want)
	return r.Save()
}

func paused(pause *record.Pause) outcome.Outcome {
	reason := v1.ReasonDrainTimedOut
	if pause.Stage == record.PreDrain || pause.Stage == record.PostReady {
		reason = v1.ReasonHookFailed
	}
	return outcome.AtWaiting.Troubled(reason, "%s; winhost tries again at %s, or when %s changes",
		pause.Cause, pause.Until.UTC().Format(time.RFC3339), v1.AnnotationRetryAt)
}

// needsMachine is false for a disruption that starts without SSH.
func needsMachine(r *run, d *record.Disruption) bool {
	forgetting := r.Deleting() && r.Spec.DeletionPolicy == v1.DeletionPolicyForget
	return !d.Has(record.Maintaining) && !forgetting
}

// advance takes a disruption one step on.
func advance(r *run, d *record.Disruption) outcome.Outcome {
	stage := stages[d.Stage]
	if stage == nil || len(disruption.Kinds(d)) != len(d.Kinds) {
		return outcome.AtStart.Stalled(v1.ReasonRecordUnreadable,
			"a later winhost began a change (%v, %s) that this one does not know; run that version until it ends", d.Kinds, d.Stage)
	}
	if o := takeOverOwed(r.Pass); o.Stops() {
		return o
	}
	if o := creditAbsence(r, d); o.Stops() {
		return o
	}
	if d.Committed() {
		owe(r.Pass)
		observe(r, d)
		if o := cordon(r, d); o.Stops() {
			return o
		}
		// Pods may have come while someone had it uncordoned. Only a step that would harm them waits for their end.
		if _, err := evict(r, d); apiIsAway(err) {
			return outcome.OrFail(err)
		}
	}
	made := stage(r, d)
	if made.event != "" {
		return transition(r, d, made)
	}
	if apiIsAway(made.wait.Err) {
		allowRecovery(r, d)
	}
	return made.wait
}

// Abandon ends the disruption of a host that winhost is letting go of. The node
// is uncordoned as it stands, and its pool goes on counting it if it may be unwell.
func Abandon(p *pass.Pass) outcome.Outcome {
	d := p.Record.Disruption
	if p.Node != nil && (d.Committed() || p.Record.Unverified.Taints()) {
		// An uninstall may have taken the right to write records, and must not hang on that.
		if o := gate.NoteOrphan(p, p.Now.Add(p.TimeToReady())); o.Stops() && !apierrors.IsForbidden(o.Err) {
			return o
		}
	}
	if d == nil && !node.OwnCordon(p.Node) && !node.IsPulling(p.Node) {
		return outcome.Next
	}
	if d != nil {
		deleteProbe(p, d)
		stopHook(p, d)
		release(p, record.Abandoned)
	}
	marks := p.Marks()
	marks.PullingImages = false
	return p.PatchNode(func(n *corev1.Node) { node.Mark(n, marks) })
}
