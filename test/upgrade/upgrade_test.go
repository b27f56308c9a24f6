//go:build upgrade

package upgrade

import (
	"io"
	"maps"
	"slices"
	"testing"
	"time"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/lab"
	"github.com/winhost-dev/winhost/internal/lab/sshd"
	"github.com/winhost-dev/winhost/internal/lab/windows"
	"github.com/winhost-dev/winhost/test/envtest/scene"
)

func TestThePresentOperatorTakesOverFromTheLastRelease(t *testing.T) {
	last := buildRelease(t)
	// Otherwise it would be built while the flows wait, with their deadlines running.
	scene.BinDir(t)
	flows := scene.Flows{}
	for name, run := range map[string]func(*flow){
		"a drain goes on": drain,
		"a switch outlives the operator that began it":  switchUnderWay,
		"a switch that was cut short is finished":       switchCutShort,
		"a reboot is not repeated":                      reboot,
		"a maintenance keeps its machine":               maintenance,
		"a rollback is finished":                        rollback,
		"a halt holds":                                  halt,
		"settings stay, and can be withdrawn":           settings,
		"newer defaults wait for the refresh of a host": refreshHost,
		"newer defaults wait for the refresh of a pool": refreshPool,
	} {
		flows[name] = func(s *scene.Scene, restart scene.Restart) { run(&flow{Scene: s, last: last, restart: restart}) }
	}
	s := scene.Alone(t, lab.Options{BinDir: last.BinDir, Manifests: last.Manifests, Namespaces: flows.Namespaces()})
	flows.Run(s, func() error { return s.Upgrade(s.Ctx) })
}

// flow is a pool that lives through the upgrade of winhost.
type flow struct {
	*scene.Scene
	last    *release
	restart scene.Restart
	pool    *scene.Pool
}

// join has the last release make the pool's hosts.
func (f *flow) join(size int) []*scene.Host {
	f.pool = f.Pool(0, v1.Rollout{})
	for range size {
		h := f.Machine()
		f.Must(h.SSH().Configure(func(settings *sshd.Settings) {
			settings.Agent = func(p *windows.Process, stdin io.Reader, stdout io.Writer) {
				if err := f.last.runAgent(p, stdin, stdout); err != nil {
					f.T.Error(err)
				}
			}
		}))
		f.pool.Hosts = append(f.pool.Hosts, h.Create(f.pool.Member))
	}
	f.pool.AwaitDone()
	for _, h := range f.pool.Hosts {
		// The present agent notes these at each start of a service.
		scene.Equal(f.Scene, "log offsets from the last release's agent", len(stateOf(f.Scene, h).LogOffsets), 0)
	}
	return f.pool.Hosts
}

// upgradeWinhost returns once the present operator has reported on every host.
func (f *flow) upgradeWinhost(whileDown func()) {
	f.restart(func() {
		if whileDown != nil {
			whileDown()
		}
		checkRecordsOpenWhole(f.Scene)
		for _, h := range f.pool.Hosts {
			stateOf(f.Scene, h)
		}
	})
	for _, h := range f.pool.Hosts {
		h.Await("in the present operator's hands", func(o *v1.WindowsHost) bool {
			return scene.Condition(o.Status.Conditions, v1.ConditionInMaintenance).Reason != ""
		})
	}
}

// checkSteady is for hosts that have had nothing to do since their join.
func (f *flow) checkSteady(hosts ...*scene.Host) {
	f.T.Helper()
	for _, h := range hosts {
		h.InspectNow()
		scene.Equal(f.Scene, "newerDefaults of "+h.Name, h.AwaitReady(lab.OldRelease).Status.NewerDefaults, true)
		h.CheckUndisturbed()
	}
}

// checkServes is for a host whose disruption has ended.
func (f *flow) checkServes(h *scene.Host, version string, kubeletStarts int64) {
	f.T.Helper()
	scene.Equal(f.Scene, "kubelet", h.Node().Status.NodeInfo.KubeletVersion, "v"+version)
	scene.Equal(f.Scene, "kubelet starts", h.Starts(protocol.KubeletService), kubeletStarts)
	state := stateOf(f.Scene, h)
	scene.Equal(f.Scene, "the release in state.json", state.Current.Version, version)
	scene.Equal(f.Scene, "a switch is unfinished", state.Unfinished(), false)
	f.CheckCordons(1, f.pool.Hosts...)
}

func drain(f *flow) {
	hosts := f.join(2)
	h := hosts[0]
	pod := h.Pod()
	budget := f.Protect(pod)
	h.Edit(scene.Version(lab.NewRelease))
	h.AwaitReason(v1.ConditionDrained, v1.ReasonDraining, "cannot evict")

	f.upgradeWinhost(nil)
	h.AwaitReason(v1.ConditionDrained, v1.ReasonDraining, "cannot evict")
	scene.Equal(f.Scene, "the pod is left", f.Exists(pod) && pod.DeletionTimestamp == nil, true)
	scene.Equal(f.Scene, "kubelet starts in the drain", h.Starts(protocol.KubeletService), 1)
	f.Must(f.Client.Delete(f.Ctx, budget))
	h.AwaitReady(lab.NewRelease)
	scene.Equal(f.Scene, "the pod is left", f.Exists(pod), false)
	f.checkServes(h, lab.NewRelease, 2)
	f.checkSteady(hosts[1])
}

