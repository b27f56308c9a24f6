package model

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

const (
	// convergeTime lets each host of the largest fleet have a slow turn.
	convergeTime = time.Hour
	// remedyDelay is how long a person watches a status before doing as it says.
	remedyDelay = 20 * time.Second
	maxRemedies = 12
)

// converge ends every fault, and then does only what status asks of a person. It
// edits nothing that is right already, since each edit wakes the operator.
func (w *world) converge() {
	w.note("all faults end")
	w.endFaults()
	w.ask(func(want *wanted) {
		if want.paused, want.window = false, (time.Time{}); broken(want.release) {
			want.release = alsoGood
		}
		// A staging node that is past a patch set proves nothing of it, and status says so.
		overtaken := w.setup.staging && want.patch != "" && w.machines[0].patch != nil && w.machines[0].patch.Name == mendsPatch
		if brokenPatch(want.patch) || overtaken || w.any(func(m *machine) bool { return !m.podsStart() || m.patch != nil && m.patch.Name == breaksPatch }) {
			want.patch = mendsPatch
		}
		if want.hooks != noHooks {
			want.hooks = goodHooks
		}
		if want.probe == badProbe {
			want.probe = goodProbe
		}
	})
	done := func() bool { return w.present() && w.unconverged() == "" }
	for range maxRemedies {
		w.runUntil(convergeTime, func() bool { return done() || w.remedy() != nil })
		if w.remedy() == nil || w.runUntil(remedyDelay, done) {
			break
		}
		if apply := w.remedy(); apply != nil {
			apply()
			w.run(time.Second)
		}
	}
	if why := w.unconverged(); why != "" {
		w.breaks(convergence, "after all faults have ended, %s", why)
	}
}

func (w *world) endFaults() {
	now := time.Now()
	end := func(until ...*time.Time) {
		for _, t := range until {
			if t.After(now) {
				*t = now
			}
		}
	}
	end(&w.secretMissingUntil, &w.secretBackAt, &w.nextStart)
	if w.leader != nil {
		w.leader.writesLeft = 0
	}
	for _, m := range w.machines {
		end(&m.refusesUntil, &m.noNetworkUntil, &m.cutOffUntil, &m.daemonReadyAt)
		m.losesReply, m.daemonDelay, m.pod = false, 0, plainPod
		if m.cordonedByPerson {
			m.meddledAt = now
			m.uncordon()
		}
		if m.damaged() {
			m.deleteRecord()
		}
		m.editHost(func(h *v1.WindowsHost) {
			if h.Spec.Suspend || h.Annotations[v1.AnnotationMaintenanceUntil] != "" {
				m.editedAt, h.Spec.Suspend = now, false
				delete(h.Annotations, v1.AnnotationMaintenanceUntil)
			}
		})
	}
}

// remedy is what status asks a person to do, or nil.
func (w *world) remedy() func() {
	if !w.present() || w.any(func(m *machine) bool { return !m.markedAt.IsZero() && !stalled.reached(m) }) {
		return nil
	}
	for _, m := range w.machines {
		h := m.object()
		do := func(what string, act func()) func() {
			return func() {
				w.note("a person %s, as the status of %s asks", what, m.host)
				m.editedAt = time.Now()
				act()
			}
		}
		switch reasonOf(h) {
		case v1.ReasonRemovalNotConfirmed:
			return do("confirms the removal", func() { m.annotate(v1.AnnotationConfirmRemoval, "true") })
		case v1.ReasonRolledBack, v1.ReasonPatchFailed, v1.ReasonUnverified, v1.ReasonRebootTimedOut, v1.ReasonHookFailed:
			return do("retries the host", m.retry)
		case v1.ReasonWaitingForApproval:
			return do("approves the revision", func() { approve().do(w) })
		}
		if h != nil && h.Status.Details != nil && h.Status.Details.Cause == v1.CauseEarlierPoolDiffers && w.machines[0].object() == nil {
			return do("gives staging a host", func() { apply(1).do(w) })
		}
		if h != nil && h.Status.Details != nil && h.Status.Details.Cause == v1.CauseCanaryMissing {
			return do("takes out the canary's name", func() { setCanaries(1, w.wanted.soak).do(w) })
		}
		if strings.Contains(condition(h, v1.ConditionReady).Message, "expedite") && !m.ready() {
			return do("expedites the host", m.expedite)
		}
	}
	if w.any(func(m *machine) bool {
		return reasonOf(m.object()) == v1.ReasonRolloutHalted || haltedEarlier(m.object())
	}) {
		return func() {
			w.note("a person retries the pool, which is halted")
			retryPool().do(w)
		}
	}
	return nil
}

func haltedEarlier(h *v1.WindowsHost) bool {
	return h != nil && h.Status.Details != nil && h.Status.Details.Cause == v1.CauseEarlierPoolHalted
}

// unconverged says what is not yet as it should be.
func (w *world) unconverged() string {
	var hosts int32
	for _, m := range w.machines {
		h := m.object()
		if why := m.unconverged(); why != "" {
			return fmt.Sprintf("%s %s; it says %s: %s", m.host, why, reasonOf(h), condition(h, v1.ConditionReady).Message)
		}
		if h != nil && !m.staged() {
			hosts++
		}
	}
	if probes := w.probes(); len(probes) > 0 {
		return "the probe pod on " + probes[0].Spec.NodeName + " is left behind"
	}
	if pool := w.pool(); pool != nil {
		if s := pool.Status; s.ObservedGeneration != pool.Generation || s.Total != hosts || s.Updated != hosts || s.Ready != hosts || s.Disrupted+s.Failed > 0 {
			return fmt.Sprintf("the pool has %d hosts, and counts %d: %d ready, %d updated, %d disrupted, %d failed", hosts, s.Total, s.Ready, s.Updated, s.Disrupted, s.Failed)
		}
	}
	return ""
}

func (m *machine) unconverged() string {
	h, n, want := m.object(), m.node(), &m.world.wanted
	// Only the record says which labels and taints are winhost's to remove.
	exact := m.forgottenAt.IsZero()
	switch {
	case m.deleting() || m.renaming():
		return "has a deletion that does not finish"
	case n != nil && (n.Spec.Unschedulable || marked(n)):
		return "is still cordoned"
	case h == nil:
		return ""
	case revisionOf(m.state.Current) != want.revision() || m.state.Unfinished():
		return "does not run " + want.revision()
	case len(m.stopped)+len(m.tampered) > 0:
		return "is not repaired"
	case m.lacksPatch() || m.patch.UnderWay():
		return "is not patched"
	case valueOf(m.values) != want.value:
		return "has the wrong registry value"
	case m.wantsReboot() || m.rebootDue():
		return "has not been rebooted"
	case !m.takesPods():
		return "has no Node that takes pods"
	case n.Labels[labelKey] != want.label && (exact || want.label != "") || n.Labels[v1.LabelHost] != h.Name:
		return "has the wrong labels on its Node"
	case exact && len(n.Spec.Taints) != 1 || !hasTaint(n, func(t corev1.Taint) bool { return t.Effect == want.taint }):
		return "has the wrong taints on its Node"
	case m.leftOut():
		return "is left out of the load balancer"
	case m.record() == nil:
		return "has no record"
	case reasonOf(h) != v1.ReasonSucceeded || !isTrue(h, v1.ConditionUpToDate) || h.Status.ObservedGeneration != h.Generation:
		return "does not report success"
	}
	return ""
}
