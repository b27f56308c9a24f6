package rollout

import (
	"fmt"
	"slices"
	"time"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

// AwaitCanaries holds a request until the canaries of each of its trials have
// passed it and soaked, and it is approved, unless the host is to be one of them.
func AwaitCanaries(pool Pool, request Request, now time.Time) Decision {
	var approval Decision
	for _, trial := range request.Trials {
		if IsCanary(pool, request.Host, trial) {
			continue
		}
		if d := awaitProof(pool, request.Host.Version, trial, now); !d.Go() {
			return d
		}
		if approval.Go() {
			approval = awaitApproval(pool, request.Revision, trial)
		}
		if approval.Go() && !settingsProven(pool, request.Host, trial, now) {
			if rest := withUnprovenSettings(pool, trial, now); !IsCanary(rest, request.Host, trial) {
				return awaitProof(rest, request.Host.Version, trial, now)
			}
		}
	}
	return approval
}

// awaitAll is for a trial that nobody is about to be a canary of.
func awaitAll(pool Pool, version, revision string, trial Trial, now time.Time) Decision {
	if d := awaitProof(pool, version, trial, now); !d.Go() {
		return d
	}
	return awaitApproval(pool, revision, trial)
}

// Proven holds until a trial has passed its canaries. pool.Others are all the
// members, and version and revision are what the trial is for. A pool's first
// revision, or one that all its hosts joined on, has nothing to be tried against.
func Proven(pool Pool, version, revision string, trial Trial, first bool, now time.Time) Decision {
	if d := Halt(pool, trial); !d.Go() {
		return d
	}
	tried := slices.ContainsFunc(pool.Others, func(m Member) bool { return m.started(trial) })
	lacks := func(m Member) bool { return m.lacks(version, trial) }
	// One that has changed no host, since each overrides it, is still to be tried.
	inUse := slices.ContainsFunc(pool.Others, func(m Member) bool { return m.proof(trial) != nil && len(m.Overrides) == 0 })
	if (first || !tried && inUse) && !slices.ContainsFunc(pool.Others, lacks) {
		return Decision{}
	}
	d := awaitAll(pool, version, revision, trial, now)
	if d.Go() && !settingsProven(pool, Member{}, trial, now) {
		if rest := withUnprovenSettings(pool, trial, now); slices.ContainsFunc(rest.Others, lacks) {
			return awaitProof(rest, version, trial, now)
		}
	}
	return d
}

// HasYetToUpgrade reports whether a revision is new to any of a pool's nodes, as opposed to one that they are joining on.
func HasYetToUpgrade(pool Pool, version string, trial Trial) bool {
	return slices.ContainsFunc(pool.Others, func(m Member) bool {
		return m.lacks(version, trial) && (m.Changing || !slices.ContainsFunc(m.Trying, trial.Is))
	})
}

// Tried is like Proven, for a patch. One that no node has begun or waits for has nothing to be tried against.
func Tried(pool Pool, revision string, trial Trial, now time.Time) Decision {
	if d := Halt(pool, trial); !d.Go() {
		return d
	}
	if !slices.ContainsFunc(pool.Others, func(m Member) bool { return m.counts() && m.hasPartIn("", trial) }) {
		return Decision{}
	}
	return awaitAll(pool, "", revision, trial, now)
}

// IsCanary reports whether a host that started a trial now would be one of its canaries.
func IsCanary(pool Pool, host Member, trial Trial) bool {
	if !trial.HasCanary() {
		return false
	}
	if slices.Contains(pool.Rules.CanaryNames, host.Name) {
		return true
	}
	if len(namedCanaries(pool, host.Version, trial)) > 0 || missingCanary(pool, trial) != "" {
		return false
	}
	// A node that stayed down proves nothing, so one that serves may take its place.
	return !atLeast(pool.Rules.canaryCount(), pool.Others, func(m *Member) bool {
		return m.started(trial) && (m.Changing || !m.Unverified || !host.NodeReady)
	})
}

// HasCanary reports whether any host goes first.
func (r *Rules) HasCanary() bool { return r.canaryCount() > 0 }

// canaryCount is for a trial in which no named canary has a part.
func (r *Rules) canaryCount() int { return max(r.CanaryCount, min(len(r.CanaryNames), 1)) }

func (m Member) proof(trial Trial) *Proof {
	i := slices.IndexFunc(m.Passed, func(p Proof) bool { return trial.Is(p.Trial) })
	if i < 0 || slices.ContainsFunc(m.Trying, trial.Is) {
		return nil
	}
	return &m.Passed[i]
}

// lacks reports whether a node that is to run a release has yet to pass its revision.
func (m Member) lacks(version string, trial Trial) bool {
	return m.Joined && m.Version == version && m.proof(trial) == nil
}

func (m Member) soaked(trial Trial, rules *Rules, now time.Time) bool {
	return m.started(trial) && m.proves(trial) && !now.Before(m.provenSince(trial).Add(rules.Soak))
}

func (m Member) started(trial Trial) bool {
	proof := m.proof(trial)
	return !m.Excused && (proof != nil && !proof.Untried || slices.ContainsFunc(m.Trying, trial.Is))
}

// proves reports whether a member serves on a trial that it has passed.
func (m Member) proves(trial Trial) bool {
	proof := m.proof(trial)
	return proof != nil && !proof.Untried && m.NodeReady && !m.Unverified
}

// provenSince is for a member that proves the trial.
func (m Member) provenSince(trial Trial) time.Time {
	return slices.MaxFunc([]time.Time{m.ReadySince, m.proof(trial).At}, time.Time.Compare)
}

func (m Member) hasPartIn(version string, trial Trial) bool {
	if proof := m.proof(trial); proof != nil {
		return !proof.Untried
	}
	wanted := func(want Trial) bool { return trial.Is(want) || want.Kind == trial.Kind && want.ID == "" }
	return slices.ContainsFunc(m.Trying, trial.Is) || slices.ContainsFunc(m.Wants, wanted) || trial.Kind == TrialRevision && m.Version == version
}

func namedCanaries(pool Pool, version string, trial Trial) []Member {
	return filter(pool.Others[pool.Calm:], func(m *Member) bool {
		return slices.Contains(pool.Rules.CanaryNames, m.Name) && m.hasPartIn(version, trial)
	})
}

// missingCanary is a name that would never take a revision or a patch, since it is no member's.
func missingCanary(pool Pool, trial Trial) string {
	for _, name := range pool.Rules.CanaryNames {
		if (trial.Kind == TrialRevision || trial.Kind == TrialPatch) && !slices.ContainsFunc(pool.Others[pool.Calm:], func(m Member) bool { return m.Name == name && !m.Left }) {
			return name
		}
	}
	return ""
}

func awaitProof(pool Pool, version string, trial Trial, now time.Time) Decision {
	wait := func(format string, args ...any) Decision {
		return Decision{Reason: v1.ReasonWaitingForCanary, Why: fmt.Sprintf(format, args...)}
	}
	if name := missingCanary(pool, trial); name != "" {
		d := wait("the canary %s is not in the pool; correct spec.rollout.canary.hosts", name)
		d.Details.Cause = v1.CauseCanaryMissing
		return d
	}
	if !trial.HasCanary() {
		return Decision{}
	}
	canaries := namedCanaries(pool, version, trial)
	needed := len(canaries)
	if needed == 0 {
		needed = pool.Rules.canaryCount()
		if atLeast(needed, pool.Others, func(m *Member) bool { return m.soaked(trial, pool.Rules, now) }) {
			return Decision{}
		}
		canaries = filter(pool.Others, func(m *Member) bool { return m.started(trial) })
	}

	var since []time.Time
	for _, m := range canaries {
		if m.proves(trial) {
			since = append(since, m.provenSince(trial))
		}
	}
	if len(since) < needed {
		unproven := names(canaries, func(m Member) bool { return !m.proves(trial) })
		d := wait("the canary %s has yet to be Ready with %s", Some(unproven), trial)
		d.Details.Hosts = others(v1.CauseHostIsCanary, unproven)
		if stuck := names(canaries, func(m Member) bool { return !m.Changing && (!m.NodeReady || m.Unverified) }); len(stuck) > 0 {
			d.Why += "; " + Some(stuck) + " is out of service, so the rollout cannot move until it is back, or until you expedite another host"
		}
		return d
	}
	slices.SortFunc(since, time.Time.Compare)
	if end := since[needed-1].Add(pool.Rules.Soak); now.Before(end) {
		soaking := names(canaries, func(m Member) bool { return m.proves(trial) })
		d := wait("the canary %s soaks until %s", Some(soaking), end.UTC().Format(time.RFC3339))
		d.Until = end
		d.Details = v1.Details{Cause: v1.CauseCanarySoaking, Hosts: others(v1.CauseHostIsCanary, soaking)}
		return d
	}
	return Decision{}
}
