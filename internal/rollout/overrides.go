package rollout

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// settingsProven reports whether some member has soaked a revision with all of
// the pool's settings that host takes. The canaries usually have.
func settingsProven(pool Pool, host Member, trial Trial, now time.Time) bool {
	return trial.Kind != TrialRevision || !pool.Rules.HasCanary() || atLeast(1, pool.Others, func(m *Member) bool {
		return host.Overrides.IsSuperset(m.Overrides) && m.soaked(trial, pool.Rules, now)
	})
}

// withUnprovenSettings is a pool of the members for which settingsProven is
// false. It has one canary, so they go one at a time until they are proven.
func withUnprovenSettings(pool Pool, trial Trial, now time.Time) Pool {
	var proven []sets.Set[string]
	unproven := func(m *Member) bool { return !slices.ContainsFunc(proven, m.Overrides.IsSuperset) }
	for i := range pool.Others {
		if m := &pool.Others[i]; m.soaked(trial, pool.Rules, now) && unproven(m) {
			proven = append(proven, m.Overrides)
		}
	}
	return Pool{Rules: &Rules{CanaryCount: 1, Soak: pool.Rules.Soak}, Others: filter(pool.Others, unproven)}
}
