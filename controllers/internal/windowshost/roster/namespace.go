package roster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
)

// Namespace is the hosts of one. Slots come from the records, which are never
// behind, and not from anyone's status.
type Namespace struct {
	roster  *Roster
	name    string
	shared  *shared
	entries map[string]*entry
	groups  map[groupKey]*group
	failed  map[string]*record.Host
}

// entry is a host, or a record that has outlived its host.
type entry struct {
	// claimed means that node is from the record, and runs that the host exists and has installed it.
	node          string
	claimed, runs bool
	groups        []groupKey
}

// groupKey is a pool, or else the hosts that have the same value of a label.
type groupKey struct {
	pool, label, value string
	labelled           bool
}

func sameValue(label string, labels map[string]string) groupKey {
	value, labelled := labels[label]
	return groupKey{label: label, value: value, labelled: labelled}
}

func newNamespace(r *Roster, name string) *Namespace {
	return &Namespace{roster: r, name: name, shared: &shared{}, entries: map[string]*entry{}, groups: map[groupKey]*group{}, failed: map[string]*record.Host{}}
}

// Members are those that share a pool's budget. The first calm of them are that, and no pool's named canary.
func (n *Namespace) Members(pool string) (members []rollout.Member, calm int) {
	g := cmp.Or(n.groups[groupKey{pool: pool}], &group{})
	return g.members, g.calm
}

// Neighbours are the members of any pool with the same value of a label. Those that are calm are only counted.
func (n *Namespace) Neighbours(label string, labels map[string]string) (members []rollout.Member, calm int) {
	if !n.shared.spreadKeys.Has(label) {
		// The rules are the last valid ones of a pool that is not, or has gone.
		return n.everyMember(), 0
	}
	g := cmp.Or(n.groups[sameValue(label, labels)], &group{})
	return g.members[g.calm:], g.calm
}

func (n *Namespace) everyMember() []rollout.Member {
	byName := map[string]rollout.Member{}
	for _, g := range n.groups {
		for _, m := range g.members {
			byName[m.Name] = m
		}
	}
	return slices.Collect(maps.Values(byName))
}

// LeaveOut takes a host out of the members until the next Read.
func (n *Namespace) LeaveOut(name string) {
	if e := n.entries[name]; e != nil {
		n.ungroup(name, e)
		n.roster.HostChanged(n.key(name))
	}
}

// Failed are the records that have a failed change, by host. They must not be changed.
func (n *Namespace) Failed() map[string]*record.Host { return n.failed }

// Claimants are the hosts whose records have a node name, whether or not they still exist.
func (n *Namespace) Claimants(node string) []types.NamespacedName {
	return slices.DeleteFunc(n.roster.hostsOn(node), func(key types.NamespacedName) bool { return key.Namespace != n.name || !n.entries[key.Name].claimed })
}

// Runs reports whether a host that exists is installed as that node.
func (n *Namespace) Runs(node string) bool {
	return slices.ContainsFunc(n.Claimants(node), func(key types.NamespacedName) bool { return n.entries[key.Name].runs })
}

func (n *Namespace) key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: n.name, Name: name}
}

func (n *Namespace) everyName(ctx context.Context) ([]string, error) {
	var hosts v1.WindowsHostList
	records, err := n.roster.env.Hosts.All(ctx, n.name)
	err = errors.Join(err, n.roster.env.Client.List(ctx, &hosts, client.InNamespace(n.name), client.UnsafeDisableDeepCopy))
	names := sets.KeySet(records).Union(sets.KeySet(n.entries))
	for i := range hosts.Items {
		names.Insert(hosts.Items[i].Name)
	}
	if err != nil {
		return nil, err
	}
	return names.UnsortedList(), nil
}

// update works out one host again.
func (n *Namespace) update(ctx context.Context, name string) error {
	env, key, h := n.roster.env, n.key(name), &v1.WindowsHost{}
	rec, err := env.Hosts.Peek(ctx, key)
	if err != nil {
		return err
	}
	e := &entry{}
	switch err := env.Client.Get(ctx, key, h, client.UnsafeDisableDeepCopy); {
	case apierrors.IsNotFound(err):
		h = nil
	case err != nil:
		return err
	default:
		e.node = h.Status.NodeName
	}
	if rec != nil && rec.Node != nil {
		e.node, e.claimed, e.runs = rec.Node.Name, true, h != nil && rec.Installed != nil
	}

	old := cmp.Or(n.entries[name], &entry{})
	n.ungroup(name, old)
	// Before the Node is read, so that no change to it falls in between.
	n.roster.follow(key, old.node, e.node)
	if delete(n.failed, name); rec != nil && rec.Failed != nil {
		n.failed[name] = rec
	}
	if delete(n.entries, name); h != nil || rec != nil {
		n.entries[name] = e
		n.group(name, e, h, rec, env.CachedNode(ctx, e.node))
	}
	return nil
}

// group makes a host a member wherever it counts. h, rec and node may be nil.
func (n *Namespace) group(name string, e *entry, h *v1.WindowsHost, rec *record.Host, node *corev1.Node) {
	// A host that changes its pool in a disruption counts in both.
	if rec != nil && rec.Disruption != nil {
		e.groups = []groupKey{{pool: rec.Disruption.Pool}}
	}
	var m rollout.Member
	switch handedOver := rec != nil && rec.Successor != "" && rec.Node == nil; {
	case h != nil && !handedOver:
		m = n.member(h, rec, node)
		e.groups = slices.Compact(append(e.groups, groupKey{pool: spec.PoolName(h)}))
	case h == nil && len(e.groups) > 0:
		// Its host has just gone, and the slot has yet to be taken from it.
		m = rollout.Member{Name: name, Joined: true, Changing: true, Labels: cmp.Or(node, &corev1.Node{}).Labels}
	default:
		e.groups = nil
		return
	}
	for label := range n.shared.spreadKeys {
		e.groups = append(e.groups, sameValue(label, m.Labels))
	}
	for _, key := range e.groups {
		if n.groups[key] == nil {
			n.groups[key] = &group{index: map[string]int{}}
		}
		m.Left = h == nil || key.label == "" && key.pool != spec.PoolName(h)
		n.groups[key].add(m, m.Calm() && !n.shared.canaries.Has(name))
	}
}

func (n *Namespace) member(h *v1.WindowsHost, rec *record.Host, node *corev1.Node) rollout.Member {
	pool := n.shared.pools[spec.PoolName(h)]
	h.Spec = *spec.Of(h, pool)
	m := disruption.Member(h, pool, n.shared.patchSets[spec.ObjectName(h.Spec.PatchSet)], rec, node)
	if n.roster.env.Hosts.IsUnreadable(n.key(h.Name)) {
		m.Unreadable, m.Joined, m.Excused = true, true, h.Spec.Suspend && !m.Changing
	}
	return m
}

func (n *Namespace) ungroup(name string, e *entry) {
	for _, key := range e.groups {
		if n.groups[key].remove(name); len(n.groups[key].members) == 0 {
			delete(n.groups, key)
		}
	}
	e.groups = nil
}
