package references

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/gate"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/session"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/index"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/cluster/settings"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
	"github.com/winhost-dev/winhost/internal/validate"
)

// The cluster's ranges, for NO_PROXY and the hybrid overlay.
//
// +kubebuilder:rbac:groups=networking.k8s.io,resources=servicecidrs,resourceNames=kubernetes,verbs=get
// +kubebuilder:rbac:groups=config.openshift.io;operator.openshift.io,resources=networks,resourceNames=cluster,verbs=get

// Resolve works out what the host should run. If there is nothing, it leaves
// the reason in NoRelease and proceeds.
func Resolve(p *pass.Pass) outcome.Outcome {
	if o := Discover(p); o.Stops() {
		return o
	}
	p.ForJoin = joins(p)
	p.NoRelease = p.Run(resolveSettings, SpecProblem, refuseDuplicate, requireCluster, resolveRevision, gate.FollowRevision, resolvePatchSet, nameRevision,
		gate.FollowExpedite, chooseLastGood)
	if claim := p.Record.Node; claim != nil && !p.NoRelease.Stops() {
		p.NoRelease = PlanFor(p, claim)
	}
	if p.NoRelease.Verdict == outcome.Failed {
		return p.NoRelease
	}
	return outcome.Next
}

func nameRevision(p *pass.Pass) outcome.Outcome {
	p.Revision = disruption.Revision(p.PoolRevision, p.PatchSet)
	return outcome.Next
}

// Discover stops only if not even the cluster's ID is known, which is all that a rollback needs.
func Discover(p *pass.Pass) outcome.Outcome {
	var err error
	if p.Cluster, err = p.Discovery.Cluster(p.Ctx); err == nil {
		return outcome.Next
	}
	p.DueIn(pass.Recheck)
	if p.ClusterStale = outcome.AtStart.Troubled(v1.ReasonClusterUnknown, "%v", err); p.Cluster.ID == "" {
		return p.ClusterStale
	}
	return outcome.Next
}

func requireCluster(p *pass.Pass) outcome.Outcome {
	if p.Cluster.Known() {
		return outcome.Next
	}
	return p.ClusterStale
}

// SpecProblem stops for a spec or a pool that cannot be used.
func SpecProblem(p *pass.Pass) outcome.Outcome {
	if p.NoPool.Stops() {
		return p.NoPool
	}
	own := *p.Host
	own.Spec = *p.Spec
	_, errs := validate.MaintenanceUntil(p.Host)
	errs = slices.Concat(validate.Host(p.Spec, p.Policy), validate.VersionAnnotations(&own), errs)
	if p.Spec.Version == "" {
		errs = append(errs, field.Required(field.NewPath("spec", "version"), "set it here or in the pool"))
	}
	if len(errs) > 0 {
		return outcome.AtStart.Stalled(v1.ReasonInvalidSpec, "%v", errs.ToAggregate())
	}
	return outcome.Next
}

func resolveSettings(p *pass.Pass) outcome.Outcome {
	cluster, err := p.CurrentSettings(p.Ctx)
	if err == nil {
		p.Settings = settings.Resolve(p.Ctx, p.Client, p.Key.Namespace, p.PlannedPool, cluster)
	}
	return outcome.OrFail(err)
}

// resolveRevision reads the planned release. It plans nothing from a setting that is unknown.
func resolveRevision(p *pass.Pass) outcome.Outcome {
	var o outcome.Outcome
	if p.Release, p.Downloads, o = Release(p, spec.ReleaseName(p.Planned.Version)); o.Stops() {
		return o
	}
	err := p.Settings.Held(p.Release)
	if err != nil {
		return outcome.AtStart.Troubled(v1.ReasonSettingUnreadable, "%v. The host keeps what it has until then", err).Because(settingCause(err))
	}
	if p.ScriptValues, err = settings.ScriptValues(p.Ctx, p.Client, p.Key.Namespace, p.Planned, p.PlannedPool); err != nil {
		p.ScriptValues = nil
		return outcome.AtStart.Troubled(v1.ReasonSettingUnreadable, "%v. The host keeps what it has until then", err)
	}
	if p.PlannedPool != nil {
		p.PoolRevision, err = poolRevision(p)
	}
	return planProblem(p, err)
}

