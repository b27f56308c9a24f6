package driver

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/machine"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
)

// maxActivations is how many of them in one disruption each earn a new deadline.
// Services that wait for the Node take a second and a third.
const maxActivations = 5

// acting has each kind act in turn.
func acting(r *run, d *record.Disruption) progress {
	if r.Rejected != "" {
		disruption.Blame(d, d.Acting)
		return progress{event: disruption.Failed, cause: r.Rejected}
	}
	m := &steps{run: r, d: d}
	for i, kind := range disruption.Kinds(d) {
		if i > slices.Index(d.Kinds, d.Acting) {
			if d.Acting = kind.Name; i > 0 {
				setDeadline(r, d, r.TimeToReady())
			}
		}
		if r.Report() != nil && r.Session.Call == nil && kind.Withdrawn != nil && kind.Withdrawn(r.host, d) {
			return progress{event: disruption.Withdrawn}
		}
		if o := kind.Act(r.host, d, m); o.Stops() {
			made := pending(r, d, o)
			if made.event == disruption.Failed {
				disruption.Blame(d, kind.Name)
			}
			return made
		}
	}
	return finish(m)
}

// undoing has each kind that can be undone do that, the last first.
func undoing(r *run, d *record.Disruption) progress {
	m := &steps{run: r, d: d}
	for _, kind := range disruption.Undoing(d) {
		if o := kind.Undo(r.host, d, m); o.Stops() {
			return pending(r, d, o)
		}
	}
	return finish(m)
}

// finish makes the one reboot that an undo may need, and starts whatever that, or anything else, has left stopped.
func finish(m *steps) progress {
	if !m.prepared.Stops() {
		if o := outcome.Run(m.rebootIfDue, m.Activate); o.Stops() {
			return pending(m.run, m.d, o)
		}
	}
	return progress{event: disruption.Done}
}

// pending decides whether to go on waiting for a kind.
func pending(r *run, d *record.Disruption, o outcome.Outcome) progress {
	if r.Session.Call.Disruptive() || o.Verdict == outcome.Again || apiIsAway(o.Err) {
		return waitFor(o)
	}
	unreachable := r.Report() == nil || o.Condition == v1.ConditionReachable || o.Phase == v1.PhasePending
	switch overdue := r.Past(d.Deadline); {
	case o.Verdict == outcome.Stalled && !unreachable:
		return progress{event: disruption.Failed, cause: o.Message}
	case !overdue:
	case o.Condition == v1.ConditionDrained && !d.Reversing():
		// Someone let pods back on, which is no fault of the change.
		return progress{event: disruption.Withdrawn, cause: o.Message}
	case !o.IsProblem() && o.Err == nil:
		// A call is running, and has a deadline of its own.
	case unreachable:
		return progress{event: disruption.Silent, cause: o.Message}
	default:
		return progress{event: disruption.Failed, cause: o.Message}
	}
	return waitFor(o)
}

// observe copies from the machine's report what the checks will need.
func observe(r *run, d *record.Disruption) {
	if r.Activated && d.Activations < maxActivations && r.Record.Disruption == d {
		d.Activations++
		setDeadline(r, d, r.TimeToReady())
	}
	r.Activated = false
	report := r.Report()
	if report == nil {
		return
	}
	// A patching tool reboots unasked, which only the machine's uptime shows.
	bootedAt := report.Facts.BootedAt.Add(-r.Session.Seen.ClockSkew)
	byTool := d.Has(record.Maintaining) && bootedAt.After(d.Before.At) && report.Facts.BootID != d.Before.BootID
	byWinhost := d.RebootFrom != "" && d.RebootFrom != report.Facts.BootID
	d.Rebooted = d.Rebooted || byTool || byWinhost
	d.KubeletDownAt, d.LastHeartbeat = report.State.KubeletDownAt, report.State.LastHeartbeat
	if d.Rebooted && !d.KubeletDownAt.After(report.Facts.BootedAt) {
		// The boot ID is proof enough, and needs no clock.
		d.KubeletDownAt, d.LastHeartbeat = time.Time{}, time.Time{}
	}
}

