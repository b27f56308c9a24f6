package machine

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/references"
	"github.com/winhost-dev/winhost/internal/cluster/csr"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/spec"
	"github.com/winhost-dev/winhost/internal/validate"
)

// Claim makes sure that the machine is this host's, or can become so, and notes what it runs.
func Claim(p *pass.Pass) outcome.Outcome {
	if p.Record.Disruption.Committed() {
		return outcome.Next
	}
	if o := CheckOwnership(p); o.Stops() {
		return o
	}
	claim, o := proposeClaim(p)
	switch {
	case o.Stops():
	case claim != p.Record.Node:
		o = claimName(p, claim)
	case p.Rival != nil:
		o = nameTaken(claim.Name, "is that of a Node that is not this host's; delete that Node if its machine is gone", v1.CauseNodeExists)
	}
	if !o.Stops() {
		noteInstalled(p)
	}
	return o
}

// CheckOwnership stops for a machine that winhost may not change.
func CheckOwnership(p *pass.Pass) outcome.Outcome {
	if finding := plan.CheckOwnership(p.Report(), p.Cluster); finding != nil {
		return barred(*finding)
	}
	return outcome.Next
}

// proposeClaim works out the node's name and address. It returns the recorded
// claim itself if that stands.
func proposeClaim(p *pass.Pass) (*record.Node, outcome.Outcome) {
	report, nodeSpec, old := p.Report(), &p.Spec.Node, p.Record.Node
	name, ip := spec.HostName(report.Facts.Hostname), plan.DefaultNodeIP(&report.Facts, p.Spec.Address)
	fixed := false
	if old != nil && old.Started {
		name, fixed = old.Name, true
	}
	if installed := report.State.Installed(); installed != nil {
		if fixed && installed.NodeName != name {
			return nil, outcome.AtPreflight.Stalled(v1.ReasonInvalidNodeName, "the machine runs node %s, and this host is node %s; check spec.address",
				installed.NodeName, name)
		}
		name, ip, fixed = installed.NodeName, installed.NodeIP, true
	}
	if wanted := spec.HostName(nodeSpec.Name); wanted != "" && wanted != name {
		if fixed {
			return nil, cannotRename(name)
		}
		name = wanted
	}
	if problems := validate.NodeName(name); len(problems) > 0 {
		return nil, outcome.AtPreflight.Stalled(v1.ReasonInvalidNodeName, "the machine calls itself %q, but %s; set spec.node.name", name, problems[0]).
			Because(v1.CauseInvalidHostname)
	}
	ip = cmp.Or(spec.HostName(nodeSpec.IP), spec.HostName(ip))
	if old != nil && old.Name == name && (old.Started || old.IP == ip) {
		return old, outcome.Next
	}
	return &record.Node{Name: name, IP: ip, Root: scope(p).Root}, outcome.Next
}

func cannotRename(name string) outcome.Outcome {
	return outcome.AtPreflight.Stalled(v1.ReasonInvalidNodeName,
		"the machine is already node %s, and a node cannot be renamed; remove spec.node.name, or check spec.address", name).Because(v1.CauseAlreadyNamed)
}

// claimName records a node name as this host's, unless it is another's.
func claimName(p *pass.Pass, claim *record.Node) outcome.Outcome {
	if p.NoRelease.Stops() {
		return p.NoRelease
	}
	if o := references.PlanFor(p, claim); o.Stops() {
		return o
	}
	// A node that is found again may need a rollback, which no check must hold up.
	if p.Report().State.Current == nil {
		if o := preflight(p, claim); o.Stops() {
			return o
		}
	}
	belongsTo := func(other string) outcome.Outcome {
		return nameTaken(claim.Name, "belongs to WindowsHost "+other+"; check spec.address", "")
	}
	existing, gone, o := lookUpName(p, claim.Name, belongsTo)
	if o.Stops() {
		return o
	}
	if existing != nil {
		if o := mayTakeOn(p, existing); o.Stops() {
			return o
		}
		claim.UID, claim.Started, claim.Joined = existing.UID, true, p.Report().State.Current != nil
	}
	// The kubelet registers with these, so they are winhost's to take away.
	claim.Managed = node.Union(record.Managed{Taints: node.Without(spec.Taints(&p.Spec.Node), node.EvictingTaints(existing, &p.Spec.Node, claim))},
		record.Managed{Taints: []corev1.Taint{spec.DefaultTaint}})
	if o := reserveName(p, claim, existing, gone, belongsTo); o.Stops() {
		return o
	}
	if existing != nil {
		p.Event(v1.ReasonAdopted, "adopted Node "+claim.Name+", whose key the machine holds")
		// The record is stored once it says what state the node was found in.
		return references.PlanFor(p, claim)
	}
	return p.Save()
}

