package model

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

// expectCount is a step that fails unless so many machines are as described.
func expectCount(n int, text string, so func(*machine) bool) step {
	return newStep(func(w *world) {
		if got := w.count(so); got != n {
			w.breaks(outcome, "%d hosts "+text+", not %d", got, n)
		}
	}, "expect that %d hosts %s", n, text)
}

// expectWithin waits for so many machines to be as described.
func expectWithin(d time.Duration, n int, text string, so func(*machine) bool) step {
	check := expectCount(n, text, so)
	return newStep(func(w *world) {
		w.runUntil(d, func() bool { return w.count(so) == n })
		check.do(w)
	}, "%s, within %s", check.text, d)
}

func (w *world) count(so func(*machine) bool) (n int) {
	for _, m := range w.machines {
		if so(m) {
			n++
		}
	}
	return n
}

func runs(release string) func(*machine) bool {
	return func(m *machine) bool { return m.state.Current.OrEmpty().Version == release }
}

func says(reason v1.Reason) func(*machine) bool {
	return func(m *machine) bool { return reasonOf(m.object()) == reason }
}

func expectOn(n int, release string) step { return expectCount(n, "run "+release, runs(release)) }

func expectUpgraded(n int) step {
	return expectWithin(20*time.Minute, n, "serve on "+good, func(m *machine) bool { return runs(good)(m) && says(v1.ReasonSucceeded)(m) })
}

func expectCordoned(n int) step {
	return expectCount(n, "are cordoned", func(m *machine) bool { return m.node() != nil && m.node().Spec.Unschedulable })
}

func expectRolledBack(d time.Duration) step {
	return expectWithin(d, 0, "still run "+neverReady, runs(neverReady))
}

func hasNode(m *machine) bool  { return m.node() != nil }
func hasHost(m *machine) bool  { return m.object() != nil }
func rebooted(m *machine) bool { return m.boot > 0 }

// halted has one of three hosts fail a release, and then takes a step that must not lift the halt.
func halted(then step) sequence {
	return sequence{setup{hosts: 3, spare: 1}, []step{
		setVersion(neverReady), until(stalled), wait(time.Second), then, wait(time.Minute), expectOn(0, neverReady),
	}}
}

// expeditedEarly expedites a host that cannot ask for a slot yet, in a pool whose window is closed.
func expeditedEarly(hold step, then ...step) sequence {
	return sequence{two, append([]step{setWindow(8 * time.Hour), hold, setVersion(good), wait(time.Second), expedite(1), wait(time.Second)}, then...)}
}

var two, three = setup{hosts: 2}, setup{hosts: 3}

