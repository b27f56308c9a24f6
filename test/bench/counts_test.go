//go:build bench

package bench

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/lab"
	"github.com/winhost-dev/winhost/internal/lab/labtest"
	"github.com/winhost-dev/winhost/internal/lab/simhost"
	"github.com/winhost-dev/winhost/internal/lab/sshd"
)

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestEachHostCostsTheSameFewCommandsBytesAndRequests(t *testing.T) {
	const hosts = 40
	f := newFleet(t, lab.Options{Hosts: hosts})
	few := func(what string, made requests) {
		t.Helper()
		if made.total() > requestsTarget*hosts || made.total() < hosts {
			t.Errorf("%.1f requests for each %s: %s", float64(made.total())/hosts, what, made.each(hosts))
		}
	}

	tally, audit := f.tally(), f.audit()
	f.join()
	f.awaitQuiet()
	sum, _ := tally()
	equal(t, "connections for the joins", sum.connections, hosts)
	equal(t, "commands for the joins, with the one that finds no agent", sum.commands, 4*hosts)
	few("join", audit())

	tally, audit = f.tally(), f.audit()
	f.upgrade(lab.NewRelease)
	f.awaitQuiet()
	sum, most := tally()
	// A host that waits far back for its slot hangs up.
	equal(t, "the most connections for an upgrade", most.connections, 2)
	sum.connections = 0
	equal(t, "the upgrades", sum, work{commands: 3 * hosts, bytes: hosts * f.kubeletBundles(lab.NewRelease), serviceStarts: hosts})
	few("upgrade", audit())

	var all v1.WindowsHostList
	check(t, f.cache.List(f.ctx, &all))
	for _, h := range all.Items {
		// Each is there twice, even if it was too brief for a write of its own.
		for _, phase := range []v1.Phase{v1.PhasePreparing, v1.PhaseStaging, v1.PhaseActivating, v1.PhaseReady} {
			if spans := slices.DeleteFunc(slices.Clone(h.Status.Phases), func(s v1.PhaseSpan) bool { return s.Phase != phase }); len(spans) < 2 {
				t.Errorf("%s has the phases %v", h.Name, h.Status.Phases)
			}
		}
	}

	var warnings corev1.EventList
	check(t, f.Client.List(f.ctx, &warnings, client.InNamespace(f.Namespace), client.MatchingFields{"type": corev1.EventTypeWarning}))
	for _, event := range warnings.Items {
		t.Errorf("%s got a warning: %s", event.InvolvedObject.Name, event.Message)
	}

	done, cordons, writes := f.restart(func() { f.awaitInspections(3) }, "--inspect-interval=2s")
	equal(t, "writes by a restarted operator that checks for drift", writes.each(1), "")
	equal(t, "services restarted", done.serviceStarts, 0)
	equal(t, "bytes sent", done.bytes, 0)
	equal(t, "cordons", cordons, 0)
}

func noise(name string, size int) program {
	content := make([]byte, size)
	must(rand.NewChaCha8([32]byte{name[0]}).Read(content))
	return program{name: name, content: content}
}

func TestAnInterruptedUploadKeepsWhatHadArrived(t *testing.T) {
	t.Parallel()
	// The limit keeps what the retry sends before it is noticed below the size of a part.
	f := newFleet(t, lab.Options{Hosts: 1, OperatorArgs: []string{"--max-bandwidth=16M"}})
	f.join()
	h, programs := f.hosts[0], []program{noise("a", 64<<20), noise("b", 64<<20)}
	var whole int64
	for _, p := range programs {
		whole += pack(t, p.name, p.content).Size
	}
	release, tally := f.releaseWith(programs...), f.tally()
	check(t, h.SSH().Configure(func(s *sshd.Settings) { s.Upload = sshd.UploadCutLater }))
	f.editPool(fmt.Sprintf(`{"version":%q}`, release))

	arrived := func() (bytes int64) {
		dir := protocol.Join(h.SSH().Profile(), protocol.ProfileDir)
		for _, name := range h.Windows().List(dir) {
			if content, err := h.Windows().ReadFile(protocol.Join(dir, name)); err == nil && strings.HasSuffix(name, ".bundle") {
				bytes += int64(len(content))
			}
		}
		return bytes
	}
	var kept int64
	labtest.Eventually(t, func() error {
		if kept = arrived(); kept == 0 {
			return errors.New("no part has arrived")
		}
		return nil
	})
	var beforeRetry int64
	labtest.Eventually(t, func() error {
		// Writes that were on their way can land just after the cut.
		sum, _ := tally()
		if beforeRetry = sum.bytes; sum.connections < 2 {
			return errors.New("the operator has not connected again")
		}
		return nil
	})
	f.awaitServing(release, 1)
	if sum, _ := tally(); sum.connections != 2 || sum.bytes-beforeRetry > whole-kept {
		t.Errorf("%d of %d bytes had arrived, and the retry sent %d; there were %d connections", kept, whole, sum.bytes-beforeRetry, sum.connections)
	}
}

