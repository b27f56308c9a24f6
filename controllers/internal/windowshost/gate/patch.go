package gate

import (
	"slices"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
)

// TriedPatch holds while a patch is halted, is with the canaries of its build, or waits for an earlier pool.
func TriedPatch(p *pass.Pass, patch *protocol.Patch) (rollout.Decision, error) {
	p.Grants.Lock()
	defer p.Grants.Unlock()
	pool, err := poolOf(p)
	pool.Others = append(pool.Others, Self(p))
	trial := disruption.PatchTrial(patch.ID)
	decision := rollout.Tried(pool, p.Revision, trial, p.Now)
	if decision.Go() && !pool.IsGood(trial) {
		decision = rollout.AwaitEarlier(pool, rollout.Request{Trials: []rollout.Trial{trial}, Change: rollout.Change{PatchSet: patch.Name, Joining: true}}, p.Now)
	}
	return decision, err
}

// Halted reports whether a patch has failed on too many of the pool's nodes.
func Halted(p *pass.Pass, patch *protocol.Patch) (bool, error) {
	pool, err := withoutMembers(p)
	return !rollout.Halt(pool, disruption.PatchTrial(patch.ID)).Go(), err
}

// NoteGoodPatch is for a host that serves with its pool's patch set. Once that
// has passed its canaries, hosts of that build may join on it whatever the spec asks for later.
func NoteGoodPatch(p *pass.Pass) outcome.Outcome {
	patched := p.Record.Patched
	if p.Pool == nil || p.Patch == nil || !patched.Is(p.PatchSet) || patched.Set != spec.ObjectName(p.Pool.Spec.PatchSet) || p.Record.Unverified != nil {
		return outcome.Next
	}
	good := record.Patch{ID: p.Patch.ID, Set: patched.Set}
	if stored, err := Stored(p); err != nil || stored.GoodPatchSets[patched.Build] == good {
		return outcome.OrFail(err)
	}
	if d, err := TriedPatch(p, p.Patch); err != nil || !d.Go() {
		p.DueAt(d.Until)
		return outcome.OrFail(err)
	}
	return update(p, func(stored *record.Pool) {
		if stored.GoodPatchSets == nil {
			stored.GoodPatchSets = map[uint32]record.Patch{}
		}
		stored.GoodPatchSets[patched.Build] = good
	})
}

// AwaitSearch holds a host that is not to fix its build's updates, since it would be no canary for them.
func AwaitSearch(p *pass.Pass, search *protocol.Patch) outcome.Outcome {
	p.Grants.Lock()
	defer p.Grants.Unlock()
	pool, err := poolOf(p)
	expedited := disruption.IsNew(p.Host, v1.AnnotationExpediteAt, p.Record.ExpediteToken)
	if err != nil || expedited || !p.Rules.HasCanary() || rollout.IsCanary(pool, Self(p), disruption.PatchTrial(search.ID)) {
		return outcome.OrFail(err)
	}
	p.Enqueue(v1.ReasonWaitingForCanary)
	p.RecheckInQueue()
	return outcome.AtWaiting.Working(v1.ReasonWaitingForCanary, "the canary %s has yet to find the updates of patch set %s", rollout.Some(p.Rules.CanaryNames), search.Name)
}

// Acquit takes back a node's failures with trials that were not to blame.
func Acquit(p *pass.Pass, trials []rollout.Trial) outcome.Outcome {
	if len(trials) == 0 {
		return outcome.Next
	}
	return update(p, func(stored *record.Pool) {
		stored.RemoveFailures(func(f record.Failure) bool {
			return f.Node == p.Record.Node.Name && slices.ContainsFunc(trials, f.Trial.Is)
		})
	})
}
