package driver

import (
	"fmt"
	"strings"
	"time"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/gate"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/history"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
	"github.com/winhost-dev/winhost/internal/validate"
)

// Recover takes up a change that is in no slot: one whose host was lost and
// answers again, or one that the machine or its Node tells of and no record has.
func Recover(p *pass.Pass) outcome.Outcome {
	r, rec, state := &run{Pass: p}, p.Record, &p.Report().State
	switch u, patch := rec.Unverified, p.Report().Machine.Patch; {
	case rec.Disruption != nil:
	case u.Is(record.CauseLost) && (!u.Serving || u.Change.Reversing() || p.Adopting()):
		return resume(r, u.Change, p.TimeToReady())
	case u.Is(record.CauseLost):
		// What is left to do asks for a slot like any other change.
		if o := gate.WithdrawLost(p); o.Stops() {
			return o
		}
		rec.Unverified, rec.Reboot, p.WakeWaiting = nil, nil, true
		return Recover(p)
	case p.Adopting() && state.Former != nil && !state.Former.Retiring:
		return recoverAdoption(r)
	case u != nil:
	case state.Previous != nil && state.Current.Is(state.Unverified) && state.Unverified != rec.Verified:
		d := switchTo(state.Current, record.Upgrading)
		d.From = state.Previous.Revision
		observe(r, &d)
		if node.OwnCordon(p.Node) && !inMaintenance(p) {
			return resume(r, d, p.TimeToReady())
		}
		rec.Unverified = &record.Unverified{Cause: record.CauseFound, Change: d}
		oweFound(p, &d)
	case state.Current != nil && patch != nil && patch.Unverified && patch.ID != rec.VerifiedPatch && patch.In(protocol.PatchInstalling, protocol.PatchInstalled):
		if o := recoverPatch(r, patch); o.Stops() {
			return o
		}
	case p.Claimed && node.IsUnverified(p.Node):
		rec.Unverified = &record.Unverified{
			Cause: record.CauseFailed, Why: "its Node was found with the taint " + v1.TaintUnverified,
			Change: record.Disruption{Kinds: []record.DisruptionKind{record.Repairing}, Stage: record.Verifying},
		}
	}
	if p.Claimed && rec.Disruption == nil && node.OwnCordon(p.Node) && inMaintenance(p) {
		// A patching tool may have the machine.
		d := record.Disruption{Kinds: []record.DisruptionKind{record.Maintaining}, Stage: record.Acting, LentUntil: p.Now}
		d.Before = record.Baseline{At: p.Now, Ready: true, BootID: p.Node.Status.NodeInfo.BootID}
		return resume(r, d, p.TimeToReady())
	}
	return outcome.Next
}

// recoverPatch goes on under winhost's own cordon. Without that, a patch that is unfinished asks for a slot.
func recoverPatch(r *run, patch *protocol.PatchState) outcome.Outcome {
	current := r.Report().State.Current
	d := switchTo(current, record.Patching)
	d.From, d.Kinds, d.Essence = current.Revision, append(d.Kinds, record.Rebooting), ""
	if disruption.AddPatch(&d, &patch.Patch); r.Spec.Pool != "" {
		d.Trials = []rollout.Trial{disruption.PatchTrial(patch.ID)}
	}
	// The cordon of a drain that was given up is only waiting to be lifted.
	givenUp := !r.CordonedAt.IsZero() || r.SitsOut()
	if node.OwnCordon(r.Node) && !inMaintenance(r.Pass) && !givenUp {
		d.Stage = record.Acting
		return resume(r, d, r.TimeToReady())
	}
	if !patch.UnderWay() {
		r.Record.Unverified = &record.Unverified{Cause: record.CauseFound, Change: d}
		oweFound(r.Pass, &d)
	}
	return outcome.Next
}

// oweFound is for a change that no record has, and whose preDrain hooks may well have run.
func oweFound(p *pass.Pass, d *record.Disruption) {
	owe(p)
	leaveOwed(p, d, record.NotVerified)
}

