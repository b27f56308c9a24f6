package gate

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
)

func recordKey(p *pass.Pass, pool string) types.NamespacedName {
	return p.Sibling(record.PoolName(pool))
}

// Stored is the record of the host's pool. It must not be changed.
func Stored(p *pass.Pass) (*record.Pool, error) {
	stored, err := p.Pools.Peek(p.Ctx, recordKey(p, spec.PoolName(p.Host)))
	return cmp.Or(stored, &record.Pool{}), err
}

// update edits the record of the host's pool. One that cannot be read keeps the edit in memory.
func update(p *pass.Pass, edit func(*record.Pool)) outcome.Outcome {
	return updatePool(p, spec.PoolName(p.Host), edit)
}

// updateIf is for the edits that every pass comes to, and few have to make.
func updateIf(p *pass.Pass, needed func(*record.Pool) bool, edit func(*record.Pool)) outcome.Outcome {
	if stored, err := Stored(p); err == nil && !needed(stored) {
		edit = nil
	}
	return update(p, edit)
}

func updatePool(p *pass.Pass, pool string, edit func(*record.Pool)) outcome.Outcome {
	if p.Paused {
		return outcome.Next
	}
	_, err := p.Pools.Update(p.Ctx, recordKey(p, pool), edit)
	if _, unreadable := errors.AsType[*record.UnreadableError](err); unreadable {
		// It may have held a halt.
		p.NoPool = env.RecordProblem(err)
		return outcome.Next
	}
	return outcome.OrFail(err)
}

// RememberPool keeps the login and the rules of a valid pool, and acts on its retry annotation.
func RememberPool(p *pass.Pass) outcome.Outcome {
	pool := p.Pool
	kept := &v1.WindowsHostPoolSpec{Version: pool.Spec.Version, Defaults: pool.Spec.Defaults, Rollout: pool.Spec.Rollout}
	kept.Defaults.Node, kept.Defaults.Machine = v1.NodeDefaults{}, v1.MachineSpec{}
	retried := func(stored *record.Pool) bool { return disruption.IsNew(pool, v1.AnnotationRetryAt, stored.RetryToken) }
	behind := func(stored *record.Pool) bool {
		// Another host's pass may have read a later version.
		order, err := resourceversion.CompareResourceVersion(pool.ResourceVersion, stored.ResourceVersion)
		return stored.UID != pool.UID || (err != nil || order > 0) && (retried(stored) || !equality.Semantic.DeepEqual(stored.Spec, kept))
	}
	return updateIf(p, behind, func(stored *record.Pool) {
		switch {
		case !behind(stored):
			return
		case stored.UID != pool.UID:
			// An annotation that a new object comes with is no retry.
			for i := range stored.Failures {
				stored.Failures[i].Generation = 0
			}
			stored.CommitsGeneration = 0
		case retried(stored):
			stored.Failures, stored.RetriedAt, p.WakeWaiting = nil, p.Now, true
		}
		stored.UID, stored.ResourceVersion, stored.Spec = pool.UID, pool.ResourceVersion, kept
		stored.RetryToken = cmp.Or(pool.Annotations[v1.AnnotationRetryAt], stored.RetryToken)
	})
}

// FollowMove brings a pool's memory of its revisions along with a host that
// leaves it for another, so that renaming a pool lifts no halt.
func FollowMove(p *pass.Pass) outcome.Outcome {
	from, to := p.Record.Pool, spec.PoolName(p.Host)
	if p.Record.Node == nil || from == to || p.NoPool.Stops() {
		return outcome.Next
	}
	old, err := p.Pools.Peek(p.Ctx, recordKey(p, from))
	if err != nil {
		return outcome.OrFail(err)
	}
	if old != nil && from != "" && to != "" {
		if o := update(p, func(stored *record.Pool) {
			carry(stored, old.Failures)
			if len(stored.Good) == 0 {
				stored.Good, stored.GoodPatchSets = old.Good, old.GoodPatchSets
			}
		}); o.Stops() {
			return o
		}
	}
	if from != "" && p.Pool != nil {
		p.Record.PoolRefreshToken = p.Pool.Annotations[v1.AnnotationRefreshAt]
	}
	p.Record.Pool, p.WakeWaiting = to, true
	return outcome.Next
}

// ownRevision is the pool's, if the host is planned for that. Otherwise it is empty.
func ownRevision(p *pass.Pass) string {
	if p.Pool == nil || p.Planned != p.Spec || spec.ReleaseName(p.Spec.Version) != spec.ReleaseName(p.Pool.Spec.Version) {
		return ""
	}
	return p.PoolRevision.ID
}

// FollowRevision forgets failures once the pool has moved on from their
// revision, and orphans once they are well. It also takes in a failure that only
// the host's own record has.
func FollowRevision(p *pass.Pass) outcome.Outcome {
	revision := ownRevision(p)
	own, failed := p.Record.Failure(p.Key.Name)
	if failed = failed && p.PoolRevision.Is(own.Trial); failed {
		own.Trial, p.Record.Failed.PoolRevision = p.PoolRevision, p.PoolRevision.ID
	}
	concerned := func(stored *record.Pool) bool { return failed || len(stored.Failures)+len(stored.Orphans) > 0 }
	return updateIf(p, concerned, func(stored *record.Pool) {
		known := slices.ContainsFunc(stored.Failures, func(f record.Failure) bool { return f.Node == own.Node && own.Trial.Is(f.Trial) })
		if failed && !known && !stored.RetriedAt.After(p.Record.Failed.At) {
			addFailure(p, stored, record.Failure{Failure: own})
		}
		stored.Failures = slices.DeleteFunc(stored.Failures, func(f record.Failure) bool {
			return revision != "" && f.Revision != "" && f.Revision != revision && f.Generation < p.PoolGeneration()
		})
		stored.Orphans = slices.DeleteFunc(stored.Orphans, func(orphan record.Orphan) bool {
			_, counts := disruption.OrphanMember(orphan, p.CachedNode(p.Ctx, orphan.Node), p.Now)
			return !counts
		})
	})
}

