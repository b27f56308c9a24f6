package model

import (
	"time"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

// The checks of how a change ends.

// rollbackSlack is how late a rollback may come. It is well short of a second readyTimeout.
const rollbackSlack = 45 * time.Second

// trial is a change that has reached a machine, and is not known to be over.
type trial struct {
	// start is that of the disruption, and actedAt the time of the last call that restarted anything.
	start, actedAt time.Time
	// from is the revision to go back to, if this is a switch.
	from     string
	rebooted bool
	// patch is the patch set that it installs, if any.
	patch string
	// process is the kubelet whose report proves nothing.
	process int

	needsReady, needsDaemon, needsProbe bool
	// Each of these stays true once it has been, since the operator may have seen it then.
	reported, ready, daemonReady, probed bool

	undone bool
	// released means that winhost has let go of the node, and unjudged that it has just done so.
	released, unjudged bool
}

// beginTrial goes on with a trial that is under way, so that a switch and a reboot can share one.
func (m *machine) beginTrial(from string) {
	w, t := m.world, m.trial
	if !m.underWay() || t.undone {
		start := m.start()
		t = &trial{start: start, needsReady: !since(start, m.downAt)}
		t.needsDaemon = t.needsReady && !since(start, m.daemonDownAt)
		t.needsProbe = t.needsReady && w.wanted.probe != ""
	}
	if m.trial = t; from != "" {
		t.from = from
	}
	m.restartTrial()
}

// continueTrial is for one of several acts, which may be those of an undo.
func (m *machine) continueTrial() {
	if m.underWay() {
		m.restartTrial()
	} else {
		m.beginTrial("")
	}
}

func (m *machine) restartTrial() {
	t := m.trial
	t.actedAt, t.process = time.Now(), m.process
	t.reported, t.ready, t.daemonReady, t.probed = false, false, false, false
}

// noteUndo is told when the operator or the agent takes a switch back.
func (w *world) noteUndo(m *machine) {
	if m.switched.undone = true; m.trial != nil {
		m.trial.undone, m.trial.needsDaemon, m.trial.needsProbe = true, false, false
		m.restartTrial()
	}
}

func (m *machine) observeTrial() {
	w, t := m.world, m.trial
	if t == nil {
		return
	}
	if since(t.start, latest(m.forgottenAt, m.meddledAt)) {
		// Only the record said what was Ready before.
		t.needsDaemon = false
	}
	if since(t.start.Add(time.Nanosecond), w.probeEditedAt) || since(t.start, latest(m.forgottenAt, m.silentAt, m.refusesUntil)) {
		t.needsProbe = false
	}
	if t.reported = m.reported > t.process; !t.reported {
		return
	}
	t.ready = t.ready || m.ready()
	t.daemonReady = t.daemonReady || podReady(m.daemon())
	if t.needsProbe && !t.probed {
		for _, pod := range w.probes() {
			t.probed = t.probed || pod.Spec.NodeName == m.name && podReady(pod) && since(t.actedAt.Truncate(time.Second), pod.CreationTimestamp.Time)
		}
	}
}

// lacks names the first part of the bar that has not been met.
func (t *trial) lacks() string {
	switch {
	case !t.reported:
		return "a report from the new kubelet"
	case t.needsReady && !t.ready:
		return "a Ready Node"
	case t.needsDaemon && !t.daemonReady:
		return "its DaemonSet pod"
	case t.needsProbe && !t.probed:
		return "the probe"
	}
	return ""
}

func (t *trial) passed() bool { return t.lacks() == "" }

// owesVerification is false where the operator has been told to let go, or cannot know of the change.
func (m *machine) owesVerification() bool {
	t := m.trial
	unknowable := since(t.start, m.forgottenAt) && (t.from == "" || t.undone)
	return m.object() != nil && !m.deleting() && !since(t.start, m.appliedAt) && !unknowable && t.needsReady
}

// mayFailLate is true of a node that was down for its change, until it is back and can pass its checks.
func (m *machine) mayFailLate() bool {
	t := m.trial
	return t != nil && !t.needsReady && !t.undone && (!t.ready || m.world.wanted.probe == badProbe || !m.podsStart())
}

// judgeTrial runs once the operator has come to rest.
func (w *world) judgeTrial(m *machine) {
	t := m.trial
	if t == nil {
		return
	}
	if t.unjudged && !t.passed() && m.owesVerification() && m.takesPodsWhenReady() {
		w.breaks(oneBar, "%s was put back in service without %s", m.name, t.lacks())
	}
	t.unjudged = false
	// A host that went silent may still be finished or undone when it answers.
	if t.released && t.passed() && !m.mayFailLate() && m.state.Unverified == "" && !since(t.start, latest(m.silentAt, m.refusesUntil, m.forgottenAt, m.asideAt)) {
		m.trial = nil
		return
	}
	if t.from == "" || t.undone || t.passed() || !t.needsReady || m.object() == nil || m.deleting() || m.renaming() || m.lent || !w.present() {
		return
	}
	// Whatever kept the operator from watching may start its wait afresh. A missing Secret may not.
	watchedFrom := latest(t.actedAt, w.startedAt, w.outageAt, m.refusesUntil, m.meddledAt, m.appliedAt, w.probeEditedAt)
	if !m.damaged() {
		watchedFrom = latest(watchedFrom, m.forgottenAt)
	}
	due := watchedFrom.Add(readyTimeout)
	if t.rebooted {
		due = due.Add(rebootTimeout)
	}
	if w.reached(latest(due, w.secretBackAt).Add(rollbackSlack)) {
		p := deadlineMeasuresHost
		if since(t.start, latest(m.forgottenAt, m.meddledAt)) {
			p = statusFromWorld
		}
		w.breaks(p, "%s lacks %s %s after its switch, and has not been rolled back", m.name, t.lacks(), time.Since(t.actedAt).Round(time.Second))
	}
}

func (m *machine) takesPodsWhenReady() bool {
	n := m.node()
	return n != nil && !n.Spec.Unschedulable && !hasTaint(n, unverified)
}

// judgeFailure is for a change that the operator has given up on.
func (w *world) judgeFailure(m *machine, what string) {
	t := m.trial
	trouble := latest(m.refusesUntil, m.noNetworkUntil, m.cutOffUntil, m.silentAt, m.meddledAt, m.asideAt, m.forgottenAt, m.editedAt, w.secretBackAt)
	edited := since(t.start.Add(time.Nanosecond), w.editedAt)
	doomed := brokenPatch(t.patch) || !m.podsStart() || broken(m.state.Current.OrEmpty().Version) || w.wanted.probe == badProbe || m.daemonReadyAt.Sub(t.actedAt) > readyTimeout
	if t.needsReady && !t.undone && !doomed && !edited && !since(t.start.Add(time.Nanosecond), trouble) {
		w.breaks(deadlineMeasuresHost, "a good change to %s was %s, and the machine did nothing wrong", m.name, what)
	}
}

// noteVerdict is told of each new reason on a host's Ready condition.
func (w *world) noteVerdict(m *machine, reason v1.Reason) {
	t := m.trial
	switch reason {
	case v1.ReasonRolledBack:
		if a := &m.switched; a.undone && !a.forgiven && a.change == w.wanted.revision() {
			w.failed[m] = true
		}
	case v1.ReasonPatchFailed:
		if a := &m.patched; a.undone && !a.forgiven && a.change == "patch set "+w.wanted.patch {
			w.failedPatches[m] = true
		}
	case v1.ReasonUnverified:
		if t != nil && t.patch == breaksPatch && t.patch == w.wanted.patch && !m.patched.forgiven && !since(t.start, m.forgottenAt) {
			w.failedPatches[m] = true
		}
		if t != nil && t.rebooted && t.from == "" && since(t.start, m.rebooted.at) && !m.rebooted.forgiven && !since(t.start, m.forgottenAt) {
			w.failedReboots[m], m.rebooted.undone = true, true
		}
	}
	if t == nil || acting.reached(m) {
		return
	}
	switch reason {
	case v1.ReasonUnverified, v1.ReasonHostLost, v1.ReasonRebootTimedOut:
		w.judgeFailure(m, "reported as "+string(reason))
		t.released = true
	case v1.ReasonSucceeded:
		if !t.passed() && !t.undone && m.owesVerification() {
			w.breaks(oneBar, "%s says Succeeded without %s", m.host, t.lacks())
		}
		fallthrough
	case v1.ReasonRolledBack, v1.ReasonPatchFailed, v1.ReasonPaused, v1.ReasonOutsideWindow, v1.ReasonRolloutHalted, v1.ReasonWaitingForCanary, v1.ReasonWaitingForSlot:
		if t.released = t.released || m.markedAt.IsZero(); t.released && (reason != v1.ReasonWaitingForSlot || !t.ready || !m.mayFailLate()) {
			w.judgeTrial(m)
			m.trial, m.expedited = nil, m.expedited && (m.wantsReboot() || m.lacksPatch() || revisionOf(m.state.Current) != w.wanted.revision())
		}
	}
}

// keepEvidence returns what makes the next trial content with the kubelet that the present one is.
func (m *machine) keepEvidence() func() {
	process := m.process - 1
	if m.underWay() {
		process = m.trial.process
	}
	return func() {
		m.switched.process = process
		if m.trial != nil {
			m.trial.process = process
		}
	}
}