func inMaintenance(p *pass.Pass) bool {
	until, _ := validate.MaintenanceUntil(p.Host)
	return until.After(p.Now)
}

// switchTo is a switch that someone else began. Its node is taken to have been serving.
func switchTo(g *protocol.Generation, kind record.DisruptionKind) record.Disruption {
	return record.Disruption{
		Kinds: []record.DisruptionKind{kind}, Stage: record.Verifying,
		To: g.Revision, Version: g.Version, Essence: plan.Essence(g), Before: record.Baseline{Ready: true},
	}
}

// assignTrial has a switch that was found count for its pool, once it is known to be to the pool's revision.
func assignTrial(p *pass.Pass) {
	d := p.Record.Disruption
	if p.Record.Unverified.Is(record.CauseFound) {
		d = &p.Record.Unverified.Change
	}
	switches := d.Has(record.Upgrading) || d.Has(record.Adopting)
	if switches && len(d.Trials) == 0 && p.PoolRevision.ID != "" && p.Desired != nil && plan.Essence(p.Desired) == d.Essence {
		d.Trials = []rollout.Trial{p.PoolRevision}
	}
}

// recoverAdoption never leaves a machine between two installers.
func recoverAdoption(r *run) outcome.Outcome {
	if r.SitsOut() {
		return paused(r.Record.Pause)
	}
	installed := r.Report().State.Installed()
	d := switchTo(installed.OrEmpty(), record.Adopting)
	if d.Stage = record.Acting; installed == nil || r.Record.Unverified.Is(record.CauseFailed) {
		d.Stage = record.Undoing
	}
	return resume(r, d, r.TimeToReady())
}

// resume gives a change a slot without asking, since its node already counts as unavailable.
func resume(r *run, d record.Disruption, timeout time.Duration) outcome.Outcome {
	d.Since, d.Pool, d.WasUnavailable, d.Drain = r.Now, spec.PoolName(r.Host), true, &record.Drain{}
	setDeadline(r, &d, timeout)
	if r.Record.Reboot != nil {
		r.Record.Reboot.Deadline = d.Deadline
	}
	if !r.Record.Unverified.Is(record.CauseFailed) {
		r.Record.Unverified = nil
	}
	r.Record.Disruption = &d
	return outcome.Restart
}

// recheck goes on with the checks of a change that has given up its slot.
func recheck(r *run) outcome.Outcome {
	u := r.Record.Unverified
	if u == nil || r.Deleting() || r.Session.Call.Disruptive() {
		return outcome.Next
	}
	d := &u.Change
	observe(r, d)
	if u.Cause == record.CauseLost {
		// What became of its kubelet is unknown, so any report will do.
		before := record.Baseline{Ready: true, DaemonPods: d.Before.DaemonPods, OwesPod: disruption.NeedsPod(d)}
		health := record.Disruption{Stage: d.Stage, Before: before, Lasting: d.Lasting, Probe: d.Probe, ProbeSpec: d.ProbeSpec}
		if u.Serving = u.Serving && node.Ready(r.Node); u.Serving {
			return outcome.Next
		}
		result := check(r, &health, false)
		d.Probe, d.ProbeSpec = health.Probe, health.ProbeSpec
		if u.Serving = result.trouble == "" && result.err == nil; u.Serving {
			r.WakeWaiting = true
			return deleteProbe(r.Pass, d)
		}
		return outcome.OrFail(result.err)
	}

	if !d.Deadline.IsZero() && u.Cause != record.CauseFailed {
		if o := creditAbsence(r, d); o.Stops() {
			return o
		}
	}
	result := check(r, d, false)
	switch {
	case result.err != nil:
		return outcome.OrFail(result.err)
	case result.trouble == "":
		r.Session.StopWatching()
		if o := deleteProbe(r.Pass, d); o.Stops() {
			return o
		}
		return settle(r, u)
	case u.Cause == record.CauseFailed:
	case result.stayedDown, u.Cause == record.CauseStayedDown && !node.Reporting(r.Node):
		d.Deadline = time.Time{}
	case d.Deadline.IsZero():
		u.Why = result.trouble
		setDeadline(r, d, r.TimeToReady())
		r.DueIn(checkpointInterval(r))
	case r.Past(d.Deadline):
		// It has failed, which the driver finds at once.
		d.Before.Ready = d.Before.Ready || node.Ready(r.Node)
		return resume(r, *d, 0)
	}
	return outcome.Next
}

