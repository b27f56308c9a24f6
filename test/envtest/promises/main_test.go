//go:build promises

package promises

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/lab"
	"github.com/winhost-dev/winhost/internal/lab/windows"
	"github.com/winhost-dev/winhost/test/envtest/scene"
)

func TestMain(m *testing.M) {
	scene.Main(m, 19, lab.Options{Scheduler: true})
}

// shortTimeout is short enough to wait for, and long enough for a busy machine.
const shortTimeout = "20s"

// hasty returns a pool whose first host is its canary. Its timeout is shortened
// after the joins, which all the tests make at once.
func hasty(s *scene.Scene, size int) *scene.Pool {
	s.T.Helper()
	pool := s.Pool(size, v1.Rollout{})
	pool.Canary(pool.Hosts[0])
	pool.Edit(func(spec *v1.WindowsHostPoolSpec) { spec.Rollout.ReadyTimeout = shortTimeout })
	return pool
}

// holdSwitch upgrades a pool, and holds its first host with the old kubelet stopped.
func holdSwitch(s *scene.Scene, pool *scene.Pool, version string) (release func()) {
	s.T.Helper()
	reached, release := pool.Hosts[0].Hold(windows.OpStartService, protocol.KubeletService)
	pool.Upgrade(version)
	s.AwaitClosed("the new kubelet is about to start", reached)
	return release
}

func rebootFor(token string) scene.Edit {
	return func(h *v1.WindowsHost) { h.Spec.RebootToken = token }
}

func policy(policy v1.DeletionPolicy) scene.Edit {
	return func(h *v1.WindowsHost) { h.Spec.DeletionPolicy = policy }
}

func hasTaint(n *corev1.Node, key string) bool {
	return slices.ContainsFunc(n.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func kubeletOf(h *scene.Host) string { return h.Node().Status.NodeInfo.KubeletVersion }
