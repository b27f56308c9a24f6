package gate

import (
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/roster"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
)

// Self is the host as a member of its pool.
func Self(p *pass.Pass) rollout.Member {
	h := *p.Host
	h.Spec = *p.Spec
	m := disruption.Member(&h, p.Pool, p.PatchSet, p.Record, p.Node)
	// A cordon of winhost's that is about to be lifted is no licence for another, and nor is a hook that failed.
	m.Cordoned, m.TakenOut = m.Cordoned && !node.OwnCordon(p.Node), false
	return m
}

// withoutMembers is the host's pool, for the rules that do not look at other hosts.
func withoutMembers(p *pass.Pass) (rollout.Pool, error) {
	p.Grants.Lock()
	defer p.Grants.Unlock()
	pool, err := poolOf(p)
	pool.Others, pool.Calm, pool.Neighbours, pool.CalmNeighbours = nil, 0, nil, 0
	for i := range pool.Earlier {
		pool.Earlier[i].Others, pool.Earlier[i].Calm = nil, 0
	}
	return pool, err
}

// poolOf is what a request of the host's is judged against. The caller holds Grants for as long as it uses the members.
func poolOf(p *pass.Pass) (rollout.Pool, error) {
	hosts, err := p.Roster.Read(p.Ctx, p.Key.Namespace, p.Pool)
	if err != nil {
		return rollout.Pool{Rules: &p.Rules}, err
	}
	hosts.LeaveOut(p.Key.Name)
	// After the members, since a host notes its failure before it gives up its slot.
	records, err := p.Pools.All(p.Ctx, p.Key.Namespace)
	v := view{p, hosts, records}
	pool := v.pool(spec.PoolName(p.Host), &p.Rules)
	if p.NoPool.Stops() {
		// The roster does not know the canaries of the last valid rules.
		pool.Calm = 0
	}
	if key := p.Rules.SpreadKey; key != "" {
		pool.Neighbours, pool.CalmNeighbours = hosts.Neighbours(key, Self(p).Labels)
		for _, stored := range records {
			pool.Neighbours = append(pool.Neighbours, v.orphans(stored)...)
		}
	}
	pool.FindEarlier(func(name string, needsMembers bool) rollout.Earlier {
		earlier, earlierErr := v.earlier(name)
		if err = errors.Join(err, earlierErr); !needsMembers {
			earlier.Others, earlier.Calm = nil, 0
		}
		return earlier
	})
	return pool, err
}

// view is a namespace's hosts and its pools' records, at one time.
type view struct {
	*pass.Pass
	hosts   *roster.Namespace
	records map[string]*record.Pool
}

func (v view) pool(name string, rules *rollout.Rules) rollout.Pool {
	stored, failed := v.records[record.PoolName(name)], map[string]*record.Host{}
	for host, rec := range v.hosts.Failed() {
		// Earlier releases did not note the pool.
		if rec.Pool == "" || rec.Pool == name {
			failed[host] = rec
		}
	}
	pool := rollout.Pool{Name: name, Rules: rules, Failures: record.PoolFailures(stored, failed), Good: stored.GoodTrials()}
	if pool.Others, pool.Calm = v.hosts.Members(name); stored != nil {
		pool.Others = append(pool.Others, v.orphans(stored)...)
	}
	return pool
}

func (v view) orphans(stored *record.Pool) (members []rollout.Member) {
	for _, orphan := range stored.Orphans {
		if m, counts := disruption.OrphanMember(orphan, v.CachedNode(v.Ctx, orphan.Node), v.Now); counts && !v.hosts.Runs(orphan.Node) {
			members = append(members, m)
		}
	}
	return members
}

func (v view) earlier(name string) (rollout.Earlier, error) {
	var object v1.WindowsHostPool
	if err := v.Client.Get(v.Ctx, v.Sibling(name), &object, client.UnsafeDisableDeepCopy); err != nil {
		return rollout.Earlier{Pool: rollout.Pool{Name: name}}, client.IgnoreNotFound(err)
	}
	pool := v.pool(name, rollout.RulesOf(&object))
	if v.Pools.IsUnreadable(recordKey(v.Pass, name)) {
		// It may have held a halt.
		pool.Rules = nil
	}
	conditions := object.Status.Conditions
	held := meta.IsStatusConditionTrue(conditions, string(v1.ConditionReady)) && meta.IsStatusConditionFalse(conditions, string(v1.ConditionUpToDate))
	current := object.Status.ObservedGeneration == object.Generation
	return rollout.Earlier{Pool: pool, Held: current && held, Empty: current && object.Status.Total == 0}, nil
}