// poolRevision is worked out once for all of a pool's hosts on a release.
func poolRevision(p *pass.Pass) (rollout.Trial, error) {
	key := [2]types.UID{p.PlannedPool.UID, p.Release.UID}
	memo, known := p.PoolRevisions.Get(key)
	if !known {
		memo = &session.Memo[rollout.Trial]{}
		p.PoolRevisions.Add(key, memo)
	}
	in, pool := p.Input(&record.Node{}), &p.PlannedPool.Spec
	in.Node, in.Machine, in.NodeIP = &v1.NodeSpec{}, &pool.Defaults.Machine, ""
	return memo.(*session.Memo[rollout.Trial]).Get(func() (rollout.Trial, error) { return plan.PoolRevision(*in, pool) }, memoKey(in), pool.Defaults.Node)
}

// PlanFor works out the generation that is desired, as the node of a claim.
func PlanFor(p *pass.Pass, claim *record.Node) outcome.Outcome {
	in, history := p.Input(claim), plan.History{Revisions: p.Record.Revisions(), Refresh: disruption.Refreshing(p.Host, p.Pool, p.Record)}
	var current *protocol.Generation
	if report := p.Report(); report != nil {
		current = report.State.Current
	}
	// A host's history moves on at each step of a change, and seldom changes the answer.
	key, withCurrent := memoKey(in), history
	withCurrent.Current = current
	if last, same := p.Session.Desired.Peek(key); same && last.Defaults == plan.LatestDefaults && withCurrent.Takes(last.Generation) {
		p.Desired, p.Defaults = last.Generation, last.Defaults
		return outcome.Next
	}
	planned, err := p.Session.Desired.Get(func() (session.Planned, error) {
		history.Current = plan.Outline(current)
		g, err := plan.DesiredFor(in, history)
		session.ShareFiles(g)
		return session.Planned{Generation: g, Defaults: in.Defaults}, err
	}, key, history, current.OrEmpty().Revision)
	p.Desired, p.Defaults = planned.Generation, planned.Defaults
	return planProblem(p, err)
}

// memoKey has a release by its generation, so that no session keeps a copy of it.
func memoKey(in *plan.Input) []any {
	rest := *in
	rest.Release, rest.Node, rest.Machine, rest.Defaults = nil, nil, nil, plan.LatestDefaults
	return []any{rest, *in.Node, *in.Machine, in.Release.Name, in.Release.UID, in.Release.Generation}
}

func planProblem(p *pass.Pass, err error) outcome.Outcome {
	if err != nil {
		return outcome.AtStaging.Stalled(v1.ReasonInvalidRelease, "release %s: %v", p.Release.Name, err)
	}
	return outcome.Next
}

// refuseDuplicate stops the later of two hosts for one machine, which the
// webhook cannot do if they were created at once.
func refuseDuplicate(p *pass.Pass) outcome.Outcome {
	if p.Record.Node != nil {
		return outcome.Next
	}
	own := *p.Host
	own.Spec = *p.Spec
	var earlier []v1.WindowsHost
	for _, namespace := range p.Namespaces {
		hosts, err := index.Alike(p.Ctx, p.Client, namespace, &own)
		if err == nil {
			err = p.FillDefaults(p.Ctx, namespace, hosts)
		}
		if err != nil {
			return outcome.OrFail(err)
		}
		for i := range hosts {
			h := &hosts[i]
			order := cmp.Or(h.CreationTimestamp.Compare(p.Host.CreationTimestamp.Time), cmp.Compare(client.ObjectKeyFromObject(h).String(), p.Key.String()))
			if h.Status.NodeName != "" || order < 0 {
				earlier = append(earlier, *h)
			}
		}
	}
	if errs := validate.Duplicate(&own, earlier); len(errs) > 0 {
		p.DueIn(pass.Recheck)
		return outcome.AtStart.Stalled(v1.ReasonDuplicateHost, "%v", errs.ToAggregate())
	}
	return outcome.Next
}
