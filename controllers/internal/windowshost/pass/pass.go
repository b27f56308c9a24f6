// Package pass holds one look at one host: what has been read, and what the
// steps have worked out so far.
package pass

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/controllers/internal/job"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/roster"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/session"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/waitqueue"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/host"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
)

// Recheck is how soon to look again at something whose change brings no event.
const Recheck = 15 * time.Second

// Shared is what all passes have in common.
type Shared struct {
	*env.Env
	Jobs     job.Runner
	Sessions session.Sessions
	Queues   waitqueue.Queues
	Presence Presence
	// ReleaseErrors holds what is wrong with each generation of a release.
	ReleaseErrors *lru.Cache
	// PoolRevisions holds a memo for each pool and release.
	PoolRevisions *lru.Cache
	// Grants is held from reading the records to reserving one that takes a
	// slot or a node name, so that neither is given twice. No request is made meanwhile.
	Grants sync.Mutex
	// Roster is read under Grants.
	Roster *roster.Roster
}

// Pass is one look at one host.
type Pass struct {
	*Shared
	// Ctx is held here because every step shares it.
	Ctx     context.Context
	Now     time.Time
	Key     types.NamespacedName
	Host    *v1.WindowsHost
	Session *session.Session
	Status  *v1.WindowsHostStatus

	Record *record.Host
	// Unreadable is set if the stored record is. Record is then only in memory.
	Unreadable *record.UnreadableError
	// Node is the host's own, and Rival another of the same name.
	Node, Rival *corev1.Node
	// NodeConfirmed means that this pass has had those from the API server itself.
	NodeConfirmed bool

	// Spec has the pool's defaults filled in.
	Spec *v1.WindowsHostSpec
	// Pool is the last that was known, if the host's is missing.
	Pool *v1.WindowsHostPool
	// NoPool is why the pool cannot be used.
	NoPool outcome.Outcome
	// Rollout and Rules are the pool's last valid ones.
	Rollout v1.Rollout
	Rules   rollout.Rules

	Plan

	// Rejected is why the machine refused an activation that has just ended, and
	// Activated means that it carried one out.
	Rejected  string
	Activated bool
	// Claimed means that this pass has found a Node that was in no record.
	Claimed bool
	// CordonedAt is that of a disruption that has just ended.
	CordonedAt time.Time
	// Queued means that this pass has found the host a place among those that wait.
	Queued bool
	// WakeWaiting means that what this pass has recorded may let other hosts go on.
	WakeWaiting bool
	// Due is when the host needs another pass, whatever else happens.
	Due time.Time
	// RejectedService is the one that Rejected is about, if any.
	RejectedService string
}

// Plan is what the steps work out. It is dropped when they start over.
type Plan struct {
	Target  host.Target
	Cluster plan.Cluster
	// ClusterStale is why Cluster is only the last that was known.
	ClusterStale outcome.Outcome

	// Planned and PlannedPool are Spec and Pool, or else the pool's last good
	// revision, for a host that joins. ForJoin means that it does.
	Planned     *v1.WindowsHostSpec
	PlannedPool *v1.WindowsHostPool
	ForJoin     bool
	// NoJoin is why there is no revision to join on.
	NoJoin outcome.Outcome

	// PatchSet is the spec's. Patch is what the host should have of PatchFrom, which differs for a host that joins on the last good one.
	PatchSet, PatchFrom *v1.WindowsPatchSet
	Patch               *protocol.Patch

	ScriptValues map[v1.SecretKey]plan.Secret
	Settings     plan.Settings
	Release      *v1.WindowsRelease
	Downloads    []env.Download
	// NoRelease is why there is nothing to bring the host to. It stops neither
	// a change under way nor the repair of a node that is down.
	NoRelease outcome.Outcome

	// Desired is what the spec asks for, and Goal what the host is headed for.
	// They differ in a repair and in a rollback.
	Desired, Goal *protocol.Generation
	Defaults      plan.Defaults
	PoolRevision  rollout.Trial
	// Revision is that of status, which a person approves.
	Revision string
	Work     *plan.Work
	// Waits are why the goal holds some of its services.
	Waits []plan.Wait
	// Repairing means that the goal is what is installed, ahead of any other change.
	Repairing   bool
	Certificate string
	// Leaving means that only the gate stands between a deleted host and its removal.
	Leaving bool
}

// Step finds out from the pass whether it has anything to do, and does it.
type Step func(*Pass) outcome.Outcome

// Run takes steps in order until one stops.
func (p *Pass) Run(steps ...Step) outcome.Outcome {
	for _, step := range steps {
		if o := step(p); o.Stops() {
			return o
		}
	}
	return outcome.Next
}

// Save stores the record, if it has changed.
func (p *Pass) Save() outcome.Outcome { return outcome.OrFail(p.Hosts.Put(p.Ctx, p.Key, p.Record)) }

// DueIn asks for a pass no later than that.
func (p *Pass) DueIn(d time.Duration) { p.DueAt(p.Now.Add(d)) }

// DueAt asks for a pass no later than t, unless t has passed.
func (p *Pass) DueAt(t time.Time) {
	if t.After(p.Now) && (p.Due.IsZero() || t.Before(p.Due)) {
		p.Due = t
	}
}

// Past reports whether a deadline has passed, and otherwise asks for a pass when it does.
func (p *Pass) Past(deadline time.Time) bool {
	p.DueAt(deadline)
	return !p.Now.Before(deadline)
}

// SitsOut reports whether the pause after a change that was given up is still running.
func (p *Pass) SitsOut() bool { return p.Record.Pause != nil && !p.Past(p.Record.Pause.Until) }

// Event tells of something ordinary that happened to the host.
func (p *Pass) Event(reason v1.Reason, message string) {
	env.Emit(p.Events, p.Host, false, reason, message)
}