// CountFailure has the trials that are to blame count towards maxFailures: in the
// host's pool, and in the one whose slot it had, if it has moved since.
func CountFailure(p *pass.Pass, d *record.Disruption, lost bool) outcome.Outcome {
	var failures []record.Failure
	for _, trial := range disruption.Blamed(d) {
		if p.PoolRevision.Is(trial) {
			trial = p.PoolRevision
		}
		failures = append(failures, record.Failure{Failure: rollout.Failure{Trial: trial, Host: p.Key.Name, Node: p.Record.Node.Name}, Lost: lost})
	}
	if d.Pool != "" && d.Pool != spec.PoolName(p.Host) {
		if o := updatePool(p, d.Pool, func(stored *record.Pool) { carry(stored, failures) }); o.Stops() {
			return o
		}
	}
	var before, after rollout.Decision
	o := update(p, func(stored *record.Pool) {
		halt := func(trials ...rollout.Trial) rollout.Decision {
			return rollout.Halt(rollout.Pool{Rules: &p.Rules, Failures: record.PoolFailures(stored, nil)}, trials...)
		}
		before = halt(disruption.Blamed(d)...)
		for _, failure := range failures {
			addFailure(p, stored, failure)
		}
		after = halt(disruption.Blamed(d)...)
		// The failures go when the pool moves on, and no host must join on their revision then.
		stored.Good = slices.DeleteFunc(stored.Good, func(good record.Good) bool {
			return !lost && !halt(rollout.Trial{Kind: rollout.TrialRevision, ID: good.Revision}).Go()
		})
	})
	if p.Pool != nil && before.Go() && !after.Go() {
		env.Emit(p.Events, p.Pool, true, after.Reason, after.Why)
	}
	return o
}

// NoteCommits keeps those of the pool as it was read. A pool that does not come from Git costs no write.
func NoteCommits(p *pass.Pass, commits record.Commits) outcome.Outcome {
	return update(p, func(stored *record.Pool) {
		// Another host's pass may have read a later version.
		if p.Pool.Generation <= stored.CommitsGeneration {
			return
		}
		if stored.Commits, stored.CommitsGeneration = commits, 0; commits != nil {
			stored.CommitsGeneration = p.Pool.Generation
		}
	})
}

func addFailure(p *pass.Pass, stored *record.Pool, failure record.Failure) {
	failure.Revision, failure.Generation = ownRevision(p), p.PoolGeneration()
	if failure.Trial.Kind == rollout.TrialRevision && p.Host.Spec.Version == "" {
		// It is the pool's, even if its release cannot be read just now.
		failure.Revision = failure.Trial.ID
	}
	if failure.Trial.Kind == rollout.TrialPatch {
		// Another revision is no reason to give one more node what may not be undone.
		failure.Revision = ""
	}
	pool := rollout.Pool{Rules: &p.Rules, Failures: append(record.PoolFailures(stored, nil), failure.Failure)}
	failure.Halted = !rollout.Halt(pool, failure.Trial).Go()
	stored.AddFailure(failure)
}

// carry adds failures from another pool. They last only if this one is on the same revision.
func carry(stored *record.Pool, failures []record.Failure) {
	for _, failure := range failures {
		if failure.Generation = 0; failure.Trial.Kind == rollout.TrialRevision {
			failure.Revision = failure.Trial.ID
		}
		stored.AddFailure(failure)
	}
}

// WithdrawLost takes back what was counted when the host stopped answering.
func WithdrawLost(p *pass.Pass) outcome.Outcome {
	return update(p, func(stored *record.Pool) {
		stored.RemoveFailures(func(f record.Failure) bool { return f.Lost && f.Node == p.Record.Node.Name })
	})
}

// Retry forgets the host's failures. A host that is halted also speaks for
// those that have been deleted, which can no longer be annotated.
func Retry(p *pass.Pass) outcome.Outcome {
	records, err := p.Hosts.All(p.Ctx, p.Key.Namespace)
	if err != nil {
		return outcome.OrFail(err)
	}
	claimed := map[string]bool{}
	for _, rec := range records {
		if rec.Node != nil {
			claimed[rec.Node.Name] = true
		}
	}
	halted := p.Conditions().Find(v1.ConditionReady).Reason == string(v1.ReasonRolloutHalted)
	p.WakeWaiting = true
	return update(p, func(stored *record.Pool) {
		stored.RemoveFailures(func(f record.Failure) bool {
			return f.Node == p.Record.Node.Name || halted && !claimed[f.Node]
		})
	})
}

// NoteOrphan keeps the host's Node counting against its pool's budget.
func NoteOrphan(p *pass.Pass, until time.Time) outcome.Outcome {
	return updatePool(p, p.Record.Pool, func(stored *record.Pool) {
		stored.Orphans = slices.DeleteFunc(stored.Orphans, func(o record.Orphan) bool { return o.Node == p.Record.Node.Name })
		stored.Orphans = append(stored.Orphans, record.Orphan{Node: p.Record.Node.Name, Until: until})
	})
}