func TestACanaryIsSentItsFilesAheadOfTheQueue(t *testing.T) {
	t.Parallel()
	const hosts, size = 6, 2 << 20
	f := newFleet(t, lab.Options{Hosts: hosts})
	f.join()
	check(t, f.Operator.Start(f.ctx, "--max-transfers=1", "--max-bandwidth=2M"))
	release := f.releaseWith(noise("a", size))
	f.awaitRelease(release)

	canary := f.hosts[hosts-1].Name
	var staged []string
	var queued bool
	observe(f, func(h *v1.WindowsHost, _ bool) {
		for _, c := range h.Status.Conditions {
			queued = queued || strings.Contains(c.Message, "(--max-transfers is 1, --max-bandwidth is 2M)")
			if c.Type == string(v1.ConditionStaged) && c.Message == "release "+release+" is on the machine" && !slices.Contains(staged, h.Name) {
				staged = append(staged, h.Name)
			}
		}
	})
	f.editPool(fmt.Sprintf(`{"version":%q,"rollout":{"canary":{"hosts":[%q]}}}`, release, canary))
	f.awaitServing(release, hosts)
	f.mu.Lock()
	defer f.mu.Unlock()
	// Another host may have had the turn before the canary asked for it.
	if !slices.Contains(staged[:2], canary) || !queued {
		t.Errorf("the hosts were staged in the order %v, and %s is the canary; status told of the queue: %v", staged, canary, queued)
	}
}

func TestHostsQueueForFilesWithAPlaceAndNoConnection(t *testing.T) {
	t.Parallel()
	const hosts = 8
	// At this rate the first host's agent takes minutes.
	f := newFleet(t, lab.Options{Hosts: hosts, OperatorArgs: []string{"--max-transfers=1", "--max-bandwidth=32Ki"}})
	places := map[string]int32{}
	observe(f, func(h *v1.WindowsHost, _ bool) {
		delete(places, h.Name)
		if ready := meta.FindStatusCondition(h.Status.Conditions, string(v1.ConditionReady)); ready != nil && ready.Reason == string(v1.ReasonWaitingForTransfer) {
			places[h.Name] = h.Status.Details.Place
		}
	})
	f.create(f.hosts)
	labtest.Eventually(t, func() error {
		f.mu.Lock()
		defer f.mu.Unlock()
		if got := slices.Sorted(maps.Values(places)); !slices.Equal(got, []int32{1, 2, 3, 4, 5, 6, 7}) {
			return fmt.Errorf("the places are %v", got)
		}
		return nil
	})
	// The next in line may have logged in, if the first was slow to.
	f.awaitConnections(2)
	check(t, f.Operator.Start(f.ctx, "--max-bandwidth=0"))
	f.awaitServing(lab.OldRelease, hosts)
}

func TestAHostThatTurnsOutToNeedFilesHangsUpFarBackInTheQueue(t *testing.T) {
	t.Parallel()
	const hosts = 6
	f := newFleet(t, lab.Options{Hosts: hosts, OperatorArgs: []string{"--max-transfers=1", "--max-bandwidth=32Ki"}})
	// A host whose last call has failed tries again without waiting for a turn.
	for _, h := range f.hosts {
		check(t, h.SetFault(simhost.FaultRefuse))
	}
	f.create(f.hosts)
	f.awaitReason(v1.ReasonConnectionRefused, hosts)
	for _, h := range f.hosts {
		check(t, h.SetFault(simhost.FaultNone))
	}
	f.awaitReason(v1.ReasonWaitingForTransfer, hosts-1)
	// They are for the host that is sent files, and the next.
	f.awaitConnections(2)
}

func TestOnlyTheHostsThatHaveASlotOrAreNextStayConnected(t *testing.T) {
	t.Parallel()
	const hosts, slots = 12, 2
	f := newFleet(t, lab.Options{Hosts: hosts})
	f.join()
	f.editPool(fmt.Sprintf(`{"version":%q,"rollout":{"maxUnavailable":%d,"hooks":{"preDrain":[{"name":"hold","gate":{}}]}}}`, lab.NewRelease, slots))
	f.awaitReason(v1.ReasonWaitingForHook, slots)
	f.awaitReason(v1.ReasonWaitingForSlot, hosts-slots)
	f.awaitConnections(2 * slots)
}

// awaitConnections allows for a machine's learning a moment later that the operator has hung up.
func (f *fleet) awaitConnections(atMost int) {
	f.t.Helper()
	labtest.Eventually(f.t, func() error {
		if open := f.connections(); open > atMost {
			return fmt.Errorf("%d connections are open", open)
		}
		return nil
	})
}