// steps is the machine as a kind sees it. Each step waits until the host is
// prepared, and until the node is drained if pods could notice.
type steps struct {
	*run
	d *record.Disruption
}

func (s *steps) Configure() outcome.Outcome {
	return s.do(s.Work != nil && s.Work.Machine.Needs != protocol.NeedsNothing, machine.Configure)
}

func (s *steps) Patch() outcome.Outcome { return s.do(true, machine.Patch) }

func (s *steps) Unpatch() outcome.Outcome { return s.do(true, machine.Unpatch) }

// rebootIfDue is for the kinds whose own steps can come to need one.
func (s *steps) rebootIfDue() outcome.Outcome {
	if !s.d.Has(record.Configuring) && !s.d.Has(record.Patching) {
		return outcome.Next
	}
	return s.Reboot()
}

func (s *steps) Reboot() outcome.Outcome {
	return s.do(s.Work != nil && s.Work.Reboot, machine.Reboot)
}

func (s *steps) Activate() outcome.Outcome {
	needed := s.Work != nil && s.Work.Activate
	if !s.prepared.Stops() && needed && s.Session.Call == nil && s.d.Activations >= maxActivations && s.Past(s.d.Deadline) {
		return outcome.AtActivating.Troubled(v1.ReasonServiceFailed, "the services do not stay running: %s", plan.DescribeDrift(s.Report().Drift)).
			About(v1.Details{Service: cmp.Or(slices.Concat(s.Report().Drift.Missing, s.Report().Drift.Stopped)...)})
	}
	return s.do(needed && (s.Work.Changes.Interrupts || s.Adopting()), machine.Activate)
}

func (s *steps) RestorePrevious() outcome.Outcome {
	return s.do(s.Report() != nil && s.Report().State.Current != nil, machine.RestorePrevious)
}

func (s *steps) Remove() outcome.Outcome {
	if needsMachine(s.run, s.d) {
		return s.do(true, machine.Remove)
	}
	s.Record.Deconfigured = true
	return outcome.Restart
}

func (s *steps) Lend(until time.Time, lent outcome.Outcome) outcome.Outcome {
	s.Session.Forget()
	s.WakeWaiting = s.WakeWaiting || !s.d.Lent()
	s.d.LentUntil, s.d.Deadline = until, until
	if o := s.drain(); o.Stops() {
		return o
	}
	s.Record.QueuedMaintenance = time.Time{}
	s.DueAt(until)
	return lent
}

func (s *steps) TakeBack() outcome.Outcome {
	s.Session.Forget()
	s.d.LentUntil, s.Session.LastFailure = time.Time{}, nil
	setDeadline(s.run, s.d, s.TimeToReady())
	return outcome.Restart
}

func (s *steps) EditNode(edit func(*corev1.Node)) outcome.Outcome {
	if !s.d.Reversing() {
		if o := s.drain(); o.Stops() {
			return o
		}
	}
	if o := s.Save(); o.Stops() {
		return o
	}
	return s.PatchNode(edit)
}

func (s *steps) do(interrupts bool, step pass.Step) outcome.Outcome {
	if s.prepared.Stops() {
		return s.prepared
	}
	if interrupts {
		if o := s.drain(); o.Stops() {
			return o
		}
	}
	return step(s.Pass)
}

// drain is for a node that has been uncordoned meanwhile, or whose change needed no drain until now.
func (s *steps) drain() outcome.Outcome {
	d := s.d
	d.Drain = cmp.Or(d.Drain, &record.Drain{})
	if s.Session.Call == nil {
		if o := pass.ConfirmNode(s.Pass); o.Stops() {
			return o
		}
	}
	if o := cordon(s.run, d); o.Stops() {
		return o
	}
	left, err := evict(s.run, d)
	if left == "" && err == nil {
		return outcome.Next
	}
	// A rollback only restarts services, and gives the pods of a working node no more than a fair chance.
	if d.Reversing() && (!node.Ready(s.Node) || s.Past(d.Deadline.Add(-s.TimeToReady()/2))) {
		d.Drain.Done = true
		return outcome.Next
	}
	if err != nil {
		return outcome.OrFail(err)
	}
	return drainStatus(s.run, left)
}
