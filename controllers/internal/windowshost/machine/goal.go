package machine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
)

// registerTimeout is how long a kubelet may run with no Node before it is restarted.
const registerTimeout = 5 * time.Minute

// ChooseGoal decides what the host is headed for, and what that takes. It leaves
// no goal only in a change whose generation is neither on the machine nor in the spec.
func ChooseGoal(p *pass.Pass) outcome.Outcome {
	d, report := p.Record.Disruption, p.Report()
	if d.Committed() {
		p.Goal = pinnedGoal(p, d)
	} else if o := chooseFreely(p); o.Stops() {
		return o
	}
	if p.Goal == nil {
		return outcome.Next
	}
	p.Goal, p.Waits = bind(p, p.Goal)
	work := workFor(p, p.Goal)
	work.Stage = work.Stage || len(joiningSettings(p)) > 0
	if p.Spec.Node.RenameMachine {
		work.AddRename(report, p.Goal.NodeName)
	}
	mayReboot := !d.Committed() || d.Has(record.Rebooting) && d.Stage == record.Acting
	if mayReboot && !p.Repairing {
		work.AddReboots(report, p.Spec.RebootToken, p.Rollout.ApplyPendingReboots)
	}
	// An adoption can be undone to the old installer's services, and no further.
	if !p.Repairing && !p.Adopting() {
		if !d.Committed() || d.Has(record.Configuring) {
			work.AddMachine(report, p.Goal)
		} else if mayReboot {
			// An earlier change applied them, and ended before its reboot.
			work.AddMachineReboot(report)
		}
		addPatch(p, &work)
	}
	p.Work, p.Session.RebootRequired = &work, work.Reboot || plan.UpdateWaits(report)
	return outcome.Next
}

// pinnedGoal is what a disruption got its slot for, or what it goes back to.
func pinnedGoal(p *pass.Pass, d *record.Disruption) *protocol.Generation {
	state := &p.Report().State
	find := func(revision string) *protocol.Generation {
		for _, g := range []*protocol.Generation{p.Desired, state.Current, state.Pending, state.Previous} {
			if g.Is(revision) {
				return g
			}
		}
		return nil
	}
	if d.Reversing() {
		if p.Adopting() {
			return nil
		}
		return cmp.Or(find(d.From), state.Current)
	}
	if find(d.To) == nil && p.Desired != nil && plan.Essence(p.Desired) == d.Essence {
		// An edit that changes nothing essential came before the switch.
		d.To = p.Desired.Revision
	}
	return cmp.Or(find(d.To), state.Current)
}

// chooseFreely takes the spec's generation, unless the installed one comes first.
func chooseFreely(p *pass.Pass) outcome.Outcome {
	rec, current := p.Record, p.Report().State.Current
	if rec.Failed != nil && p.Desired != nil {
		desired, _ := bind(p, p.Desired)
		if !disruption.Barred(rec.Failed, desired, &p.Spec.Node) || current == nil && !p.Adopting() {
			rec.Failed = nil
		} else if desired.Is(rec.Failed.Revision) {
			// Earlier releases did not note it.
			rec.Failed.Essence = plan.Essence(desired)
		}
	}
	if current != nil && needsRepairFirst(p, current) {
		p.Goal, p.Repairing = current, true
		return outcome.Next
	}
	switch {
	case p.NoRelease.Stops():
		return p.NoRelease
	case current == nil && p.NoJoin.Stops():
		return p.NoJoin
	case rec.Failed != nil && len(rec.Failed.Taints) == 0, rec.Unverified.Is(record.CauseFound):
		p.Goal = current
	case p.ClusterStale.Stops() && !current.Is(p.Desired.Revision):
		return p.ClusterStale
	default:
		p.Goal = p.Desired
	}
	return preflight(p, rec.Node)
}

// needsRepairFirst is true of what has stopped, whatever holds up the next
// change, and of any damage to a node that is down.
func needsRepairFirst(p *pass.Pass, current *protocol.Generation) bool {
	rec := p.Record
	// Between two tries of a repair that fails, a new revision has its chance.
	failed := rec.Unverified.Is(record.CauseFailed) && rec.Unverified.Change.Has(record.Repairing)
	yields := failed && (rec.Disruption.Has(record.Upgrading) || p.SitsOut())
	if yields || p.Session.RepairFailed || rec.Reboot != nil && rec.Unverified == nil {
		return false
	}
	if !rec.Node.Joined && p.Node == nil && rec.Failed == nil && p.Desired != nil && plan.SameEssence(current, p.Desired) {
		// An earlier host left it with that one's taints, which it must not register with.
		return false
	}
	work := workFor(p, current)
	if node.Ready(p.Node) {
		return work.Activate && !work.NeedsDrain && !work.Stage
	}
	if len(work.Artifacts) > 0 {
		_, o := downloadsFor(p, current, work.Artifacts)
		return !o.Stops()
	}
	return work.Activate && !work.Reboot
}

func workFor(p *pass.Pass, goal *protocol.Generation) plan.Work {
	report, claim := p.Report(), p.Record.Node
	// A kubelet registers once, when it starts.
	register := p.Node == nil && (claim.UID != "" || !claim.Started || report.Now.Sub(report.State.KubeletDownAt) > registerTimeout)
	goal, _ = bind(p, goal)
	return plan.Compare(report, goal, register, p.Now)
}

// bind gives g's held services their values from the Node. Those that run in g
// keep theirs, so a repair or a rollback changes none.
func bind(p *pass.Pass, g *protocol.Generation) (*protocol.Generation, []plan.Wait) {
	return plan.Bind(g, p.Node, p.Report().State.Current)
}

// preflight bars a new generation. It does not bar keeping the old one running.
func preflight(p *pass.Pass, claim *record.Node) outcome.Outcome {
	report := p.Report()
	if keeps := p.Goal != nil && p.Goal == report.State.Current; !keeps && !report.State.Current.Is(p.Desired.Revision) {
		if findings := plan.Preflight(p.Session.Seen, p.Input(claim), p.Spec.IgnorePreflightChecks); len(findings) > 0 {
			return barred(findings...)
		}
	}
	if len(report.Unsafe) > 0 {
		// The node goes on serving, and someone has to know.
		if p.Conditions().Find(v1.ConditionPreflightPassed).Reason != string(v1.ReasonUnsafePermissions) {
			p.Warn(v1.ReasonUnsafePermissions, report.Unsafe[0])
		}
		p.Conditions().Set(v1.ConditionPreflightPassed, false, v1.ReasonUnsafePermissions, report.Unsafe[0])
		return outcome.Next
	}
	p.Conditions().Set(v1.ConditionPreflightPassed, true, v1.ReasonSucceeded,
		strings.Join(append([]string{"the machine is fit to be a node"}, plan.Remarks(report)...), "; "))
	return outcome.Next
}

// ProtectRunning holds back a change that would stop a service and then have no
// value to start it with.
func ProtectRunning(p *pass.Pass) outcome.Outcome {
	runs := func(w plan.Wait) bool {
		return p.Report().State.Current.Service(w.Service) != nil || p.Report().Former.Has(w.Service)
	}
	if p.Record.Disruption.Committed() || !slices.ContainsFunc(p.Waits, runs) {
		return outcome.Next
	}
	return outcome.AtWaiting.Troubled(v1.ReasonWaitingForNodeValue, "the node is left as it is, since in release %s %s", p.Goal.Version, plan.DescribeWaits(p.Waits)).
		About(plan.WaitDetails(p.Waits))
}
