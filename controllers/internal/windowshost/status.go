package windowshost

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/machine"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/cluster/hook"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/spec"
)

const removalAdvice = ". To finish without the machine, set spec.deletionPolicy to Forget (it is gone) or Orphan (it goes on serving)"

// report derives all of status, and writes it if it has changed.
func report(p *pass.Pass, o outcome.Outcome) error {
	c, status, was := p.Conditions(), p.Status, p.Status.Phase
	if o.Verdict == outcome.Unknown {
		if p.StatusStillHolds() && p.Record.Disruption == nil && p.Session.Unwritten == nil {
			return nil
		}
		o.Verdict = outcome.Working
	}
	if p.Deleting() && (o.IsProblem() || o.Reason == v1.ReasonWaitingForSlot) {
		o.Message = outcome.Clip(o.Message, outcome.MaxMessageBytes-len(removalAdvice)) + removalAdvice
	}
	status.ObservedGeneration, status.ObservedPoolGeneration = p.Host.Generation, p.PoolGeneration()
	status.DesiredVersion = spec.ReleaseName(p.Spec.Version)
	status.Phase = phase(p, o)
	status.Details = o.StatusDetails()
	notePhase(status, was, o.Reason, p.Now)
	if p.Record != nil && (p.Unreadable == nil || p.Record.Node != nil) {
		describeRecord(p, o)
		describeDisruption(p, o)
		describeSteps(p, o)
		describeOS(p)
		describeServingCertificate(p)
		describeImages(p, o)
		machine.DescribeRotation(p)
		outlineHost(p)
	} else if status.Version != status.DesiredVersion {
		c.Set(v1.ConditionUpToDate, false, v1.ReasonChangesPending, "the machine is not known to run what the spec asks for")
	}
	c.Summarize(o)
	return write(p, o)
}

// write stores status if it has changed, unless that is only for a step which may be over in a moment.
func write(p *pass.Pass, o outcome.Outcome) error {
	s, stored := p.Session, p.Host.Status
	if equality.Semantic.DeepEqual(p.Status, &stored) {
		s.Unwritten = nil
		return nil
	}
	if canWait(p, o) {
		if s.Unwritten == nil {
			s.UnwrittenAt = p.Now
		}
		s.Unwritten = p.Status
		lookAgainIfItLasts(p)
		return nil
	}
	p.Host.Status = *p.Status
	if err := p.Client.Status().Update(p.Ctx, p.Host); err != nil {
		return env.IgnoreStale(err)
	}
	s.Unwritten, s.StatusVersion, s.StatusAt = nil, p.Host.ResourceVersion, p.Clock.Now()
	p.Presence.Wrote(s.StatusAt)
	before := outcome.Conditions{List: &stored.Conditions}.Find(v1.ConditionReady)
	if before.Reason != string(o.Reason) {
		log.FromContext(p.Ctx).Info(o.Message, "phase", p.Status.Phase, "reason", o.Reason)
	}
	timePhases(stored.Phases, p.Status.Phases)
	env.Announce(p.Events, p.Host, before, o)
	return nil
}

func phase(p *pass.Pass, o outcome.Outcome) v1.Phase {
	switch {
	case p.Deleting():
		return v1.PhaseRemoving
	case o.Verdict == outcome.Stalled:
		return v1.PhaseFailed
	case p.Record != nil && p.Record.Disruption.Reversing():
		return v1.PhaseRollingBack
	case o.Phase == v1.PhasePending && o.Condition == v1.ConditionReachable && o.IsProblem() && p.Record != nil && p.Record.Installed != nil:
		return v1.PhaseUnreachable
	case o.Verdict == outcome.Failed && p.Status.Phase != v1.PhaseReady && p.Status.Phase != v1.PhaseFailed:
		return cmp.Or(p.Status.Phase, v1.PhasePending)
	}
	return cmp.Or(o.Phase, v1.PhasePending)
}

// describeRecord fills in the fields of status.
func describeRecord(p *pass.Pass, o outcome.Outcome) {
	status, rec := p.Status, p.Record
	status.NodeName, status.Version, status.HostKey = "", "", ""
	if rec.Node != nil && rec.Node.Started {
		status.NodeName = rec.Node.Name
	}
	if rec.Installed != nil {
		status.Version = rec.Installed.Version
	}
	if rec.HostKey != nil {
		status.HostKey = rec.HostKey.Key
	}
	if p.Revision != "" || p.NoRelease.Stops() || p.Pool == nil {
		status.Revision = p.Revision
	}
	status.Hook = nil
	if d := rec.Waiting(); d != nil {
		status.Hook = &v1.HookStatus{Point: d.Hook.Point, Name: d.Hook.Hook.Name, Gate: d.Hook.ID, Deadline: metav1.NewTime(d.Deadline.Truncate(time.Second))}
		if d.Hook.Hook.CronJob != "" {
			status.Hook.Gate, status.Hook.Job = "", hook.JobName(d.Hook.ID)
		}
	}
	if p.Desired != nil {
		status.NewerDefaults = p.Defaults != plan.LatestDefaults || status.NewerDefaults && !p.UpToDate()
	}
	if p.Work != nil {
		// An issued certificate reaches the machine only with the switch.
		left := *p.Work
		left.NewKey = left.NewKey && p.Certificate == ""
		if !p.Adopting() {
			left.Taints = node.EvictingTaints(p.Node, &p.Spec.Node, rec.Node)
		}
		status.Plan = left.Summary()
	} else if p.Session.Call == nil || o.Reason == v1.ReasonInspecting {
		status.Plan = nil
	}
}