// settle ends an unverified change whose node has passed its checks, once it has passed its hooks too.
func settle(r *run, u *record.Unverified) outcome.Outcome {
	d := &u.Change
	if !d.Reversing() {
		// The hooks have deadlines of their own.
		d.Deadline = time.Time{}
		switch made := payOwed(r); {
		case made.event == "":
			return made.wait
		case made.event == disruption.Failed && u.Cause == record.CauseFailed:
			u.Why = made.cause
			return outcome.Next
		case made.event == disruption.Failed:
			// The driver finds that at once.
			d.Stage, d.Before.Ready, r.Record.Owed.Result = record.PostReady, true, ""
			return resume(r, *d, 0)
		}
	}
	if u.Cause == record.CauseFailed {
		// It proves nothing for a canary, and its failure stands.
		d.Trials = nil
	}
	if o := accept(r, d); o.Stops() {
		return o
	}
	history.Recover(r.Pass, d)
	return outcome.Restart
}

// Explain rewords how a pass ends for a node that has not passed its checks.
func Explain(p *pass.Pass, o outcome.Outcome) outcome.Outcome {
	u := p.Record.Unverified
	idle := o.Verdict == outcome.Ready || o.Phase == v1.PhaseWaiting || o.Phase == v1.PhaseVerifying
	switch owed := p.Record.Owed; {
	case owed != nil && owed.Failure != "" && u == nil && p.Record.Disruption == nil && o.Err == nil:
		return explainOwed(owed, o, idle)
	case !u.InDoubt() || o.Reason == v1.ReasonWaitingForHook || p.Record.Disruption != nil || p.Deleting() || o.Err != nil:
	case u.Cause == record.CauseFailed && o.Verdict == outcome.Stalled:
		o.Message = fmt.Sprintf("the node has the taint %s, since %s. Also, %s", v1.TaintUnverified, u.Why, o.Message)
	case u.Cause == record.CauseFailed && (idle || o.IsProblem()):
		if o.Condition != "" {
			p.Conditions().Set(o.Condition, false, o.Reason, o.Message)
		}
		advice := ""
		if patch := u.Change.Patch; patch != nil {
			advice = "; if patch set " + patch.Set + " is at fault, name one that supersedes it, or uninstall it on the machine"
		}
		return outcome.AtVerifying.Stalled(v1.ReasonUnverified, "a change (%s) failed and could not be rolled back: %s. The taint %s keeps new pods "+
			"off the node until its checks pass%s", kindNames(&u.Change), outcome.Cause(u.Why), v1.TaintUnverified, advice)
	case o.Verdict == outcome.Ready:
		return outcome.AtVerifying.Working(v1.ReasonVerifying, "the last change to node %s has yet to pass its checks: %s", p.Record.Node.Name, u.Why)
	}
	return o
}

// explainOwed is for a node that may have been left out of its load balancer.
func explainOwed(owed *record.Owed, o outcome.Outcome, idle bool) outcome.Outcome {
	const effect = "The node counts as out of service until its postReady hooks pass"
	switch {
	case o.Verdict == outcome.Stalled:
		o.Message = fmt.Sprintf("%s. Afterwards, %s. %s", outcome.Cause(o.Message), owed.Failure, effect)
	case idle:
		return outcome.AtVerifying.Stalled(v1.ReasonHookFailed, "%s. %s; correct them, or set the annotation %s to run them again", owed.Failure, effect, v1.AnnotationRetryAt)
	}
	return o
}

func kindNames(d *record.Disruption) string {
	names := make([]string, len(d.Kinds))
	for i, kind := range d.Kinds {
		names[i] = strings.ToLower(string(kind))
	}
	return strings.Join(names, " and ")
}
