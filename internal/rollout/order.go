package rollout

import (
	"fmt"
	"slices"
	"time"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

// Change is what a request brings that other pools, or a person, must have seen first.
type Change struct {
	// Revision is the host's status.revision.
	Revision string
	// Release and PatchSet are empty unless they are new to the host.
	Release, PatchSet string
	// Joining puts no pod at risk, so what the earlier pools have accepted as good will do.
	Joining bool
}

func (c Change) String() string {
	switch {
	case c.PatchSet == "":
		return "release " + c.Release
	case c.Release == "":
		return "patch set " + c.PatchSet
	}
	return fmt.Sprintf("release %s and patch set %s", c.Release, c.PatchSet)
}

// Earlier is a pool that another goes after. Its Others are all its members,
// and its Rules are nil if it is missing or invalid.
type Earlier struct {
	Pool
	// Held means that people hold its rollout back, and Empty that it has no hosts.
	Held, Empty bool
	indirect    bool
}

// FindEarlier fills in Earlier. Of a pool that is not in Rules.After itself, only a halt counts.
func (p *Pool) FindEarlier(find func(name string, needsMembers bool) Earlier) {
	names := slices.Clone(p.Rules.After)
	for i := 0; i < len(names); i++ {
		if slices.Contains(names[:i], names[i]) {
			continue
		}
		earlier := find(names[i], i < len(p.Rules.After))
		earlier.indirect = i >= len(p.Rules.After)
		if p.Earlier = append(p.Earlier, earlier); earlier.Rules != nil {
			names = append(names, earlier.Rules.After...)
		}
	}
}

// earlierHalt holds a release or a patch set while an earlier pool is halted.
func earlierHalt(pool Pool, request Request) Decision {
	if request.Release == "" && request.PatchSet == "" || request.Urgency == Recovery {
		return Decision{}
	}
	for _, earlier := range pool.Earlier {
		trials := slices.Clone(request.Trials)
		for _, failure := range earlier.Failures {
			// The halt of a patch stays when the pool has moved on to another.
			if failure.Trial.Kind != TrialPatch || slices.ContainsFunc(earlier.Others, func(m Member) bool { return m.Patched && m.proof(failure.Trial) != nil }) {
				trials = append(trials, failure.Trial)
			}
		}
		switch {
		case earlier.Rules == nil || Halt(earlier.Pool, trials...).Go():
		case earlier.Empty:
			// Only its hosts could lift the halt.
			return earlier.wait(v1.CauseEarlierPoolDiffers, "is halted with no hosts left; give it one, or take it out of spec.rollout.after")
		default:
			return earlier.wait(v1.CauseEarlierPoolHalted, "its rollout is halted")
		}
	}
	return Decision{}
}

// AwaitEarlier holds a release or a patch set until each earlier pool is healthy on it.
func AwaitEarlier(pool Pool, request Request, now time.Time) Decision {
	if d := earlierHalt(pool, request); !d.Go() {
		return d
	}
	for _, earlier := range pool.Earlier {
		for _, part := range []Change{{Release: request.Release}, {PatchSet: request.PatchSet}} {
			if part == (Change{}) || earlier.indirect {
				continue
			}
			part.Joining = request.Joining
			if d := earlier.awaitHealth(part, now); !d.Go() {
				return d
			}
		}
	}
	return Decision{}
}

func (e Earlier) wait(cause v1.Cause, format string, args ...any) Decision {
	return Decision{Reason: v1.ReasonWaitingForPool, Details: v1.Details{Cause: cause, Pool: e.Name},
		Why: fmt.Sprintf("pool %s goes first, and ", e.Name) + fmt.Sprintf(format, args...)}
}

// awaitHealth is for a release or a patch set alone.
func (e Earlier) awaitHealth(part Change, now time.Time) Decision {
	if e.Rules == nil {
		return e.wait(v1.CauseEarlierPoolDiffers, "is missing or invalid; correct it, or take it out of spec.rollout.after")
	}
	anyHost := func(where func(*Member) bool) bool {
		return atLeast(1, e.Others, func(m *Member) bool { return m.isToRun(part) && where(m) })
	}
	if !anyHost(func(*Member) bool { return true }) {
		remedy := "give it that too"
		if part.PatchSet != "" {
			remedy += ", on a node that is not past it"
		}
		return e.wait(v1.CauseEarlierPoolDiffers, "has no node that is to run %s; %s", part, remedy)
	}
	if anyHost(func(m *Member) bool { return !m.servesOn(part) }) {
		// No host is named, or each step there would rewrite the status of every host here.
		d := e.wait("", "has yet to be healthy on %s", part)
		if d.Held = e.Held; e.Held {
			d.Why += ", which is held back there"
		}
		return d
	}

	if !part.Joining && anyHost(func(m *Member) bool { return m.Unchecked }) {
		return e.wait(v1.CauseEarlierPoolUnchecked, "has a node that joined on %s and has yet to pass a probe", part)
	}

	// A pool of canaries alone has nobody who waits for the soak and the approval.
	kind, first := TrialRevision, now
	if part.PatchSet != "" {
		kind = TrialPatch
	}
	var approval Decision
	for i := range e.Others {
		m := &e.Others[i]
		for _, proof := range m.Passed {
			if proof.Trial.Kind != kind || !m.isToRun(part) {
				continue
			}
			if part.Joining && e.IsGood(proof.Trial) {
				first = time.Time{}
			} else if !e.Rules.Approves(m.Revision) {
				approval = unapproved(e.Name, m.Revision)
			}
			first = slices.MinFunc([]time.Time{first, proof.At}, time.Time.Compare)
		}
	}
	if end := first.Add(e.Rules.Soak); e.Rules.HasCanary() && now.Before(end) {
		d := e.wait("", "soaks until %s", end.UTC().Format(time.RFC3339))
		d.Until = end
		return d
	}
	if !approval.Go() {
		d := e.wait(v1.CauseEarlierPoolUnapproved, "its %s", approval.Why)
		d.Held, d.Details.Revision = true, approval.Details.Revision
		return d
	}
	return Decision{}
}

// isToRun leaves out a host that is pinned to another, or has been set aside.
func (m Member) isToRun(part Change) bool {
	return m.Joined && !m.Aside && (part.Release != "" && m.Version == part.Release || part.PatchSet != "" && m.PatchSet == part.PatchSet)
}

func (m Member) servesOn(part Change) bool {
	has := part.Release != "" && m.Runs == part.Release || part.PatchSet != "" && m.Patched
	return has && m.NodeReady && !m.Changing && !m.Unverified && !m.Unreadable && !m.TakenOut
}

// Cycle is a chain of pools that leads from one back to itself, or nil. after has each pool's earlier ones.
func Cycle(pool string, after map[string][]string) []string {
	seen := map[string]bool{}
	var follow func(chain []string) []string
	follow = func(chain []string) []string {
		for _, next := range after[chain[len(chain)-1]] {
			if next == pool {
				return append(chain, next)
			}
			if !seen[next] {
				seen[next] = true
				if cycle := follow(append(slices.Clip(chain), next)); cycle != nil {
					return cycle
				}
			}
		}
		return nil
	}
	return follow([]string{pool})
}
