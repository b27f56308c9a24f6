//go:build bench

package bench

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winhost-dev/winhost/internal/host/transfer"
	"github.com/winhost-dev/winhost/internal/lab"
	"github.com/winhost-dev/winhost/internal/lab/labtest"
)

const (
	memoryTarget   = 256
	requestsTarget = 20
)

// scale is what was measured at one size of fleet.
type scale struct {
	hosts           int
	joins, rollouts changes
	memory          samples
}

func newMeasuredFleet(b *testing.B, options lab.Options) *fleet {
	debug.FreeOSMemory()
	// A drift check of a host that waits long for its slot is no part of its upgrade.
	options.OperatorArgs = []string{"--inspect-interval=2h"}
	return newFleet(b, options)
}

// measure joins a fleet, and rolls out a new kubelet to it.
func (s *scale) measure(b *testing.B) *fleet {
	f := newMeasuredFleet(b, lab.Options{Hosts: s.hosts})
	join := f.measureJoin()
	rollout := f.measureRollout()
	if !join.finished() || !rollout.finished() {
		b.Fatalf("the hosts' reasons: %v", f.reasons())
	}
	s.joins, s.rollouts, s.memory = append(s.joins, join), append(s.rollouts, rollout), append(s.memory, f.peakMemory())
	return f
}

// BenchmarkFleet takes its sizes in turn, so that a drift in the machine's speed meets them all.
func BenchmarkFleet(b *testing.B) {
	last := labtest.BuildLastRelease(b, nil)
	small, big := &scale{hosts: *large / 10}, &scale{hosts: *large}
	var lastJoins changes
	for run := range max(*runs, *largeRuns) {
		if run < *runs {
			small.measure(b).close()
		}
		if run >= *largeRuns {
			continue
		}
		f := big.measure(b)
		if run == 0 {
			reportIdle(f)
			reportRestart(f)
			reportSteady(f)
			reportWork(f, small, big)
		}
		f.close()
		f = newMeasuredFleet(b, lab.Options{Hosts: big.hosts, BinDir: last.BinDir, Manifests: last.Manifests})
		lastJoins = append(lastJoins, f.measureJoin())
		f.close()
	}
	reportJoins(small, big, lastJoins)
	report(6, fmt.Sprintf("Operator's peak memory, joining and upgrading %d hosts", big.hosts), "At most 256 MB", slices.Max(big.memory) <= memoryTarget,
		"%s", big.memory.text(0, "MB"))
	reportRequests(small, big)
	sizes := []*scale{small, big}
	if *largest > 0 {
		sizes = append(sizes, measureLargest(b, big))
	}
	reportProcessor(sizes, lastJoins)
	if *plotFile != "" {
		writePlot(b, sizes...)
	}
}

func reportJoins(small, big *scale, lastJoins changes) {
	took, ratio := big.joins.seconds(), big.joins.seconds().median()/small.joins.seconds().median()
	report(5, fmt.Sprintf("Joining %d hosts", big.hosts), fmt.Sprintf("At most 12 times as long as %d; aim for 2 minutes", small.hosts), ratio <= 12,
		"%.1f times: %s against %s", ratio, took.text(0, "s"), small.joins.seconds().text(1, "s"))
	share := took.median() / lastJoins.seconds().median()
	first := func(c change) float64 { return c.first }
	report(5, fmt.Sprintf("The same, beside release %.7s", labtest.LastRelease), "Half its time", share <= 0.5 && lastJoins[0].finished(),
		"%.0f%%: %s against %s. The first node is Ready after %s against %s", 100*share, took.text(0, "s"), lastJoins.seconds().text(0, "s"),
		big.joins.of(first).text(1, "s"), lastJoins.of(first).text(1, "s"))
}

