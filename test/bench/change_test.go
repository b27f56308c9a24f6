//go:build bench

package bench

import (
	"fmt"
	"time"

	"github.com/winhost-dev/winhost/internal/lab"
)

const (
	progressInterval = time.Minute
	sampleInterval   = 100 * time.Millisecond
)

// change is what a join or a rollout of a whole fleet took.
type change struct {
	hosts, done int
	// first is when the first host was through.
	seconds, first float64
	processor      processorTime
	requests       requests
	// most is the most work for any one host, and connections the most that were open at once.
	most        work
	connections int
}

func (c change) finished() bool { return c.done == c.hosts }

// each is a total's share of one host, in milliseconds.
func (c change) each(seconds float64) float64 { return 1000 * seconds / float64(c.hosts) }

func (c change) requestsEach() float64 { return float64(c.requests.total()) / float64(c.hosts) }

// measure runs begin, and follows the fleet until it serves on a release or the limit has passed.
func (f *fleet) measure(name, version string, begin func() error) change {
	c := change{hosts: len(f.hosts)}
	times, audit, tally, began := processorTimes(), f.audit(), f.tally(), time.Now()
	begun := make(chan error, 1)
	go func() { begun <- begin() }()
	// Looking at every host takes a share of the machine, which must not grow with the fleet.
	interval := max(sampleInterval, time.Duration(c.hosts)*sampleInterval/1000)
	for told, minute := began, times; !c.finished() && time.Since(began) < *limit; c.seconds = time.Since(began).Seconds() {
		time.Sleep(interval)
		c.done, c.connections = f.countServing(version), max(c.connections, f.connections())
		if c.done == 0 {
			c.first = time.Since(began).Seconds()
		}
		if len(begun) > 0 {
			check(f.t, <-begun)
		}
		if time.Since(told) > progressInterval {
			fmt.Printf("  %4.0f s: %d done, %v; operator's peak %.0f MB; %s\n", c.seconds, c.done, f.reasons(), f.peakMemory(), minute.since())
			told, minute = time.Now(), processorTimes()
		}
	}
	if c.finished() {
		f.awaitQuiet()
	}
	c.processor, c.requests = times.since(), audit()
	_, c.most = tally()
	fmt.Printf("%s of %d hosts: %d done in %.1f s, the first in %.1f s; at most %d connections; operator's peak %.0f MB\n  processor: %s\n  %.1f requests a host: %s\n",
		name, c.hosts, c.done, c.seconds, c.first, c.connections, f.peakMemory(), c.processor, c.requestsEach(), c.requests.each(c.hosts))
	return c
}

func (f *fleet) measureJoin() change {
	return f.measure("join", lab.OldRelease, func() error { return f.apply(f.hosts) })
}

func (f *fleet) measureRollout() change {
	return f.measure("rollout", lab.NewRelease, func() error { return f.patchPool(fmt.Sprintf(`{"version":%q}`, lab.NewRelease)) })
}

// changes are repeats of one.
type changes []change

func (all changes) of(value func(change) float64) (s samples) {
	for _, c := range all {
		s = append(s, value(c))
	}
	return s
}

func (all changes) seconds() samples { return all.of(func(c change) float64 { return c.seconds }) }

func (all changes) requestsEach() samples { return all.of(change.requestsEach) }

func (all changes) operatorEach() samples {
	return all.of(func(c change) float64 { return c.each(c.processor.operator()) })
}

func (all changes) most() (most work) {
	for _, c := range all {
		most = work{max(most.connections, c.most.connections), max(most.commands, c.most.commands), max(most.bytes, c.most.bytes),
			max(most.bytesWhileCordoned, c.most.bytesWhileCordoned), max(most.serviceStarts, c.most.serviceStarts)}
	}
	return most
}
