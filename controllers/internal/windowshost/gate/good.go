package gate

import (
	"errors"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
)

// NoteGood is for a host that serves on its pool's revision. Once that has
// passed its canaries, hosts may join on it whatever the spec asks for later.
func NoteGood(p *pass.Pass) outcome.Outcome {
	revision := ownRevision(p)
	stored, err := Stored(p)
	if err != nil || revision == "" || p.Record.Unverified != nil || len(stored.Good) > 0 && stored.Good[len(stored.Good)-1].Revision == revision {
		return outcome.OrFail(err)
	}
	version := spec.ReleaseName(p.Spec.Version)
	if d, err := proven(p, stored, version); err != nil || !d.Go() {
		p.DueAt(d.Until)
		return outcome.OrFail(err)
	}
	shared, machine := &p.Pool.Spec.Defaults.Node, &p.Pool.Spec.Defaults.Machine
	return update(p, func(stored *record.Pool) {
		stored.AddGood(record.Good{
			Revision: revision, Version: version, Settings: p.Pool.Spec.Settings,
			Node:    v1.NodeDefaults{KubeletConfig: shared.KubeletConfig, SandboxImage: shared.SandboxImage, Features: shared.Features},
			Machine: v1.MachineSpec{Registry: spec.Registry(machine), Scripts: machine.Scripts},
		})
	})
}

func proven(p *pass.Pass, stored *record.Pool, version string) (rollout.Decision, error) {
	p.Grants.Lock()
	defer p.Grants.Unlock()
	pool, err := poolOf(p)
	pool.Others = append(pool.Others, Self(p))
	d := rollout.Proven(pool, version, p.Revision, p.PoolRevision, len(stored.Good) == 0, p.Now)
	if d.Go() && len(stored.Good) > 0 {
		// A host that was expedited does not open the way for those that join.
		d = disruption.AwaitEarlier(pool, stored, version, p.Now)
	}
	return d, err
}

// LastGood are the revisions for a host to join on in place of its pool's, the
// best first. There are none if that one will do.
func LastGood(p *pass.Pass) ([]record.Good, error) {
	stored, err := Stored(p)
	if err != nil || len(stored.Good) == 0 {
		return nil, err
	}
	pool, err := withoutMembers(p)
	joined := p.Record.Node != nil && p.Record.Node.Joined
	return disruption.LastGood(pool, stored, p.PoolRevision, ownRevision(p) != "", joined, p.Now), err
}

// AwaitJoin holds a host that has no good revision to join on, while its
// pool's is halted, is with its canaries, or waits for an earlier pool.
func AwaitJoin(p *pass.Pass, unproven bool) outcome.Outcome {
	stored, storedErr := Stored(p)
	p.Grants.Lock()
	defer p.Grants.Unlock()
	pool, err := poolOf(p)
	if err := errors.Join(err, storedErr); err != nil {
		return outcome.OrFail(err)
	}
	decision, version := rollout.Halt(pool, p.PoolRevision), spec.ReleaseName(p.Spec.Version)
	if len(stored.Good) == 0 && p.Rules.HasCanary() && ownRevision(p) != "" {
		// A pool has to start somewhere, but not ahead of the canary among nodes that it has.
		unproven = rollout.HasYetToUpgrade(pool, version, p.PoolRevision)
	}
	if decision.Go() && unproven {
		request := rollout.Request{Host: Self(p), Trials: []rollout.Trial{p.PoolRevision}, Change: rollout.Change{Revision: p.Revision}}
		decision = rollout.AwaitCanaries(pool, request, p.Now)
	}
	if decision.Go() && len(p.Rules.After) > 0 && !stored.HasRun(version) {
		decision = disruption.AwaitEarlier(pool, stored, version, p.Now)
	}
	if decision.Go() {
		return outcome.Next
	}
	p.Enqueue(decision.Reason)
	p.RecheckInQueue()
	return outcome.AtWaiting.Working(decision.Reason, "the pool has no good revision that a host can still join on, and %s", decision.Why).About(decision.Details)
}
