package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/lab/simhost"
	"github.com/winhost-dev/winhost/internal/lab/standin"
	"github.com/winhost-dev/winhost/internal/lab/windows"
)

func TestASwitchRestartsOnlyWhatChanged(t *testing.T) {
	onNode(t, func(m *machine) {
		m.install(first)
		m.starts(1, 1)
		m.install(newKubelet)
		m.starts(1, 2)
		m.install(newBoth)
		m.starts(2, 3)
		m.succeed(inspection(true))
		m.succeed(activation(newKubelet, true))
		m.runs(newKubelet)
	})
}

func TestACrashingServiceIsUndoneAndExplainedByItsLog(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.succeed(m.staging(crashing))
		m.fail(activation(crashing, false), protocol.FailService, "unknown feature gate")
		m.equal("installed", m.report().State.Installed() != nil, false)
		m.install(first)
		m.succeed(m.staging(crashing))
		m.fail(activation(crashing, true), protocol.FailService, kubeletLog+" ends, newest first: failed to run Kubelet")
		m.runs(first)
	})
}

func TestPodsAreNotInterruptedWithoutADrain(t *testing.T) {
	onNode(t, func(m *machine) {
		m.succeed(m.staging(newKubelet))
		m.refuse(activation(newKubelet, false), protocol.FailNeedsDrain, "not drained")
	})
}

func TestAnotherNodesHostIsNotChanged(t *testing.T) {
	onNode(t, func(m *machine) {
		other := *newKubelet
		other.NodeName = "win-2"
		for _, request := range []protocol.Request{m.staging(&other), activation(&other, true), removal("win-2")} {
			m.refuse(request, protocol.FailNotOurs, "already runs node win-1")
		}
		m.scope.Cluster = "theirs"
		for _, request := range []protocol.Request{m.staging(first), activation(first, true), removal("win-1"), reboot(m)} {
			m.refuse(request, protocol.FailNotOurs, "another cluster")
		}
	})
}

func TestForeignServicesAndFilesAreLeftAlone(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.ok(m.WriteFile(extraFile, []byte("theirs")))
		m.refuse(m.staging(first), protocol.FailNotOurs, extraFile)
		m.addService("Containerd")
		m.refuse(m.staging(first), protocol.FailNotOurs, "service containerd")
		report := m.succeed(removal("win-1")).Report
		m.equal("foreign services", report.ForeignServices, []string{containerd})
		m.equal("foreign files", report.ForeignFiles, []string{extraFile})
		m.awaitRunning(containerd)
	})
}

func TestAServiceMarkedForDeletionIsMadeAgain(t *testing.T) {
	for _, name := range []string{containerd, kubelet} {
		for _, held := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/held=%t", name, held), func(t *testing.T) {
				onNode(t, func(m *machine) {
					m.succeed(m.staging(newKubelet))
					m.ok(m.Services().Delete(name))
					m.equal("altered", m.report().Drift.Altered, []string{name})
					if held {
						release := must(m.HoldService(name))
						m.fail(activation(newKubelet, true), protocol.FailService, "close the Services console")
						release()
					}
					m.succeed(activation(newKubelet, true))
					m.runs(newKubelet)
				})
			})
		}
	}
}

func TestForeignDependentsAreStartedAgainEvenAfterACrash(t *testing.T) {
	onNode(t, func(m *machine) {
		m.addService("monitor", kubelet)
		m.addService("shipper", "monitor")
		m.install(newKubelet)
		m.awaitRunning("shipper")

		m.succeed(m.staging(newBoth))
		m.SetHook(func(op windows.Operation) error {
			if op.Op == windows.OpStartService {
				return windows.ErrKilled
			}
			return nil
		})
		m.call(activation(newBoth, true))
		m.SetHook(nil)
		m.succeed(activation(newBoth, true))
		m.awaitRunning("shipper")
		m.equal("starts of the dependent", m.ServiceStarts()["monitor"], int64(3))
		m.runs(newBoth)
	})
}