// Warn is Event for a problem.
func (p *Pass) Warn(reason v1.Reason, message string) {
	env.Emit(p.Events, p.Host, true, reason, message)
}

// Conditions edits those of the status that the pass will write.
func (p *Pass) Conditions() outcome.Conditions {
	return outcome.Conditions{List: &p.Status.Conditions, Generation: p.Host.Generation}
}

// Deleting reports whether the WindowsHost has been deleted.
func (p *Pass) Deleting() bool { return !p.Host.DeletionTimestamp.IsZero() }

// Adopting reports whether the host's Node is still another installer's. Until
// it no longer is, winhost writes nothing on it but a cordon, and never deletes it.
func (p *Pass) Adopting() bool { return p.Record.Adoption != nil }

// UnderWay reports whether the host is in a change that must be seen through.
func (p *Pass) UnderWay() bool {
	unverified := p.Record.Unverified
	return p.Record.Disruption.Committed() || p.Session.Call.Disruptive() || unverified.Is(record.CauseLost) || unverified.Is(record.CauseFound)
}

// Report is the machine's last, or nil while its state is unknown.
func (p *Pass) Report() *protocol.Report { return p.Session.Seen.Report }

// UpToDate reports whether the host runs what is desired.
func (p *Pass) UpToDate() bool {
	return p.Record.Installed != nil && p.Desired.Is(p.Record.Installed.Revision)
}

// PatchPending reports whether the spec's patch set may have something for the host.
func (p *Pass) PatchPending() bool { return p.Spec.PatchSet != "" && !p.Record.Patched.Is(p.PatchSet) }

// Ignores reports whether the host is excused from a check.
func (p *Pass) Ignores(check v1.PreflightCheck) bool {
	return slices.Contains(p.Spec.IgnorePreflightChecks, check)
}

// TimeToDrain is the pool's drain timeout, or else the operator's.
func (p *Pass) TimeToDrain() time.Duration { return cmp.Or(p.Rules.DrainTimeout, p.DrainTimeout) }

// TimeToReady is the pool's ready timeout, or else the operator's.
func (p *Pass) TimeToReady() time.Duration { return cmp.Or(p.Rules.ReadyTimeout, p.ReadyTimeout) }

// Budget is about how many of the pool's hosts hold a slot at once. It decides no grant.
func (p *Pass) Budget() int {
	return p.Rules.Budget(int(cmp.Or(p.Pool, &v1.WindowsHostPool{}).Status.Total))
}

// PoolGeneration is 0 unless the host's pool exists.
func (p *Pass) PoolGeneration() int64 {
	if p.Pool == nil {
		return 0
	}
	return p.Pool.Generation
}

// Input is all that shapes the host, as the node of a claim.
func (p *Pass) Input(claim *record.Node) *plan.Input {
	in := &plan.Input{
		Release: p.Release, Node: node.Registration(p.Planned, claim), Machine: &p.Planned.Machine, ScriptValues: p.ScriptValues,
		Cluster: p.Cluster, Settings: p.Settings, Defaults: p.Defaults,
		Root: claim.Root, NodeName: claim.Name, NodeIP: cmp.Or(spec.HostName(p.Spec.Node.IP), claim.IP),
	}
	for _, d := range p.Downloads {
		in.Artifacts = append(in.Artifacts, d.Artifact)
	}
	return in
}

// InspectNow asks for a report that is newer than this pass.
func (p *Pass) InspectNow() { p.Session.InspectAt, p.Session.AskedAt = p.Now, p.Now }

// Sibling names another object in the host's namespace.
func (p *Pass) Sibling(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: p.Key.Namespace, Name: name}
}

// HostExists asks the API server itself.
func (p *Pass) HostExists(key types.NamespacedName) (bool, error) {
	err := p.Live.Get(p.Ctx, key, &v1.WindowsHost{})
	return err == nil, client.IgnoreNotFound(err)
}

// Enqueue puts the host among those of its pool that wait for that reason.
func (p *Pass) Enqueue(reason v1.Reason) {
	p.Queued = true
	p.Jobs.Wake(p.Queues.Add(p.Key, waitqueue.Key{Namespace: p.Key.Namespace, Pool: spec.PoolName(p.Host), Reason: reason})...)
}

// RecheckInQueue is for a host that waits, since only the front of a long queue
// is woken. Those far back look less often, or a queue would cost the square of its length.
func (p *Pass) RecheckInQueue() {
	const forEachAhead = 100 * time.Millisecond
	_, ahead := p.Queues.Place(p.Key)
	p.DueIn(max(Recheck, time.Duration(ahead)*forEachAhead))
}

// StatusStillHolds reports whether nothing known contradicts the status that
// the host has, so that an inspection need not disturb it.
func (p *Pass) StatusStillHolds() bool {
	was, status := p.Conditions().Find(v1.ConditionReady), p.Status
	if was.ObservedGeneration != p.Host.Generation || status.ObservedGeneration != p.Host.Generation || status.Phase == "" ||
		status.ObservedPoolGeneration != p.PoolGeneration() {
		return false
	}
	if was.Status != metav1.ConditionTrue {
		return true
	}
	held := was.Reason == string(v1.ReasonPaused) && p.Rules.Paused || rollout.Scheduled(v1.Reason(was.Reason)) ||
		was.Reason == string(v1.ReasonWaitingForApproval) && !p.Rules.Approves(status.Revision) || was.Reason == string(v1.ReasonWaitingForPool)
	return (p.UpToDate() && !p.PatchPending() || held) && node.Ready(p.Node) && p.Record.Disruption == nil && p.Record.Unverified == nil && p.Record.Owed == nil
}
