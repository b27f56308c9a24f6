package forecast

import (
	"cmp"
	"slices"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
)

// ask has the driver's own rules say which disruption the host wants. state has
// only what the caller knows of the machine.
func (h *host) ask(state disruption.Host) {
	state.Now, state.Spec, state.Record, state.Node = h.commit.Now, h.spec, h.rec, h.node
	state.PoolRevision, state.Refreshing = h.poolRevision, disruption.Refreshing(h.object, h.pool, h.rec)
	state.Overrides = spec.Overrides(h.spec, h.pool)
	if h.want = disruption.Wanted(&state); h.want == nil {
		return
	}
	if h.want.Urgency == rollout.Ordinary && disruption.IsNew(h.object, v1.AnnotationExpediteAt, h.rec.ExpediteToken) {
		h.want.Urgency = rollout.Expedited
	}
	if h.want.Drain != nil && h.node != nil {
		h.Drain = Yes
	}
}

func (h *host) rules() (rules rollout.Rules) {
	if h.pool != nil {
		rules, _ = rollout.Parse(&h.pool.Spec.Rollout, nil) // The files have been checked.
		rules.NoteApproval(h.pool)
	}
	return rules
}

func (h *host) member() rollout.Member {
	object := *h.object
	object.Spec = *h.spec
	object.Spec.Suspend = h.spec.Suspend || h.leaving
	if h.live != nil {
		object.Status = h.live.Status
	}
	object.Status.Revision = disruption.Revision(h.poolRevision, h.patchSet())
	return disruption.Member(&object, h.pool, h.patchSet(), h.rec, h.node)
}

// poolRecord is what the operator would remember of a host's pool once it had the commit.
func (ns *namespace) poolRecord(h *host) *record.Pool {
	stored := *cmp.Or(ns.pools[record.PoolName(h.Pool)], ns.pools[record.PoolName(h.rec.Pool)], &record.Pool{})
	if h.pool != nil && disruption.IsNew(h.pool, v1.AnnotationRetryAt, stored.RetryToken) {
		stored.Failures, stored.RetriedAt = nil, h.commit.Now
	}
	return &stored
}

// queuePool has the hosts of one pool, with what the operator remembers of it.
func (c *commit) queuePool(ns *namespace, hosts []*host) *queue {
	stored, records := ns.poolRecord(hosts[0]), map[string]*record.Host{}
	stored.Failures = slices.Clone(stored.Failures)
	for _, h := range hosts {
		records[h.Name] = h.rec
		stored.RemoveFailures(func(f record.Failure) bool {
			retried := h.rec.Node != nil && f.Node == h.rec.Node.Name && disruption.IsNew(h.object, v1.AnnotationRetryAt, h.rec.RetryToken)
			return retried || h.onPoolsRelease() && h.poolRevision.ID != "" && f.Revision != "" && f.Revision != h.poolRevision.ID && h.Action != Join
		})
	}
	var orphans []rollout.Member
	for _, orphan := range stored.Orphans {
		claimed := slices.ContainsFunc(hosts, func(h *host) bool { return h.rec.Node != nil && h.rec.Node.Name == orphan.Node })
		if m, counts := disruption.OrphanMember(orphan, c.nodes[orphan.Node], c.Now); counts && !claimed {
			orphans = append(orphans, m)
		}
	}
	pool := rollout.Pool{Name: hosts[0].Pool, Rules: new(hosts[0].rules()), Failures: record.PoolFailures(stored, records), Good: stored.GoodTrials()}
	return newQueue(pool, hosts, orphans, c.Now)
}

func (h *host) onPoolsRelease() bool {
	return h.pool != nil && spec.ReleaseName(h.spec.Version) == spec.ReleaseName(h.pool.Spec.Version)
}

// lastGood is what a host would join on in place of want, or is want.
func (h *host) lastGood(want *goal) *goal {
	if h.pool == nil {
		return want
	}
	stored, rules := h.ns.poolRecord(h), h.rules()
	pool := rollout.Pool{Rules: &rules, Failures: record.PoolFailures(stored, nil)}
	for _, good := range disruption.LastGood(pool, stored, h.poolRevision, h.onPoolsRelease(), false, h.commit.Now) {
		hostSpec, goodPool := disruption.OnGood(h.object, h.pool, good)
		if g, err := h.goalOf(h.commit.after, hostSpec, goodPool, plan.History{}); err == nil {
			h.To, h.poolRevision = good.Version, rollout.Trial{Kind: rollout.TrialRevision, ID: good.Revision}
			h.Notes = append(h.Notes, "the pool's revision is halted or has yet to prove itself, so it joins on the last good one, and is drained later for the pool's")
			return g
		}
	}
	if h.holdIfHalted(); len(rules.After) > 0 && !stored.HasRun(h.To) {
		h.Notes = append(h.Notes, "it joins only once "+rollout.Some(rules.After)+" is healthy on that release")
	}
	return want
}

func (h *host) holdIfHalted() {
	rules := h.rules()
	if halt := rollout.Halt(rollout.Pool{Rules: &rules, Failures: record.PoolFailures(h.ns.poolRecord(h), nil)}, h.poolRevision); !halt.Go() {
		h.hold(halt.Reason, "%s", halt.Why)
	}
}
