//go:build promises

package promises

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/lab"
	"github.com/winhost-dev/winhost/internal/lab/simhost"
	"github.com/winhost-dev/winhost/test/envtest/scene"
)

func TestANoExecuteTaintWaitsForAPauseAndADisruptionBudget(t *testing.T) {
	const key = "example.com/dedicated"
	s := scene.New(t)
	pool := s.Pool(1, v1.Rollout{Paused: true})
	h := pool.Hosts[0]
	pod := h.Pod()
	budget := s.Protect(pod)
	pool.Edit(func(spec *v1.WindowsHostPoolSpec) {
		spec.Defaults.Node.Taints = []v1.Taint{{Key: key, Effect: corev1.TaintEffectNoExecute}}
	})
	h.AwaitReason(v1.ConditionUpToDate, v1.ReasonPaused)
	h.CheckUndisturbed()

	pool.Edit(func(spec *v1.WindowsHostPoolSpec) { spec.Rollout.Paused = false })
	h.AwaitReason(v1.ConditionDrained, v1.ReasonDraining, "cannot evict", budget.Name)
	// The lab has no controller that evicts for a taint, so the Node's history has to tell.
	scene.Equal(s, "it was tainted under the pod", slices.ContainsFunc(s.NodeHistory(h), func(e scene.NodeEvent) bool { return hasTaint(e.Node, key) }), false)

	s.Must(s.Client.Delete(s.Ctx, budget))
	s.Until("the Node is tainted", func() bool { return hasTaint(h.Node(), key) })
	scene.Equal(s, "the pod is left", s.Exists(pod), false)
	pool.AwaitDone()
	s.CheckCordons(1, h)
	scene.Equal(s, "kubelet starts", h.Starts(protocol.KubeletService), 1)
}

func TestANodeThatIsDownWaitsForTheWindowUnlessExpedited(t *testing.T) {
	s := scene.New(t)
	closed := v1.Window{Start: fmt.Sprintf("0 %d * * *", (time.Now().UTC().Hour()+12)%24), Duration: "1h"}
	pool := s.Pool(2, v1.Rollout{Windows: []v1.Window{closed}})
	expedited, other := pool.Hosts[0], pool.Hosts[1]
	pool.Canary(other)
	pool.Upgrade(lab.NewRelease)
	pool.Await(v1.ConditionReady, v1.ReasonOutsideWindow, "staged 2 updated 0")

	for _, h := range pool.Hosts {
		h.Fault(simhost.FaultNoNetworkPlugin)
	}
	for _, h := range pool.Hosts {
		h.AwaitReason(v1.ConditionReconciling, v1.ReasonOutsideWindow, "expedite "+h.Key.Name)
		h.InspectNow()
	}
	for _, h := range pool.Hosts {
		h.Fault(simhost.FaultNone).AwaitReason(v1.ConditionUpToDate, v1.ReasonOutsideWindow)
		h.CheckUndisturbed()
	}

	expedited.Edit(scene.Annotate(v1.AnnotationExpediteAt, "now"))
	expedited.AwaitReady(lab.NewRelease)
	// The annotation was for that change alone.
	expedited.Edit(scene.Version(lab.RuntimeRelease))
	expedited.AwaitReason(v1.ConditionUpToDate, v1.ReasonOutsideWindow)
	other.CheckUndisturbed()
	s.CheckCordons(1, pool.Hosts...)
}

func TestInMaintenanceWaitsForTheEndOfAnUpgrade(t *testing.T) {
	s := scene.New(t)
	pool := s.Pool(1, v1.Rollout{})
	h := pool.Hosts[0]
	release := holdSwitch(s, pool, lab.NewRelease)
	// The label makes a new generation, whose status shows that the annotation was seen.
	poke := func(value string) scene.Edit {
		return func(o *v1.WindowsHost) { o.Spec.Node.Labels = map[string]string{"poked": value} }
	}
	h.Edit(scene.Annotate(v1.AnnotationMaintenanceUntil, time.Now().Add(time.Hour).Format(time.RFC3339)))
	h.Edit(poke("in-the-switch"))
	h.AwaitReason(v1.ConditionInMaintenance, v1.ReasonNoMaintenance)

	release()
	h.AwaitReason(v1.ConditionInMaintenance, v1.ReasonMaintenance)
	commands := h.Stats().Execs
	scene.Equal(s, "kubelet", kubeletOf(h), "v"+lab.NewRelease)
	h.Fault(simhost.FaultServiceDeleted).Edit(scene.Annotate(v1.AnnotationReconcileAt, "now"))
	h.Edit(poke("in-maintenance"))
	h.AwaitReason(v1.ConditionInMaintenance, v1.ReasonMaintenance)
	scene.Equal(s, "cordoned", h.Node().Spec.Unschedulable, true)
	scene.Equal(s, "commands in maintenance", h.Stats().Execs, commands)
	scene.Equal(s, "kubelet starts in maintenance", h.Starts(protocol.KubeletService), 2)

	h.Edit(func(o *v1.WindowsHost) { delete(o.Annotations, v1.AnnotationMaintenanceUntil) })
	h.AwaitReady(lab.NewRelease)
	scene.Equal(s, "kubelet starts after the repair", h.Starts(protocol.KubeletService), 3)
}

func TestForgetIsUnderTheRemovalGuard(t *testing.T) {
	s := scene.New(t)
	hosts := s.Fleet(4, policy(v1.DeletionPolicyForget))
	for _, h := range hosts[:3] {
		h.Delete().AwaitGone()
	}
	held := hosts[3]
	uid := held.Node().UID
	held.Delete().AwaitReason(v1.ConditionStalled, v1.ReasonRemovalNotConfirmed, v1.AnnotationConfirmRemoval)
	scene.Equal(s, "the Node", held.Node().UID, uid)
	held.CheckUndisturbed()

	held.Edit(scene.Annotate(v1.AnnotationConfirmRemoval, "true"))
	held.AwaitGone()
	s.Until("the Node was deleted", func() bool {
		return slices.ContainsFunc(s.NodeHistory(held), func(e scene.NodeEvent) bool { return e.Deleted })
	})
}

func TestANodeThatRegistersAgainGetsNoTaintThatStillWaits(t *testing.T) {
	const key = "example.com/dedicated"
	s := scene.New(t)
	pool := s.Pool(1, v1.Rollout{Paused: true})
	h := pool.Hosts[0]
	pool.Edit(func(spec *v1.WindowsHostPoolSpec) {
		spec.Defaults.Node.Taints = []v1.Taint{{Key: key, Effect: corev1.TaintEffectNoExecute}}
	})
	pool.Await(v1.ConditionReady, v1.ReasonPaused)
	old := h.Node()
	s.Must(s.Client.Delete(s.Ctx, old))
	s.Until("the Node is back", func() bool { n := h.Node(); return n != nil && n.UID != old.UID })
	scene.Equal(s, "it registered with the taint", hasTaint(h.Node(), key), false)
}
