//go:build promises

package promises

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/lab"
	"github.com/winhost-dev/winhost/test/envtest/scene"
)

func maxPods(n int) *runtime.RawExtension {
	return &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"maxPods":%d}`, n)}
}

func TestACanaryThatDropsAnOverrideHasToPassAgain(t *testing.T) {
	s := scene.New(t)
	pool := s.Pool(2, v1.Rollout{MaxUnavailable: new(intstr.FromInt32(2))})
	canary, other := pool.Hosts[0], pool.Hosts[1]
	pool.Canary(canary)
	canary.Edit(func(o *v1.WindowsHost) { o.Spec.Node.KubeletConfig = maxPods(50) })
	pool.Edit(func(spec *v1.WindowsHostPoolSpec) {
		spec.Version, spec.Defaults.Node.KubeletConfig, spec.Rollout.Canary.Soak = lab.NewRelease, maxPods(100), "1h"
	})
	canary.AwaitReady(lab.NewRelease)
	other.AwaitReason(v1.ConditionReconciling, v1.ReasonWaitingForCanary, "soaks until")

	budget := s.Protect(canary.Pod())
	canary.Edit(func(o *v1.WindowsHost) { o.Spec.Node.KubeletConfig = nil })
	canary.AwaitReason(v1.ConditionDrained, v1.ReasonDraining, "cannot evict")
	pool.Edit(func(spec *v1.WindowsHostPoolSpec) { spec.Rollout.Canary.Soak = "" })
	other.AwaitReason(v1.ConditionReconciling, v1.ReasonWaitingForCanary, "has yet to be Ready")
	other.CheckUndisturbed()

	s.Must(s.Client.Delete(s.Ctx, budget))
	other.AwaitReady(lab.NewRelease)
}

func TestASettingThatEveryHostHadOverriddenNeedsApproval(t *testing.T) {
	s := scene.New(t)
	pool := s.Pool(2, v1.Rollout{})
	override := func(config *runtime.RawExtension) {
		for _, h := range pool.Hosts {
			h.Edit(func(o *v1.WindowsHost) { o.Spec.Node.KubeletConfig = config })
		}
	}
	override(maxPods(50))
	for _, h := range pool.Hosts {
		h.AwaitReady(lab.OldRelease)
	}
	pool.Canary(pool.Hosts[0])
	pool.Edit(func(spec *v1.WindowsHostPoolSpec) {
		spec.Defaults.Node.KubeletConfig, spec.Rollout.Canary.Approval = maxPods(100), v1.ApprovalManual
	})
	pool.AwaitDone()

	override(nil)
	pool.Hosts[1].AwaitReason(v1.ConditionUpToDate, v1.ReasonWaitingForApproval)
}