// describeDisruption goes by the Node as well as the record, since anyone may lift a cordon.
func describeDisruption(p *pass.Pass, o outcome.Outcome) {
	c, d := p.Conditions(), p.Record.Disruption
	drained := d.Drained() && (p.Node == nil || p.Node.Spec.Unschedulable)
	if drained {
		c.Set(v1.ConditionDrained, true, v1.ReasonSucceeded, "the node's pods have been evicted")
	} else if o.Condition != v1.ConditionDrained {
		c.Set(v1.ConditionDrained, false, v1.ReasonNotDrained, "winhost is not holding the node drained")
	}
	switch queued := p.Record.QueuedMaintenance; {
	case drained && d.Lent() && d.LentUntil.After(p.Now):
		c.Set(v1.ConditionInMaintenance, true, v1.ReasonMaintenance, "winhost keeps off the machine until "+d.LentUntil.UTC().Format(time.RFC3339))
	case !queued.IsZero() && !queued.After(p.Now):
		message := "the maintenance ran out at " + queued.UTC().Format(time.RFC3339) + ", before the node had been drained for it; to ask again, give a later time"
		if c.Find(v1.ConditionInMaintenance).Reason != string(v1.ReasonMaintenanceExpired) {
			p.Warn(v1.ReasonMaintenanceExpired, message)
		}
		c.Set(v1.ConditionInMaintenance, false, v1.ReasonMaintenanceExpired, message)
	default:
		c.Set(v1.ConditionInMaintenance, false, v1.ReasonNoMaintenance, "winhost has not let go of the machine")
	}
}

func describeSteps(p *pass.Pass, o outcome.Outcome) {
	c, rec := p.Conditions(), p.Record
	if report := p.Report(); report != nil && plan.UpdateWaits(report) && !report.Machine.Patch.UnderWay() {
		c.Set(v1.ConditionRebootPending, true, v1.ReasonWindowsUpdate,
			"Windows Update is waiting for a reboot; set spec.rebootToken, or applyPendingReboots in the pool")
	} else if report != nil {
		c.Remove(v1.ConditionRebootPending)
	}
	if staged(p) {
		c.Set(v1.ConditionStaged, true, v1.ReasonSucceeded, "release "+p.Desired.Version+" is on the machine")
	} else if o.Condition != v1.ConditionStaged {
		c.Set(v1.ConditionStaged, false, v1.ReasonChangesPending, "the machine is not known to have what the spec asks for")
	}
	if o.Reason == v1.ReasonVerifying {
		c.Set(v1.ConditionConfigured, true, v1.ReasonSucceeded, "the services have been started")
	}

	switch {
	case node.Ready(p.Node):
		c.Set(v1.ConditionNodeReady, true, v1.ReasonSucceeded, node.ReadyCondition(p.Node).Message)
	case p.Node != nil:
		c.Set(v1.ConditionNodeReady, false, v1.ReasonNodeNotReady, p.NodeTrouble())
	default:
		c.Set(v1.ConditionNodeReady, false, v1.ReasonNodeNotRegistered, "the host has no Node")
	}

	changing := rec.Disruption.Committed() && !rec.Disruption.Has(record.Maintaining) || rec.Unverified != nil
	switch {
	case o.Verdict == outcome.Ready && o.Reason != v1.ReasonSucceeded, o.Reason == v1.ReasonRolledBack, o.Reason == v1.ReasonPatchFailed:
		c.Set(v1.ConditionUpToDate, false, o.Reason, o.Message)
	case p.UpToDate() && !p.PatchPending() && p.Planned == p.Spec && !changing && o.Reason != v1.ReasonPullingImages && p.Status.Plan == nil && !p.Deleting():
		c.Set(v1.ConditionUpToDate, true, v1.ReasonSucceeded, "the machine runs what the spec asks for")
	default:
		c.Set(v1.ConditionUpToDate, false, v1.ReasonChangesPending, "the machine is not known to run what the spec asks for")
	}
}

// staged reports whether the machine has the files of what the spec asks for.
func staged(p *pass.Pass) bool {
	switch {
	case p.Desired == nil || p.Planned != p.Spec:
		return false
	case p.Work != nil && p.Desired.Is(p.Goal.Revision):
		return !p.Work.Stage && !p.Work.StagePatch
	case p.PatchPending() && !p.Record.Disruption.Has(record.Patching):
		return false
	}
	report := p.Report()
	return slices.Contains(p.Record.Revisions(), p.Desired.Revision) || report != nil && p.Desired.Is(report.State.StagedRevision) ||
		p.Record.Failed != nil && disruption.Barred(p.Record.Failed, p.Desired, &p.Spec.Node)
}

// outlineHost says what the host has and should have. Both change only in
// passes that write status anyway.
func outlineHost(p *pass.Pass) {
	outline := &p.Status.Outline
	if report := p.Report(); report != nil {
		outline.Installed = plan.Encode(plan.HoldingsOf(report))
	}
	if outline.Desired = ""; p.Desired != nil && p.Planned == p.Spec {
		goal := &plan.Goal{Revision: p.Desired.Revision, PoolRevision: p.PoolRevision.ID}
		if !p.UpToDate() {
			goal.Outline = plan.Outline(p.Desired)
		}
		outline.Desired = plan.Encode(goal)
	}
}