func TestNoOldProcessOutlivesTheDeathOfItsPartner(t *testing.T) {
	for _, victim := range []string{"kube-log-runner.exe", "kubelet.exe"} {
		for _, launcherPID := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/launcherPID=%t", victim, launcherPID), func(t *testing.T) {
				onMachine(t, func(m *machine) {
					m.Configure(func(s *windows.Settings) { s.ReportLauncherPID = launcherPID })
					m.install(first)
					m.succeed(m.staging(newKubelet))
					for _, p := range m.Processes() {
						if strings.HasSuffix(p.Image, victim) {
							m.Process(p.PID).Kill()
						}
					}
					m.succeed(activation(newKubelet, true))
					m.runs(newKubelet)
				})
			})
		}
	}
}

func TestDriftThatNeedsNoRestartIsRepairedWithoutADrain(t *testing.T) {
	onNode(t, func(m *machine) {
		config := must(m.Services().Config(containerd))
		config.Start = protocol.StartManual
		m.ok(m.Services().Configure(containerd, config), m.RemoveAll(extraFile), m.Services().Delete(kubelet), m.Services().Stop(kubelet))
		m.eventually("the kubelet is gone", func() bool { _, exists := m.Service(kubelet); return !exists })
		m.equal("drift", m.report().Drift, protocol.Drift{Missing: []string{kubelet}, Manual: []string{containerd}, Files: []string{extraFile}})
		m.succeed(activation(first, false))
		m.runs(first)
		m.starts(1, 2)
	})
}

// The kubelet would prefer its link to the new certificate.
func TestANewCertificateReplacesTheKubeletsOwn(t *testing.T) {
	onMachine(t, func(m *machine) {
		old := m.certified(first)
		m.succeed(old)
		link, renewed := layout.PKI()+`\kubelet-client-current.pem`, layout.PKI()+`\kubelet-client-2026.pem`
		m.ok(m.WriteFile(renewed, must(m.ReadFile(layout.ClientPair()))), m.Link(link, renewed))

		reissue := m.certified(first)
		m.refuse(old, protocol.FailBadUpload, "not for the key on the host")
		m.scope.Challenge = []byte("prove it")
		identity := m.succeed(reissue).Report.Identity
		m.equal("certificate", identity.Certificate, reissue.Activate.Certificate)
		m.equal("signed", len(identity.Signature) > 0, true)
		m.equal("the link exists", m.Exists(link), false)
		m.succeed(reissue)
		m.starts(1, 2)
	})
}

// The service manager returns a command with its variables expanded.
func TestAnExpandedVariableInACommandIsNotDrift(t *testing.T) {
	onMachine(t, func(m *machine) {
		const program = `C:\other\proxy.exe`
		r := *first
		r.Services = append(slices.Clone(r.Services), protocol.Service{Name: "proxy", Command: []string{program, `--dir=%ProgramData%\proxy`}})
		r.Seal()
		m.ok(m.WriteFile(program, exe(standin.Service, "")))
		m.install(&r)
		for arguments, altered := range map[string][]string{
			`--dir=%ProgramData%\proxy`: nil, `--dir=C:\ProgramData\proxy`: nil,
			`--dir=C:\ProgramData\other`: {"proxy"}, `--log=C:\ProgramData\proxy`: {"proxy"},
		} {
			config := must(m.Services().Config("proxy"))
			config.CommandLine = program + " " + arguments
			m.ok(m.Services().Configure("proxy", config))
			m.equal(arguments, m.report().Drift.Altered, altered)
		}
	})
}

func TestAFailureQuotesNoEarlierProcess(t *testing.T) {
	onNode(t, func(m *machine) {
		r := *newBoth
		r.Files = slices.Clone(r.Files)
		config := r.File(layout.Config() + `\containerd.toml`)
		config.Content, config.Essence = "not TOML", "changed"
		r.Seal()
		m.succeed(m.staging(&r))
		m.fail(activation(&r, true), protocol.FailService, "; it wrote nothing to "+r.Service(containerd).Log)
		m.runs(first)

		logs := &protocol.Logs{Service: containerd, Lines: 100}
		starts := func() int {
			return strings.Count(m.succeed(protocol.Request{Call: protocol.CallLogs, Logs: logs}).Log, "starting containerd")
		}
		m.equal("starts in the log", starts(), 2)
		logs.SinceStart = true
		m.equal("starts since the last", starts(), 1)
	})
}

