//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/winhost-dev/winhost/internal/lab"
)

// measureLargest reports how far the largest fleet gets, beside a smaller one.
func measureLargest(b *testing.B, beside *scale) *scale {
	const memoryTarget, slowerTarget = 512, 1.2
	s := &scale{hosts: *largest}
	f := newMeasuredFleet(b, lab.Options{Hosts: s.hosts})
	defer f.close()
	row := func(measure string, c change, smaller changes) {
		target := fmt.Sprintf("Finishes, in at most 1.2 times the time for each host at %d", beside.hosts)
		if !c.finished() {
			report(13, measure, target, false, "%d were done after %.0f s", c.done, c.seconds)
			return
		}
		ratio := c.each(c.seconds) / smaller[0].each(smaller.seconds().median())
		report(13, measure, target, ratio <= slowerTarget, "%.2f times: %.0f s, with %.1f API requests a host and at most %d connections",
			ratio, c.seconds, c.requestsEach(), c.connections)
	}
	s.joins = changes{f.measureJoin()}
	if row(fmt.Sprintf("Joining %d hosts", s.hosts), s.joins[0], beside.joins); s.joins[0].finished() {
		s.rollouts = changes{f.measureRollout()}
		row("Upgrading them at 10%", s.rollouts[0], beside.rollouts)
	}
	s.memory = samples{f.peakMemory()}
	report(14, "Operator's peak memory in that", "Under 512 MB", s.memory[0] < memoryTarget, "%s", s.memory.text(0, "MB"))
	return s
}