func reportRequests(small, big *scale) {
	joins, rollouts := slices.Concat(small.joins, big.joins).requestsEach(), slices.Concat(small.rollouts, big.rollouts).requestsEach()
	report(10, "API requests for a join; for an upgrade, with its history", "At most 20 each", slices.Max(slices.Concat(joins, rollouts)) <= requestsTarget,
		"%s; %s, at %d and %d hosts", joins.text(1, ""), rollouts.text(1, ""), small.hosts, big.hosts)
	each, smallEach := big.rollouts.requestsEach(), small.rollouts.requestsEach()
	report(10, fmt.Sprintf("API requests for each host, in a rollout to %d at 10%%", big.hosts), fmt.Sprintf("No more than at %d hosts", small.hosts),
		each.median() <= smallEach.median(), "%s against %s; the rollout takes %s", each.text(1, ""), smallEach.text(1, ""), big.rollouts.seconds().text(0, "s"))

	open, slots := big.rollouts.of(func(c change) float64 { return float64(c.connections) }), big.hosts/10
	report(11, "Connections in that rollout", "Only for hosts that hold a slot, are next for one, or are being sent files",
		int(slices.Max(open)) <= 2*slots+2*transfer.DefaultTurns, "At most %s at once, with %d slots and %d transfers", open.text(0, ""), slots, transfer.DefaultTurns)
}

// reportProcessor calls a cost flat if no larger fleet's is a fifth above the smallest's.
func reportProcessor(sizes []*scale, lastJoins changes) {
	var joins, rollouts samples
	var joinText, rolloutText []string
	for _, s := range sizes {
		for _, of := range []struct {
			changes changes
			costs   *samples
			text    *[]string
		}{{s.joins, &joins, &joinText}, {s.rollouts, &rollouts, &rolloutText}} {
			if len(of.changes) > 0 && of.changes[0].finished() {
				each := of.changes.operatorEach()
				*of.costs, *of.text = append(*of.costs, each.median()), append(*of.text, fmt.Sprintf("%s at %d", each.text(0, "ms"), s.hosts))
			}
		}
	}
	flat := func(costs samples) bool { return len(costs) == len(sizes) && slices.Max(costs) <= 1.2*costs[0] }
	report(12, "The operator's processor time for a join", "30 ms", slices.Max(joins) <= 30, "%s. Release %.7s takes %s at %d",
		strings.Join(joinText, ", "), labtest.LastRelease, lastJoins.operatorEach().text(0, "ms"), lastJoins[0].hosts)
	report(12, "The same, and that for an upgrade, as the fleet grows", "Flat", flat(joins) && flat(rollouts), "An upgrade takes %s", strings.Join(rolloutText, ", "))
}

// reportIdle gives the floor under every fleet's time: what its kubelets' Leases cost.
func reportIdle(f *fleet) {
	const watch = 20 * time.Second
	times := processorTimes()
	time.Sleep(watch)
	used := times.since()
	report(15, fmt.Sprintf("Processor that %d idle nodes take", len(f.hosts)), "None; it is the floor", true,
		"%.2f cores in the control plane, %.2f in the simulated hosts and %.2f in the operator",
		used.controlPlane()/watch.Seconds(), used.hosts()/watch.Seconds(), used.operator()/watch.Seconds())
}

func reportWork(f *fleet, small, big *scale) {
	join, upgrade := slices.Concat(small.joins, big.joins).most(), slices.Concat(small.rollouts, big.rollouts).most()
	report(2, "Commands for a join, and for an upgrade", "At most 3 each, plus one that finds no agent; one connection, and one more after a long wait",
		join.commands <= 4 && upgrade.commands <= 3 && join.connections <= 2 && upgrade.connections <= 2,
		"The most for any host: %d on %d for a join, that one included; %d on %d for an upgrade",
		join.commands, join.connections, upgrade.commands, upgrade.connections)
	changed := f.kubeletBundles(lab.NewRelease)
	report(3, "Bytes for an upgrade", "Only the artifacts that changed, compressed; none while cordoned",
		upgrade.bytes == changed && upgrade.bytesWhileCordoned == 0,
		"%d, where the two changed artifacts are %d compressed; %d while cordoned", upgrade.bytes, changed, upgrade.bytesWhileCordoned)
}
