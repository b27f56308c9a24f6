package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

// step is one thing that happens to a fleet. One that does not apply does nothing,
// so any steps in any order are a sequence.
type step struct {
	text string
	do   func(*world)
}

func newStep(do func(*world), format string, args ...any) step {
	return step{fmt.Sprintf(format, args...), do}
}

// target is a machine's number, or one of these.
type target int

const (
	// busy is the machine that winhost disrupted last, or else the first.
	busy  target = 0
	every target = -1
)

func (t target) String() string {
	switch t {
	case busy:
		return "the host that was disrupted last"
	case every:
		return "every host"
	}
	return fmt.Sprint("win-", int(t))
}

func (w *world) pick(t target) []*machine {
	switch {
	case t == every:
		return w.machines
	case t == busy:
		return []*machine{slices.MaxFunc(w.machines, func(a, b *machine) int { return a.disruptedAt().Compare(b.disruptedAt()) })}
	case int(t) > len(w.machines):
		return nil
	}
	return w.machines[t-1 : t]
}

func (m *machine) disruptedAt() time.Time {
	at := latest(m.markedAt, m.rebooted.at, m.patched.at)
	if !m.switched.exempt {
		at = latest(at, m.switched.at)
	}
	return at
}

// onMachine is a step whose format takes the target first.
func onMachine(t target, do func(*machine), format string, args ...any) step {
	return newStep(func(w *world) {
		for _, m := range w.pick(t) {
			do(m)
		}
	}, format, append([]any{t}, args...)...)
}

// Time.

func wait(d time.Duration) step { return newStep(func(w *world) { w.run(d) }, "wait %s", d) }

// moment is a point in a disruption.
type moment struct {
	text    string
	reached func(*machine) bool
}

var (
	draining  = moment{"is cordoned", func(m *machine) bool { return !m.markedAt.IsZero() && m.trial == nil }}
	acting    = moment{"is being changed or rebooted", func(m *machine) bool { return m.activation != nil || m.job.Running() || !m.shutdownAt.IsZero() }}
	verifying = moment{"is being verified", func(m *machine) bool { return m.underWay() && !m.trial.undone && !acting.reached(m) }}
	undoing   = moment{"is being rolled back", func(m *machine) bool { return m.underWay() && m.trial.undone }}
	stalled   = moment{"is Stalled", func(m *machine) bool { return isTrue(m.object(), v1.ConditionStalled) }}
)

func (w *world) any(so func(*machine) bool) bool { return slices.ContainsFunc(w.machines, so) }

func until(at moment) step {
	return newStep(func(w *world) {
		w.runUntil(2*readyTimeout, func() bool { return w.any(at.reached) })
	}, "wait until a host %s", at.text)
}

// Edits to what every host should be.

func asking(mutate func(*wanted), format string, args ...any) step {
	return newStep(func(w *world) { w.ask(mutate) }, format, args...)
}

func setVersion(release string) step {
	return asking(func(want *wanted) { want.release = release }, "set the version to %s", release)
}

func setMaxPods(n string) step {
	return asking(func(want *wanted) { want.maxPods = n }, "set kubeletConfig.maxPods to %q", n)
}

func setPatchSet(name string) step {
	return asking(func(want *wanted) { want.patch = name }, "set the patch set to %q", name)
}

func setValue(value string) step {
	return asking(func(want *wanted) { want.value = value }, "set a registry value that needs a reboot to %q", value)
}

func setLabel(value string) step {
	return asking(func(want *wanted) { want.label = value }, "set a Node label to %q", value)
}

func setTaint(effect corev1.TaintEffect) step {
	return asking(func(want *wanted) { want.taint = effect }, "give the default taint the effect %s", effect)
}

func setPaused(paused bool) step {
	return asking(func(want *wanted) { want.paused = paused }, "set paused to %t", paused)
}

func setForce(force bool) step {
	return asking(func(want *wanted) { want.force = force }, "set drain.force to %t", force)
}

func setBudget(budget string) step {
	return asking(func(want *wanted) { want.budget = intstr.Parse(budget) }, "set maxUnavailable to %s", budget)
}