// fixedSequences are ways in which a rollout has gone wrong.
var fixedSequences = []struct {
	name string
	sequence
}{
	{"a spell of NotReady lets no release past the window and the canary", sequence{setup{hosts: 6}, []step{
		setWindow(8 * time.Hour), setCanaries(1, time.Minute), setVersion(neverReady), wait(time.Minute),
		loseNetwork(every, 15*time.Second), wait(5 * time.Minute), expectOn(6, installed),
	}}},
	{"hosts that never joined do not widen a percentage", sequence{setup{hosts: 4, spare: 12}, []step{
		setBudget("25%"), applyUnreachable(), setVersion(good), until(draining), wait(2 * time.Second), expectCordoned(1),
	}}},
	{"a NoExecute taint waits for a paused pool", sequence{three, []step{
		runPod(every, protectedPod), setPaused(true), setTaint(corev1.TaintEffectNoExecute), wait(time.Minute),
		expectCount(0, "have the taint", func(m *machine) bool { return hasTaint(m.node(), noExecute) }),
	}}},
	{"a leader that thaws does nothing", sequence{three, []step{
		setVersion(good), until(draining), freezeLeader(40 * time.Second), expectUpgraded(3), wait(time.Minute), expectCordoned(0),
	}}},
	{"a reboot that fails its probe stops the pool", sequence{three, []step{
		setProbe(badProbe), reboot(every), wait(12 * time.Minute), expectCount(1, "have rebooted", rebooted),
		expectCount(1, "are Stalled and tainted", func(m *machine) bool { return stalled.reached(m) && hasTaint(m.node(), unverified) }),
	}}},
	{"a halt outlasts a new taint", halted(setTaint(corev1.TaintEffectPreferNoSchedule))},
	{"a halt outlasts the failed host", halted(deleteHost(busy, v1.DeletionPolicyOrphan))},
	{"a host that joins a halted pool gets the last good release", halted(apply(4))},
	{"a maintenance waits for the upgrade under way", sequence{two, []step{
		setVersion(neverReady), until(verifying), borrow(busy, time.Hour),
		expectCount(0, "are InMaintenance at once", func(m *machine) bool { return isTrue(m.object(), v1.ConditionInMaintenance) }),
		expectWithin(10*time.Minute, 1, "are InMaintenance", func(m *machine) bool { return isTrue(m.object(), v1.ConditionInMaintenance) }),
		wait(5 * time.Minute),
	}}},
	{"an outage fails no switch", sequence{two, []step{
		setProbe(goodProbe), setVersion(good), until(verifying), outage(2 * readyTimeout), expectUpgraded(2),
	}}},
	{"an outage fails no switch under an operator that outlives it", sequence{setup{hosts: 2, noLease: true}, []step{
		setProbe(goodProbe), setVersion(good), until(verifying), outage(2 * readyTimeout), expectUpgraded(2),
	}}},
	{"a switch is rolled back though its host was orphaned and applied again", sequence{three, []step{
		setVersion(neverReady), until(verifying), deleteHost(1, v1.DeletionPolicyOrphan), expectWithin(5*time.Minute, 2, "exist", hasHost),
		apply(1), expectWithin(2*readyTimeout, 0, "that were orphaned still run "+neverReady, func(m *machine) bool { return m.host == "win-1" && runs(neverReady)(m) }),
	}}},
	{"a switch is rolled back though its record is damaged", sequence{three, []step{
		setVersion(neverReady), until(verifying), damageRecord(busy), restart(0), expectRolledBack(2 * readyTimeout),
	}}},
	{"a rollback does not wait again for a Secret that was missing at its deadline", sequence{two, []step{
		setVersion(neverReady), until(verifying), wait(readyTimeout - time.Second), loseSecret(3 * time.Second), expectRolledBack(rollbackSlack),
	}}},
	{"force leaves a pod its grace period", sequence{two, []step{
		runPod(1, slowPod), setForce(true), setVersion(good), expectUpgraded(2),
	}}},
	{"force leaves a protected pod its grace period", sequence{two, []step{
		runPod(1, protectedPod), setForce(true), setVersion(good), expectUpgraded(2),
	}}},
	{"force gets past a pod that stays Terminating", sequence{two, []step{
		runPod(1, stuckPod), setForce(true), setVersion(good), expectUpgraded(2),
	}}},
	{"a node that a person cordoned counts against the budget", sequence{two, []step{
		cordon(1), reboot(2), wait(2 * time.Minute), expectCount(0, "have rebooted", rebooted),
	}}},
	{"a removal waits for volumes", sequence{two, []step{
		runPod(1, volumePod), deleteHost(1, v1.DeletionPolicyDeconfigure), wait(detachTime), expectCount(2, "have a Node", hasNode),
		expectWithin(time.Minute, 1, "have a Node in the end", hasNode),
	}}},
	{"forgetting every host meets the guard", sequence{setup{hosts: 4}, []step{
		deleteHost(every, v1.DeletionPolicyForget), wait(5 * time.Minute), expectCount(4-maxRemovals, "have a Node", hasNode),
	}}},
	{"a cordon that is lifted in a maintenance is put back", sequence{two, []step{
		borrow(1, time.Hour), wait(time.Minute), uncordon(1), wait(time.Minute), expectCordoned(1),
	}}},
	{"a deleted record is written again", sequence{two, []step{
		deleteRecord(1), expectWithin(time.Minute, 2, "have a record", func(m *machine) bool { return m.record() != nil }),
	}}},
	{"a reboot waits for the DaemonSet pods", sequence{two, []step{
		delayDaemon(every, 40*time.Second), reboot(every), expectWithin(10*time.Minute, 2, "have rebooted", rebooted),
	}}},
	{"a renewed client CA and a new operator drain nothing", sequence{two, []step{
		renewClientCA(), restart(0), wait(time.Minute), expectCount(2, "have their first kubelet", func(m *machine) bool { return m.process == 1 }),
	}}},
	{"a patch set, a release and a value share one reboot", sequence{three, []step{
		setPaused(true), setCanaries(1, time.Minute), setPatchSet(goodPatch), setVersion(good), setValue("01"), wait(time.Minute), setPaused(false),
		expectWithin(time.Hour, 3, "are done", says(v1.ReasonSucceeded)), expectCount(3, "have booted once", func(m *machine) bool { return m.boot == 1 }),
	}}},
	{"a value gets its reboot though the record is lost before that", sequence{two, []step{
		loseReply(1), setValue("01"), until(verifying), freezeLeader(2 * time.Minute), deleteRecord(busy),
		expectWithin(time.Hour, 2, "have booted once", func(m *machine) bool { return m.boot == 1 }),
	}}},
	{"a patch that Windows undoes stops at one host, even when that goes", sequence{setup{hosts: 3, spare: 1}, []step{
		setPatchSet(revertsPatch), wait(10 * time.Minute), deleteHost(busy, v1.DeletionPolicyOrphan), apply(4), setVersion(good), wait(20 * time.Minute),
		expectCount(1, "have rebooted", rebooted),
	}}},
	{"a patch that breaks pods stops at one host, in a pool with no probe", sequence{three, []step{
		setBudget("2"), setCanaries(1, 0), setPatchSet(breaksPatch), wait(30 * time.Minute), expectCount(1, "have rebooted", rebooted),
	}}},
	{"a repair does not spare a node the probe that its patch owes", sequence{two, []step{
		tamper(every), setPatchSet(revertsPatch), wait(10 * time.Minute), expectCount(1, "say PatchFailed", says(v1.ReasonPatchFailed)),
	}}},
	{"a pod must start on a patched host that is lost, in a pool with no probe", sequence{two, []step{
		setPatchSet(breaksPatch), until(verifying), loseSecret(20 * time.Minute), until(stalled), wait(time.Minute),
		expectCount(1, "are tainted", func(m *machine) bool { return hasTaint(m.node(), unverified) }),
	}}},
	{"a patch is verified though its record is lost", sequence{three, []step{
		setPatchSet(breaksPatch), until(acting), deleteRecord(busy), restart(0), wait(30 * time.Minute), expectCount(1, "have rebooted", rebooted),
	}}},
	{"a drain that times out leaves an unfinished patch to ask again", sequence{two, []step{
		setPatchSet(revertsPatch), until(verifying), loseSecret(5 * time.Minute), wait(5 * time.Minute), runPod(1, slowPod),
		expectWithin(time.Minute, 1, "are being drained", says(v1.ReasonDraining)),
		expectWithin(3*time.Minute, 1, "say DrainTimedOut, and are uncordoned", func(m *machine) bool { return says(v1.ReasonDrainTimedOut)(m) && m.markedAt.IsZero() }),
	}}},
	{"a reboot has the probe though the release that shared it is taken back", sequence{two, []step{
		setProbe(goodProbe), reboot(1), setVersion(good), until(verifying), setMaxPods("100"),
	}}},
	{"a canary keeps its place while the rest of its revision is written in place", sequence{three, []step{
		setCanaries(2, 0), setApproval(true), setTaint(corev1.TaintEffectNoExecute), setVersion(neverReady), setVersion(good), wait(10 * time.Minute), expectOn(2, good),
	}}},
	{"a canary that passes before a new operator has logged in keeps its place", sequence{three, []step{
		setCanaries(1, 0), setApproval(true), setVersion(good), until(verifying), restart(0), wait(5 * time.Minute), expectOn(1, good),
	}}},
	{"a host waits for the canary in a pool that has no good revision", sequence{setup{hosts: 3, spare: 1}, []step{
		setCanaries(1, 0), setApproval(true), setVersion(good), until(verifying), losePoolRecord(), wait(time.Minute), apply(4), wait(5 * time.Minute), expectOn(1, good),
	}}},
	{"a revision that has halted its pool is no longer one to join on", sequence{setup{hosts: 3, spare: 1}, []step{
		setCanaries(1, time.Minute), setVersion(good), expectUpgraded(1), expectWithin(5*time.Minute, 1, "are drained", says(v1.ReasonDraining)),
		setProbe(badProbe), until(stalled), setPaused(true), setVersion(alsoGood), wait(time.Minute), apply(4), wait(5 * time.Minute), expectOn(3, installed),
	}}},
	{"a suspended host still tells of its failed change", sequence{two, []step{
		setVersion(neverReady), until(undoing), setSuspend(busy, true),
		expectWithin(10*time.Minute, 1, "are suspended and name a failure", func(m *machine) bool {
			return says(v1.ReasonSuspended)(m) && strings.Contains(condition(m.object(), v1.ConditionReady).Message, "failed: the node was not Ready")
		}),
	}}},
	{"an expedite waits for its host's files", expeditedEarly(refuseSSH(1, time.Minute), expectUpgraded(1))},
	{"an expedite lapses with its release before the files are there", expeditedEarly(refuseSSH(1, time.Minute),
		setVersion(alsoGood), wait(10*time.Minute), expectOn(2, installed))},
	{"an expedite lapses with its release on a suspended host", expeditedEarly(setSuspend(1, true),
		setVersion(alsoGood), wait(time.Second), setSuspend(1, false), wait(10*time.Minute), expectOn(2, installed))},
	{"an expedite is not for a later patch set", expeditedEarly(refuseSSH(1, time.Minute),
		setPatchSet(goodPatch), wait(20*time.Minute), expectCount(0, "have rebooted", rebooted))},
	{"an expedite is not for a later reboot", expeditedEarly(refuseSSH(1, time.Minute),
		reboot(every), wait(20*time.Minute), expectCount(0, "have rebooted", rebooted))},
	{"history says why a switch that did not fail was rolled back", sequence{two, []step{
		setVersion(neverReady), until(verifying), setVersion(good), expectUpgraded(2),
		expectCount(1, "have a cause in their history", func(m *machine) bool { return strings.Contains(m.record().Data["record.json"], "withdrawn") }),
	}}},
	{"an approval is for one revision", sequence{three, []step{
		setCanaries(1, 0), setApproval(true), setVersion(good), expectWithin(10*time.Minute, 2, "wait for approval", says(v1.ReasonWaitingForApproval)),
		wait(time.Second), approve(), expectUpgraded(3), setPatchSet(goodPatch), wait(20 * time.Minute), expectCount(1, "have rebooted", rebooted),
	}}},
	{"a broken release never leaves staging, even with its host", sequence{setup{hosts: 3, spare: 1, staging: true}, []step{
		setVersion(neverReady), until(stalled), apply(4), wait(time.Minute), deleteHost(1, v1.DeletionPolicyOrphan), wait(10 * time.Minute), expectOn(0, neverReady),
	}}},
	{"a patch set waits for staging", sequence{setup{hosts: 3, staging: true}, []step{
		setPatchSet(breaksPatch), wait(30 * time.Minute), expectCount(1, "have rebooted", rebooted),
	}}},
	{"a rack has a budget of its own, across pools", sequence{setup{hosts: 4, staging: true}, []step{
		setBudget("100%"), setSpread(true), reboot(every), until(acting), expectCordoned(2),
	}}},
	{"a node is put back after a rollback, a pause and a restart", sequence{two, []step{
		setHooks(goodHooks), wait(longestDrain + time.Second), setVersion(neverReady), until(stalled), expectCount(0, "are out", (*machine).leftOut),
		runPod(every, protectedPod), setVersion(good), until(draining), restart(5 * time.Minute), setPaused(true), wait(10 * time.Minute),
		expectCount(0, "are still out", (*machine).leftOut),
	}}},
	{"a postReady hook that fails is a failure", sequence{three, []step{
		setHooks(failingSmoke), setVersion(good), wait(10 * time.Minute), expectOn(0, good), expectCount(2, "are halted", says(v1.ReasonRolloutHalted)),
	}}},
	{"a node that cannot be put back uses up the budget", sequence{three, []step{
		setHooks(failingSmoke), runPod(every, protectedPod), reboot(every), wait(30 * time.Minute), expectCount(1, "are out", (*machine).leftOut),
	}}},
	{"a node that cannot be put back is not taken out again", sequence{two, []step{
		setHooks(failingSmoke), runPod(every, protectedPod), reboot(1), until(stalled), wait(20 * time.Minute),
		expectCount(1, "have been Stalled throughout", func(m *machine) bool {
			return stalled.reached(m) && time.Since(condition(m.object(), v1.ConditionStalled).LastTransitionTime.Time) > 15*time.Minute
		}),
	}}},
	{"a good release reaches every host", sequence{three, []step{
		setCanaries(1, time.Minute), setProbe(goodProbe), setVersion(good), expectUpgraded(3),
	}}},
}

func TestFixedSequencesKeepEveryPromise(t *testing.T) {
	for _, fixed := range fixedSequences {
		t.Run(fixed.name, func(t *testing.T) {
			if r := fixed.play(t, checked, false); len(r.violations) > 0 {
				t.Errorf("\n%s\n\n%s", fixed.sequence, r.report())
			}
		})
	}
}