func TestContainerdAnswersForACRIThatDoesNotLoad(t *testing.T) {
	for _, required := range []bool{true, false} {
		onNode(t, func(m *machine) {
			r := *newBoth
			r.Files = slices.Clone(r.Files)
			config := r.File(layout.Config() + `\containerd.toml`)
			config.Content, config.Essence = strings.Replace(config.Content, "runhcs.v1", "runhcs.v9", 1), "changed"
			if !required {
				config.Content = strings.Replace(config.Content, "required_plugins", "# required_plugins", 1)
			}
			r.Seal()
			m.succeed(m.staging(&r))
			message := m.call(activation(&r, true)).Failure.Message
			if !strings.HasPrefix(message, "service containerd did not start") || !strings.Contains(message, "needs runtime_type") || strings.Contains(message, "booted") {
				t.Errorf("required=%t: %s", required, message)
			}
			m.runs(first)
		})
	}
}

func TestTheKubeletStartsOnlyOnceTheRuntimeAnswers(t *testing.T) {
	onNode(t, func(m *machine) {
		m.ok(m.sim.SetFault(simhost.FaultSlowRuntime))
		m.SetHook(func(op windows.Operation) error {
			if op.Op == windows.OpStartService && op.Target == kubelet {
				if err := m.AskRuntime(protocol.ContainerdPipe); err != nil {
					t.Errorf("the kubelet is started while the runtime says: %v", err)
				}
			}
			return nil
		})
		m.install(newBoth)
		m.succeed(m.staging(crashing))
		m.fail(activation(crashing, true), protocol.FailService, "service kubelet")
		m.runs(newBoth)

		// Windows has just started containerd again, and the switch leaves it be.
		next := newRelease("1.34.5", "2.2.0")
		m.succeed(m.staging(next))
		service, _ := m.Service(containerd)
		m.Process(service.Status.PID).Kill()
		m.awaitRunning(containerd)
		m.succeed(activation(next, true))
		m.runs(next)
	})
}

// Windows starts a service that has crashed as soon as it is enabled, if its recovery is due.
func TestNoKubeletCanStartInTheSecondInWhichTheLastStopped(t *testing.T) {
	deleteService := func(m *machine) { m.ok(m.sim.SetFault(simhost.FaultServiceDeleted)) }
	for name, c := range map[string]struct {
		before    func(*machine)
		to        *release
		heartbeat bool
	}{
		"an upgrade":                            {func(*machine) {}, newKubelet, true},
		"its service was deleted":               {deleteService, first, true},
		"that, and its report is not known yet": {deleteService, first, false},
		"the state file was deleted too": {func(m *machine) {
			deleteService(m)
			m.ok(m.RemoveAll(layout.State()), m.RemoveAll(extraFile))
		}, first, true},
	} {
		t.Run(name, func(t *testing.T) {
			onNode(t, func(m *machine) {
				m.succeed(m.staging(c.to))
				m.Configure(func(s *windows.Settings) { s.Speed = 1000 })
				time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
				ran, request := time.Now(), activation(c.to, true)
				if c.heartbeat {
					request.Heartbeat = ran
				}
				c.before(m)
				var enabled time.Time
				m.SetHook(func(op windows.Operation) error {
					if (op.Op == windows.OpConfigureService || op.Op == windows.OpCreateService) && op.Target == kubelet {
						enabled = time.Now()
					}
					return nil
				})
				stopped := m.succeed(request).Report.State.KubeletDownAt
				if stopped.Before(ran) || enabled.Unix() <= stopped.Unix() {
					t.Errorf("the kubelet ran at %s, is said to have stopped at %s, and was enabled at %s", ran, stopped, enabled)
				}
			})
		})
	}
}

func TestASwitchStaysUnverifiedUntilTheOperatorSaysOtherwise(t *testing.T) {
	onNode(t, func(m *machine) {
		m.succeed(m.staging(newKubelet))
		upgrade := activation(newKubelet, true)
		upgrade.Activate.Verify = true
		m.succeed(upgrade)
		revision, inspect := upgrade.Activate.Generation.Revision, inspection(true)
		m.scope.Verified = "another"
		m.equal("after word of another revision", m.succeed(inspect).Report.State.Unverified, revision)
		m.scope.Verified = revision
		m.succeed(inspect)
		m.equal("after word of this one", m.report().State.Unverified, "")

		m.scope.Verified = ""
		m.succeed(activation(first, true))
		m.succeed(upgrade)
		m.equal("after a rollback", m.succeed(activation(first, true)).Report.State.Unverified, "")
	})
}