func setMaxFailures(n int) step {
	return asking(func(want *wanted) { want.maxFailures = n }, "set maxFailures to %d", n)
}

func setProbe(image string) step {
	return asking(func(want *wanted) { want.probe = image }, "set the probe to %s", cmp.Or(image, "none"))
}

func setCanaries(n int, soak time.Duration) step {
	return asking(func(want *wanted) { want.canaries, want.canaryName, want.soak = n, "", soak }, "ask for %d canaries, with a soak of %s", n, soak)
}

func nameCanary(t target, soak time.Duration) step {
	return asking(func(want *wanted) { want.canaries, want.canaryName, want.soak = 0, t.String(), soak }, "name %s as the canary, with a soak of %s", t, soak)
}

func setWindow(opensIn time.Duration) step {
	return asking(func(want *wanted) { want.window = time.Now().Add(opensIn).Truncate(time.Minute) }, "allow changes only for %s, starting in %s", windowLength, opensIn)
}

func removeWindow() step {
	return asking(func(want *wanted) { want.window = time.Time{} }, "remove the window")
}

func retryPool() step {
	return newStep(func(w *world) {
		for _, pool := range w.objects.list("WindowsHostPool", namespace) {
			w.forgive()
			w.forgivePatches()
			edit(w, pool.(*v1.WindowsHostPool), func(pool *v1.WindowsHostPool) {
				metav1.SetMetaDataAnnotation(&pool.ObjectMeta, v1.AnnotationRetryAt, w.token())
			})
		}
	}, "retry the pool")
}

// Edits to hosts.

// editing is a step for hosts that exist and have not been deleted.
func editing(t target, do func(*machine), format string, args ...any) step {
	return onMachine(t, func(m *machine) {
		if m.object() != nil && !m.deleting() {
			m.editedAt = time.Now()
			do(m)
		}
	}, format, args...)
}

func reboot(t target) step {
	return newStep(func(w *world) {
		token := w.token()
		if w.poolToken = ""; t == every {
			w.poolToken = token
		}
		// Another token may count as another change.
		clear(w.failedReboots)
		editing(t, func(m *machine) {
			m.rebooted.forgiven = true
			m.editHost(func(h *v1.WindowsHost) { h.Spec.RebootToken = token })
		}, "%s").do(w)
	}, "give %s a new reboot token", t)
}

func borrow(t target, d time.Duration) step {
	return editing(t, func(m *machine) {
		m.annotate(v1.AnnotationMaintenanceUntil, time.Now().Add(d).UTC().Format(time.RFC3339))
	}, "ask for %s to be in maintenance for %s", d)
}

func giveBack(t target) step {
	return editing(t, func(m *machine) { m.annotate(v1.AnnotationMaintenanceUntil, "") }, "end the maintenance of %s")
}

func setSuspend(t target, suspend bool) step {
	return editing(t, func(m *machine) { m.editHost(func(h *v1.WindowsHost) { h.Spec.Suspend = suspend }) }, "set suspend on %s to %t", suspend)
}

func retry(t target) step { return editing(t, (*machine).retry, "retry %s") }

func (m *machine) retry() {
	m.world.forgive()
	m.world.forgivePatches()
	m.annotate(v1.AnnotationRetryAt, m.world.token())
}

func expedite(t target) step { return editing(t, (*machine).expedite, "expedite %s") }

func (m *machine) expedite() {
	m.expedited = true
	m.annotate(v1.AnnotationExpediteAt, m.world.token())
}

func apply(t target) step {
	return onMachine(t, func(m *machine) {
		if m.object() == nil && !m.renaming() {
			m.appliedAt, m.predecessor, m.removed = time.Now(), "", false
			m.applyHost()
		}
	}, "apply %s, if it is not there")
}

func applyUnreachable() step {
	return newStep(func(w *world) {
		for _, m := range w.machines {
			if m.state.Current == nil {
				m.refusesUntil = time.Now().Add(time.Hour)
			}
		}
		apply(every).do(w)
	}, "apply a host for each spare machine, which refuses SSH")
}

