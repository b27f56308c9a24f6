//go:build bench

package bench

import (
	"testing"

	"github.com/winhost-dev/winhost/internal/lab"
	"github.com/winhost-dev/winhost/internal/lab/simhost"
)

func BenchmarkSilentNeighbours(b *testing.B) {
	const hosts = 100
	join := func(silent int, together bool) float64 {
		f := newFleet(b, lab.Options{Hosts: hosts + silent})
		defer f.close()
		var first, rest []*lab.Host
		for i, h := range f.hosts {
			isSilent := silent > 0 && i%2 == 0
			if isSilent {
				check(b, h.SetFault(simhost.FaultBlackhole))
			}
			if isSilent && !together {
				first = append(first, h)
			} else {
				rest = append(rest, h)
			}
		}
		f.create(first)
		f.awaitCount("are being dialled", len(first), func() (dialled int) {
			for _, count := range f.reasons() {
				dialled += count
			}
			return dialled
		})
		return timed(func() {
			f.create(rest)
			f.awaitServing(lab.OldRelease, hosts)
		})
	}
	var alone, beside, together samples
	for range *runs {
		alone, beside, together = append(alone, join(0, false)), append(beside, join(hosts, false)), append(together, join(hosts, true))
	}
	compare := func(measure string, with samples) {
		ratio := with.median() / alone.median()
		report(9, measure, "At most 1.2 times as long as alone", ratio <= 1.2, "%.2f times: %s against %s", ratio, with.text(1, "s"), alone.text(1, "s"))
	}
	compare("Joining 100 healthy hosts beside 100 silent ones that are being dialled", beside)
	compare("The same, with the silent ones' objects created in that time too", together)
}
