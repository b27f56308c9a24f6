// Package rollout decides, without side effects, which hosts may be disrupted
// now and why the others wait.
package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

// Member is a host that shares a budget.
type Member struct {
	Name string
	// Version is the release that it should run, and Runs the one that it does.
	Version, Runs string
	// PatchSet is the one that it should have, unless that has nothing for its
	// build or it is past that. Patched means that it has.
	PatchSet string
	Patched  bool
	// Revision is that of its status.
	Revision string
	// Labels are its Node's. They must not be changed.
	Labels map[string]string
	// Overrides are the settings of its pool's revision that its own hide.
	Overrides sets.Set[string]
	// Joined is true once its Node has been Ready.
	Joined    bool
	NodeReady bool
	// ReadySince is when its Node last became Ready.
	ReadySince time.Time
	// Cordoned is true whoever placed the cordon.
	Cordoned bool
	// Unverified is true while a change to it has not passed its checks.
	Unverified bool
	// Unchecked is true if it got its release or patch set with no disruption, and has yet to pass a probe.
	Unchecked bool
	// TakenOut is true while it has yet to pass the postReady hooks of a disruption that is over.
	TakenOut bool
	// Unreadable is true if its record is, so that it may be in any state.
	Unreadable bool
	// Orphan is a Node whose WindowsHost went away in the middle of a change.
	Orphan bool
	// Left is true if it has gone, or moved to another pool, and only its slot still counts.
	Left bool
	// Changing and Lent both hold a slot. A machine is lent for maintenance.
	Changing, Lent bool
	// Aside is true if it is suspended or being deleted, and Excused if it was
	// also out of service through no doing of winhost's.
	Aside, Excused bool

	// Wants are the trials that it has yet to start, apart from a revision's.
	// One with no ID stands for any of its kind.
	Wants []Trial
	// Trying are those that it has started and not passed.
	Trying []Trial
	Passed []Proof
}

// Unavailable reports whether a member's node cannot be counted on to run pods.
func (m Member) Unavailable() bool {
	return m.Changing || m.Lent || !m.NodeReady || m.Cordoned || m.Unverified || m.TakenOut || m.Unreadable
}

// counts reports whether a member is part of the capacity that the budget guards.
func (m Member) counts() bool { return m.Joined && !m.Excused }

// Calm reports whether a member adds to a budget's capacity, and takes nothing from it.
func (m Member) Calm() bool { return m.counts() && !m.Unavailable() }

// Pool is all that a request is judged against.
type Pool struct {
	Name  string
	Rules *Rules
	// Others are the members but the one that asks.
	Others []Member
	// Calm is how many of Others, from the first, are known to be calm and no
	// named canary. A grant does not look at each of those. It may be 0.
	Calm     int
	Failures []Failure
	// Good are the last revision, and the last patch for each build, that got past the canaries.
	Good []Trial
	// Earlier are the pools of Rules.After, and then those that they go after.
	Earlier []Earlier
	// Neighbours are the other hosts of every pool. Only Rules.SpreadKey needs them.
	Neighbours []Member
	// CalmNeighbours are left out of those. They are calm, and have the host's value of that key.
	CalmNeighbours int
}

// Urgency says which of the rules hold a request. The budget and a halt always do.
type Urgency string

// Urgencies.
const (
	// Ordinary waits for every rule.
	Ordinary Urgency = ""
	// Expedited skips the window, a freeze, the canary, an approval and the order of pools.
	Expedited Urgency = "Expedited"
	// Removal skips a pause as well.
	Removal Urgency = "Removal"
	// Recovery is like Removal, for putting right a node that is down.
	Recovery Urgency = "Recovery"
)

// Request is a host's wish to be disrupted.
type Request struct {
	Host Member
	// Trials are what its change has in common with those of other hosts.
	Trials  []Trial
	Urgency Urgency
	Change
}