func markDeleted(h *v1.WindowsHost) {
	now := stamp()
	h.DeletionTimestamp = &now
}

func deleteHost(t target, policy v1.DeletionPolicy) step {
	return editing(t, func(m *machine) {
		if !m.renaming() {
			m.editHost(func(h *v1.WindowsHost) { h.Spec.DeletionPolicy = policy })
			m.editHost(markDeleted)
		}
	}, "delete %s, with the policy %s", policy)
}

// rename applies the new host and prunes the old one, as one commit would.
func rename(t target) step {
	return editing(t, func(m *machine) {
		old := m.object()
		if m.renaming() || !m.counted || m.damaged() {
			return
		}
		h := &v1.WindowsHost{ObjectMeta: inNamespace(m.host + "r"), Spec: old.Spec, Status: v1.WindowsHostStatus{ObservedGeneration: -1}}
		h.Annotations = clone(old).Annotations
		metav1.SetMetaDataAnnotation(&h.ObjectMeta, v1.AnnotationReplaces, old.Name)
		m.world.put(h)
		edit(m.world, old, markDeleted)
		m.host, m.predecessor = h.Name, old.Name
	}, "rename %s")
}

func loseSecret(d time.Duration) step {
	return newStep(func(w *world) {
		if secret := find[corev1.Secret](w, namespace, secretName); secret != nil {
			w.remove(secret)
		}
		w.secretMissingUntil = time.Now().Add(d)
		w.secretBackAt = w.secretMissingUntil
	}, "delete the Secret for %s", d)
}

// Faults of machines, and their pods.

func refuseSSH(t target, d time.Duration) step {
	return onMachine(t, func(m *machine) { m.refusesUntil = time.Now().Add(d) }, "%s refuses SSH for %s", d)
}

func loseReply(t target) step {
	return onMachine(t, func(m *machine) { m.losesReply = true }, "%s loses the reply to its next disruptive call")
}

func loseNetwork(t target, d time.Duration) step {
	return onMachine(t, func(m *machine) { m.noNetworkUntil = time.Now().Add(d) }, "%s is NotReady for %s", d)
}

func cutOff(t target, d time.Duration) step {
	return onMachine(t, func(m *machine) { m.cutOffUntil = time.Now().Add(d) }, "%s cannot reach the API server for %s", d)
}

// drifting asks for an inspection where nothing else would bring one soon.
func drifting(t target, do func(*machine) (noticed bool), format string, args ...any) step {
	return onMachine(t, func(m *machine) {
		if m.state.Current == nil || m.activation != nil || m.off {
			return
		}
		if m.meddledAt = time.Now(); !do(m) {
			m.annotate(v1.AnnotationReconcileAt, m.world.token())
		}
	}, format, args...)
}

func tamper(t target) step {
	return drifting(t, func(m *machine) bool {
		m.tampered = []string{kubeletFile(m.state.Current).Path}
		return false
	}, "someone changes the kubelet's configuration on %s")
}

func stopService(t target, name string) step {
	return drifting(t, func(m *machine) bool {
		m.stopped, m.running = protocol.AppendNew(m.stopped, name), m.running && name != protocol.KubeletService
		return m.ready()
	}, "someone stops %[2]s on %[1]s", name)
}

func runPod(t target, kind podKind) step {
	return onMachine(t, func(m *machine) {
		if m.pod, m.editedAt = kind, time.Now(); m.takesPods() {
			m.placeApp()
		}
	}, "%s runs %s", kind)
}

func delayDaemon(t target, d time.Duration) step {
	return onMachine(t, func(m *machine) { m.daemonDelay = d }, "after a reboot, the DaemonSet pod of %s is %s late", d)
}

// Faults of the operator and the API server.

// outage lets nothing else happen meanwhile, as most steps need the API server.
func outage(d time.Duration) step {
	return newStep(func(w *world) {
		w.outage = true
		leader := w.leader
		if leader != nil && !w.setup.noLease {
			leader.unrenewedSince, leader.exitAt = time.Now(), time.Now().Add(renewDeadline+2*time.Second)
		}
		w.run(d)
		if w.outage, w.outageAt = false, time.Now(); leader != nil {
			leader.unrenewedSince, leader.exitAt = time.Time{}, time.Time{}
		}
		for _, m := range w.machines {
			// The node controller gives every kubelet its grace again.
			m.silentSince = time.Time{}
		}
	}, "the API server is away for %s", d)
}