// holdSwitch begins an upgrade, and holds it with the old kubelet stopped.
func (f *flow) holdSwitch(h *scene.Host, version string) (release func()) {
	reached, release := h.Hold(windows.OpStartService, protocol.KubeletService)
	h.Edit(scene.Version(version))
	f.AwaitClosed("the new kubelet is about to start", reached)
	return release
}

func switchUnderWay(f *flow) {
	hosts := f.join(2)
	h := hosts[0]
	release := f.holdSwitch(h, lab.NewRelease)

	f.upgradeWinhost(nil)
	scene.Equal(f.Scene, "cordoned in the switch", h.Node().Spec.Unschedulable, true)
	release()
	h.AwaitReady(lab.NewRelease)
	f.checkServes(h, lab.NewRelease, 2)
	f.checkSteady(hosts[1])
}

func switchCutShort(f *flow) {
	hosts := f.join(2)
	h := hosts[0]
	f.holdSwitch(h, lab.NewRelease)

	f.upgradeWinhost(func() {
		for _, p := range h.Windows().Processes() {
			if !protocol.Within(p.Image, layout.Root) {
				h.Windows().Process(p.PID).Kill()
			}
		}
		scene.Equal(f.Scene, "the switch is pending", stateOf(f.Scene, h).Pending != nil, true)
	})
	h.AwaitReady(lab.NewRelease)
	f.checkServes(h, lab.NewRelease, 2)
	f.checkSteady(hosts[1])
}

func reboot(f *flow) {
	hosts := f.join(2)
	h, machine := hosts[0], hosts[0].Windows()
	machine.Configure(func(settings *windows.Settings) { settings.RebootDelay = 1000 * time.Hour })
	h.Edit(func(o *v1.WindowsHost) { o.Spec.RebootToken = "monday" })
	f.Until("the machine is down", func() bool { return !machine.Up() })

	f.upgradeWinhost(nil)
	scene.Equal(f.Scene, "cordoned in the reboot", h.Node().Spec.Unschedulable, true)
	machine.FinishReboot()
	scene.Equal(f.Scene, "newerDefaults", h.AwaitReady(lab.OldRelease).Status.NewerDefaults, true)
	scene.Equal(f.Scene, "reboots", h.Stats().Reboots, 1)
	scene.Equal(f.Scene, "the Node's boot", h.Node().Status.NodeInfo.BootID, machine.Facts().BootID)
	f.checkServes(h, lab.OldRelease, 2)
	f.checkSteady(hosts[1])
}

func maintenance(f *flow) {
	hosts := f.join(2)
	h := hosts[0]
	h.Edit(scene.Annotate(v1.AnnotationMaintenanceUntil, time.Now().Add(time.Hour).Format(time.RFC3339)))
	h.AwaitReason(v1.ConditionReconciling, v1.ReasonMaintenance)
	h.AwaitReason(v1.ConditionDrained, v1.ReasonSucceeded)

	var connections int64
	f.upgradeWinhost(func() { connections = h.Stats().Connections })
	h.Edit(scene.Annotate(v1.AnnotationReconcileAt, "now"))
	f.checkSteady(hosts[1])
	for _, o := range h.History() {
		if scene.Condition(o.Status.Conditions, v1.ConditionInMaintenance).Reason != "" {
			scene.Equal(f.Scene, "InMaintenance", scene.Is(o, v1.ConditionInMaintenance), true)
			scene.Equal(f.Scene, "Drained", scene.Is(o, v1.ConditionDrained), true)
		}
	}
	scene.Equal(f.Scene, "cordoned in maintenance", h.Node().Spec.Unschedulable, true)
	scene.Equal(f.Scene, "connections in maintenance", h.Stats().Connections, connections)

	h.Edit(func(o *v1.WindowsHost) { delete(o.Annotations, v1.AnnotationMaintenanceUntil) })
	scene.Equal(f.Scene, "newerDefaults", h.AwaitReady(lab.OldRelease).Status.NewerDefaults, true)
	f.checkServes(h, lab.OldRelease, 1)
}

// shortenTimeout makes it short enough to wait for, and long enough for a busy machine.
func shortenTimeout(spec *v1.WindowsHostPoolSpec) { spec.Rollout.ReadyTimeout = "20s" }

