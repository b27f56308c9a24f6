//go:build bench

package bench

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// restartWatch is how long a restarted operator's connections are counted.
const restartWatch = 20 * time.Second

// restart counts what an operator does in the time after its start.
func (f *fleet) restart(watch func(), args ...string) (done work, cordons int, writes requests) {
	f.Operator.Stop()
	observe(f, func(n *corev1.Node, _ bool) {
		if n.Spec.Unschedulable {
			cordons++
		}
	})
	audit, tally := f.audit(), f.tally()
	check(f.t, f.Operator.Start(f.ctx, args...))
	watch()
	done, _ = tally()
	f.mu.Lock()
	defer f.mu.Unlock()
	return done, cordons, audit().writes()
}

func reportRestart(f *fleet) {
	var busiest int64
	done, cordons, _ := f.restart(func() {
		for range restartWatch / time.Second {
			tally := f.tally()
			time.Sleep(time.Second)
			second, _ := tally()
			busiest = max(busiest, second.connections)
		}
	}, "--inspect-interval=5m")
	// A steady fleet's inspections come to this many a second.
	const usualInterval = 300
	usual := float64(len(f.hosts)) / usualInterval
	report(8, fmt.Sprintf("Operator restart with %d Ready hosts", len(f.hosts)), "No service restarted, no node cordoned, no burst of connections",
		done.serviceStarts == 0 && cordons == 0 && float64(done.connections) <= 2*max(usual, 4)*restartWatch.Seconds(),
		"%d restarted, %d cordoned; %d connections in the first %.0f s, at most %d in a second (a steady fleet has %.1f)",
		done.serviceStarts, cordons, done.connections, restartWatch.Seconds(), busiest, usual)
}

func reportSteady(f *fleet) {
	interval := max(time.Duration(len(f.hosts))*20*time.Millisecond, time.Second)
	done, cordons, writes := f.restart(func() { f.awaitInspections(2) }, "--inspect-interval="+interval.String())
	report(7, "API writes for a steady fleet, drift checks included", "0", writes.total() == 0 && done.serviceStarts == 0 && cordons == 0,
		"%d over a restart and %d inspections of %d hosts, leader election aside %s", writes.total(), done.commands, len(f.hosts), writes.each(1))
}