func restart(gap time.Duration) step {
	return newStep(func(w *world) {
		if w.leader != nil {
			w.leader.exit(gap)
		}
	}, "the operator stops, and the next starts %s later", gap)
}

func crashAfter(writes int) step {
	return newStep(func(w *world) {
		if w.leader != nil {
			w.leader.writesLeft = writes
		}
	}, "the operator will crash after %d more writes", writes)
}

// freezeLeader is SIGSTOP and SIGCONT. The process goes on until its next renewal has timed out.
func freezeLeader(d time.Duration) step {
	return newStep(func(w *world) {
		if o, now := w.leader, time.Now(); o != nil && !w.setup.noLease {
			o.unrenewedSince, o.frozenUntil, o.exitAt, o.writesLeft = now, now.Add(d), now.Add(d+renewDeadline), 0
			w.leader, w.nextStart = nil, now.Add(leaseDuration)
		}
	}, "the leader is frozen for %s, and a standby takes over", d)
}

func renewClientCA() step {
	return newStep(func(w *world) { w.clientCA += authority().caPEM }, "the cluster renews its client CA")
}

// What people and other tools do.

func meddling(t target, do func(*machine), format string, args ...any) step {
	return onMachine(t, func(m *machine) {
		if m.node() != nil {
			m.meddledAt = time.Now()
			do(m)
		}
	}, format, args...)
}

func cordon(t target) step {
	return onMachine(t, func(m *machine) {
		if n := m.node(); n != nil && !n.Spec.Unschedulable {
			m.cordonedByPerson, m.meddledAt = !marked(n), time.Now()
			edit(m.world, n, func(n *corev1.Node) { n.Spec.Unschedulable = true })
		}
	}, "a person cordons the Node of %s")
}

func uncordon(t target) step {
	return meddling(t, (*machine).uncordon, "a person uncordons the Node of %s")
}

func (m *machine) uncordon() {
	m.cordonedByPerson = false
	edit(m.world, m.node(), func(n *corev1.Node) { n.Spec.Unschedulable = false })
}

func deleteNode(t target) step {
	return meddling(t, func(m *machine) {
		m.world.remove(m.node())
		m.markedAt, m.cordonedByPerson = time.Time{}, false
	}, "a person deletes the Node of %s")
}

func deleteProbe(t target) step {
	return onMachine(t, func(m *machine) {
		for _, pod := range m.world.probes() {
			if pod.Spec.NodeName == m.name {
				m.meddledAt = time.Now()
				m.world.remove(pod)
			}
		}
	}, "a person deletes the probe pod of %s")
}

func deleteRecord(t target) step {
	return onMachine(t, (*machine).deleteRecord, "a person deletes the record of %s")
}

func (m *machine) deleteRecord() {
	if record := m.record(); record != nil {
		m.meddledAt = time.Now()
		m.world.remove(record)
	}
}

// losePoolRecord leaves the operator no time to write it again.
func losePoolRecord() step {
	return newStep(func(w *world) {
		w.remove(find[corev1.ConfigMap](w, namespace, poolRecordName))
		restart(0).do(w)
	}, "the pool's record is lost while the operator restarts")
}

func damageRecord(t target) step {
	return onMachine(t, func(m *machine) {
		if record := m.record(); record != nil && !m.renaming() {
			m.meddledAt = time.Now()
			edit(m.world, record, func(record *corev1.ConfigMap) {
				for key, value := range record.Data {
					if value != "" && value[0] == '{' {
						record.Data[key] = garbage
					}
				}
			})
		}
	}, "a person damages the record of %s")
}

func wipeStatus(t target) step {
	return onMachine(t, func(m *machine) {
		m.editHost(func(h *v1.WindowsHost) { h.Status = v1.WindowsHostStatus{ObservedGeneration: -1} })
	}, "a restore wipes the status of %s")
}