// lookUpName returns the Node of a name, if there is one, and the hosts that
// have the name in their records and no longer exist.
func lookUpName(p *pass.Pass, name string, belongsTo func(host string) outcome.Outcome) (*corev1.Node, []types.NamespacedName, outcome.Outcome) {
	p.Sessions.Watch(p.Key, name)
	p.Grants.Lock()
	others, err := claimants(p, name)
	p.Grants.Unlock()
	if err != nil {
		return nil, nil, outcome.OrFail(err)
	}
	for _, other := range others {
		if exists, err := p.HostExists(other); err != nil {
			return nil, nil, outcome.OrFail(err)
		} else if exists {
			return nil, nil, belongsTo(other.String())
		}
	}
	existing := &corev1.Node{}
	if err := p.Live.Get(p.Ctx, types.NamespacedName{Name: name}, existing); err != nil {
		return nil, others, outcome.OrFail(client.IgnoreNotFound(err))
	}
	return existing, others, outcome.Next
}

// reserveName takes a name that no host has taken since it was looked up.
func reserveName(p *pass.Pass, claim *record.Node, n *corev1.Node, gone []types.NamespacedName, belongsTo func(host string) outcome.Outcome) outcome.Outcome {
	p.Grants.Lock()
	defer p.Grants.Unlock()
	others, err := claimants(p, claim.Name)
	if err != nil {
		return outcome.OrFail(err)
	}
	for _, other := range others {
		if !slices.Contains(gone, other) {
			return belongsTo(other.String())
		}
	}
	p.Record.Node, p.Record.Pool, p.Node, p.Rival, p.Claimed = claim, spec.PoolName(p.Host), n, nil, n != nil
	return outcome.OrFail(p.Hosts.Reserve(p.Ctx, p.Key, p.Record))
}

// claimants are the other hosts whose records have a node name. The caller holds Grants.
func claimants(p *pass.Pass, nodeName string) (others []types.NamespacedName, _ error) {
	for _, namespace := range p.Namespaces {
		hosts, err := p.Roster.Read(p.Ctx, namespace, nil)
		if err != nil {
			return nil, err
		}
		others = append(others, hosts.Claimants(nodeName)...)
	}
	return slices.DeleteFunc(others, func(key types.NamespacedName) bool { return key == p.Key }), nil
}

// mayTakeOn admits a Node that is winhost's, whose WindowsHost is gone, and
// whose key this machine holds.
func mayTakeOn(p *pass.Pass, existing *corev1.Node) outcome.Outcome {
	owner, owned := node.Owner(existing)
	if !owned {
		return nameTaken(existing.Name, "is that of a Node that winhost did not join; delete that Node if its machine is gone", v1.CauseNodeExists)
	}
	if owner != p.Key {
		if exists, err := p.HostExists(owner); err != nil {
			return outcome.OrFail(err)
		} else if exists {
			return nameTaken(existing.Name, fmt.Sprintf("belongs to WindowsHost %s; check spec.address", owner), "")
		}
	}
	if err := csr.CheckPossession(p.Report().Identity, p.Session.Challenge, existing.Name, p.Cluster); err != nil {
		return nameTaken(existing.Name, fmt.Sprintf("is that of an existing Node, which this machine cannot adopt: %v; "+
			"delete that Node if its machine is gone", err), v1.CauseNodeExists)
	}
	return outcome.Next
}

func nameTaken(name, why string, cause v1.Cause) outcome.Outcome {
	return outcome.AtPreflight.Stalled(v1.ReasonNodeNameTaken, "the node name %s %s, or set another in spec.node.name", name, why).
		About(v1.Details{Cause: cause, NodeName: name})
}