func rollback(f *flow) {
	hosts := f.join(2)
	h := hosts[0]
	f.pool.Edit(shortenTimeout)
	f.pool.AwaitDone()
	startBroken := f.holdSwitch(h, lab.BrokenRelease)
	reached, stopBroken := h.Hold(windows.OpStopService, protocol.KubeletService)
	startBroken()
	f.AwaitClosed("the rollback is about to stop the kubelet", reached)

	f.upgradeWinhost(func() {
		// The way back is not meant to time out, however long the test holds it.
		f.pool.Edit(func(spec *v1.WindowsHostPoolSpec) { spec.Rollout.ReadyTimeout = "" })
	})
	stopBroken()
	h.AwaitReason(v1.ConditionStalled, v1.ReasonRolledBack, lab.BrokenRelease)
	f.checkServes(h, lab.OldRelease, 3)
	f.checkSteady(hosts[1])
}

func halt(f *flow) {
	hosts := f.join(2)
	canary, other := hosts[0], hosts[1]
	f.pool.Canary(canary)
	f.pool.Edit(shortenTimeout)
	f.pool.Upgrade(lab.BrokenRelease)
	awaitHalt := func() {
		canary.AwaitReason(v1.ConditionStalled, v1.ReasonRolledBack, lab.BrokenRelease)
		other.AwaitReason(v1.ConditionReconciling, v1.ReasonRolloutHalted, canary.Key.Name)
	}
	awaitHalt()

	f.upgradeWinhost(nil)
	canary.InspectNow()
	other.InspectNow()
	awaitHalt()
	f.checkServes(canary, lab.OldRelease, 3)

	// The last release kept the failure in the host's record, which now goes.
	canary.Delete().AwaitGone()
	other.InspectNow()
	other.AwaitReason(v1.ConditionReconciling, v1.ReasonRolloutHalted)
	f.pool.Upgrade(lab.OldRelease)
	f.checkSteady(other)
}

func settings(f *flow) {
	h := f.join(1)[0]
	f.pool.Edit(func(spec *v1.WindowsHostPoolSpec) {
		spec.Settings.DefenderExclusions = true
		spec.Settings.RegistryMirrors = []v1.RegistryMirror{{Source: "registry.example.com", Mirrors: []string{"mirror.example.com"}}}
	})
	f.Until("the exclusions are in place", func() bool { return len(h.Windows().Exclusions()) > 0 })
	f.pool.AwaitDone()
	h.InspectNow()

	var stored string
	starts, exclusions := h.Stats().ServiceStarts, h.Windows().Exclusions()
	f.upgradeWinhost(func() { stored = string(readFile(f.Scene, h, layout.Settings())) })
	f.checkSteady(h)
	scene.Equal(f.Scene, "settings.json", string(readFile(f.Scene, h, layout.Settings())), stored)
	scene.Equal(f.Scene, "the exclusions are the same", slices.Equal(h.Windows().Exclusions(), exclusions), true)

	// Only settings.json tells which exclusions are winhost's to remove.
	f.pool.Edit(func(spec *v1.WindowsHostPoolSpec) { spec.Settings.DefenderExclusions = false })
	f.Until("the exclusions are gone", func() bool { return len(h.Windows().Exclusions()) == 0 })
	scene.Equal(f.Scene, "no service was restarted", maps.Equal(h.Stats().ServiceStarts, starts), true)
}

// awaitRefreshed waits until a host serves on the newer defaults.
func (f *flow) awaitRefreshed(h *scene.Host) {
	f.T.Helper()
	h.Await("Ready on the newer defaults", func(o *v1.WindowsHost) bool { return scene.Is(o, v1.ConditionReady) && !o.Status.NewerDefaults })
	scene.Equal(f.Scene, "kubelet starts", h.Starts(protocol.KubeletService), 2)
	scene.Equal(f.Scene, "the configuration requires CRI", requiresCRI(f.Scene, h), true)
}

func refreshHost(f *flow) {
	hosts := f.join(2)
	h := hosts[0]
	f.upgradeWinhost(nil)
	f.checkSteady(hosts...)
	scene.Equal(f.Scene, "the configuration requires CRI", requiresCRI(f.Scene, h), false)

	pod := h.Pod()
	h.Edit(scene.Annotate(v1.AnnotationRefreshAt, "now"))
	f.awaitRefreshed(h)
	scene.Equal(f.Scene, "the pod is left", f.Exists(pod), false)
	f.checkServes(h, lab.OldRelease, 2)
	f.checkSteady(hosts[1])
}

func refreshPool(f *flow) {
	hosts := f.join(3)
	rest, canary := hosts[:2], hosts[2]
	f.pool.Canary(canary)
	f.upgradeWinhost(nil)
	f.checkSteady(hosts...)

	reached, release := canary.Hold(windows.OpStopService, protocol.KubeletService)
	f.pool.Annotate(v1.AnnotationRefreshAt, "now")
	f.AwaitClosed("the canary is in its switch", reached)
	for _, h := range rest {
		h.AwaitReason(v1.ConditionReconciling, v1.ReasonWaitingForCanary, canary.Key.Name)
		scene.Equal(f.Scene, "newerDefaults of a host that waits", h.Get().Status.NewerDefaults, true)
		h.CheckUndisturbed()
	}
	release()
	for _, h := range hosts {
		f.awaitRefreshed(h)
	}
	f.pool.AwaitDone()
	f.CheckCordons(3, hosts...)
}