// Decision is whether a host may be disrupted.
type Decision struct {
	// Reason is empty if it may.
	Reason v1.Reason
	// Why names what is in the way, and the ways out.
	Why string
	// Details name no more than Why does.
	Details v1.Details
	// Until is when time alone changes the answer, or zero.
	Until time.Time
	// Held means that it is people who hold the change back, so that a node which serves counts as Ready.
	Held bool
}

// Go reports whether the host may be disrupted.
func (d Decision) Go() bool { return d.Reason == "" }

// Decide is the one gate that every disruption goes through.
func Decide(pool Pool, request Request, now time.Time) Decision {
	if d := Revoke(pool, request); !d.Go() {
		return d
	}
	if request.Urgency == Ordinary {
		d := AwaitWindow(pool.Rules, now)
		if d.Go() {
			d = AwaitEarlier(pool, request, now)
		}
		if d.Go() {
			d = AwaitCanaries(pool, request, now)
		}
		if !d.Go() {
			if !request.Host.NodeReady {
				d.Why += "; a node that is down gets only repairs until then, and to let this change go now, run: kubectl winhost expedite " + request.Host.Name
			}
			return d
		}
	}
	if d := awaitBudget(pool.Rules.MaxUnavailable, pool.Calm, pool.Others[pool.Calm:], request.Host, ""); !d.Go() {
		return d
	}
	return awaitSpread(pool, request.Host)
}

// Revoke is the part of a decision that also ends a drain that has begun. It
// does not look at the other members.
func Revoke(pool Pool, request Request) Decision {
	if d := Halt(pool, request.Trials...); !d.Go() {
		return d
	}
	if pool.Rules.Paused && (request.Urgency == Ordinary || request.Urgency == Expedited) {
		return Decision{Reason: v1.ReasonPaused, Why: "the pool's rollout is paused", Details: v1.Details{Cause: v1.CausePoolPaused}, Held: true}
	}
	return earlierHalt(pool, request)
}

// AwaitWindow holds a request in a freeze, and outside the windows.
func AwaitWindow(rules *Rules, now time.Time) Decision {
	open, next := rules.NextWindow(now)
	switch thaw := rules.FrozenUntil(now); {
	case open:
		return Decision{}
	case !thaw.IsZero():
		return Decision{Reason: v1.ReasonFrozen, Why: "the pool is in a freeze, and may next change at " + next.Format(time.RFC3339), Until: thaw, Held: true}
	}
	return Decision{Reason: v1.ReasonOutsideWindow, Why: "the next maintenance window opens at " + next.Format(time.RFC3339), Until: next, Held: true}
}

// Scheduled reports whether a reason is one of AwaitWindow's.
func Scheduled(reason v1.Reason) bool {
	return reason == v1.ReasonOutsideWindow || reason == v1.ReasonFrozen
}

func names(members []Member, where func(Member) bool) (names []string) {
	for _, m := range members {
		if where(m) {
			names = append(names, m.Name)
		}
	}
	return names
}

func filter(members []Member, where func(*Member) bool) (found []Member) {
	for i := range members {
		if where(&members[i]) {
			found = append(found, members[i])
		}
	}
	return found
}

// atLeast stops as soon as it has found that many. It starts from the end, where
// the members that have changed last are.
func atLeast(count int, members []Member, where func(*Member) bool) bool {
	for i := len(members) - 1; i >= 0 && count > 0; i-- {
		if where(&members[i]) {
			count--
		}
	}
	return count <= 0
}

// shown is how many hosts are named in one list.
const shown = 3

// others are the hosts that Some names.
func others(cause v1.Cause, names []string) (hosts []v1.OtherHost) {
	for _, name := range slices.Sorted(slices.Values(names))[:min(len(names), shown)] {
		hosts = append(hosts, v1.OtherHost{Name: name, Cause: cause})
	}
	return hosts
}

// Some names the first few hosts, so that a message stays short in a large fleet.
func Some(names []string) string {
	names = slices.Sorted(slices.Values(names))
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
