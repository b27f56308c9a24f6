package roster

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/rollout"
)

const namespace = "fleet"

// cache counts the hosts and Nodes that are read from it.
type cache struct {
	client.Client
	hosts map[string]v1.WindowsHost
	nodes map[string]corev1.Node
	pools []v1.WindowsHostPool
	reads int
}

func (c *cache) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	found := false
	switch c.reads++; into := into.(type) {
	case *v1.WindowsHost:
		*into, found = c.hosts[key.Name]
	case *corev1.Node:
		*into, found = c.nodes[key.Name]
	}
	if !found {
		return apierrors.NewNotFound(corev1.Resource("objects"), key.Name)
	}
	return nil
}

func (c *cache) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list := list.(type) {
	case *v1.WindowsHostList:
		list.Items, c.reads = slices.Collect(maps.Values(c.hosts)), c.reads+len(c.hosts)
	case *v1.WindowsHostPoolList:
		list.Items = slices.Clone(c.pools)
	}
	return nil
}

// fleet tells its roster of each change, as the reconciler does.
type fleet struct {
	*cache
	t      *testing.T
	env    *env.Env
	roster *Roster
}

func newFleet(t *testing.T) *fleet {
	c := &cache{hosts: map[string]v1.WindowsHost{}, nodes: map[string]corev1.Node{}}
	for _, name := range []string{"a", "b"} {
		c.pools = append(c.pools, v1.WindowsHostPool{
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)},
			Spec:       v1.WindowsHostPoolSpec{Rollout: v1.Rollout{Spread: &v1.Spread{TopologyKey: "rack"}}},
		})
	}
	e := &env.Env{Client: c, Hosts: record.NewStore[record.Host](fake.NewSimpleClientset(), record.KindHost)}
	return &fleet{c, t, e, New(e)}
}

func key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: namespace, Name: name}
}

func (f *fleet) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet) setHost(name, pool string) {
	f.hosts[name] = v1.WindowsHost{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.WindowsHostSpec{Pool: pool}}
	f.roster.HostChanged(key(name))
}

func (f *fleet) setNode(name, rack string, cordoned bool) {
	f.nodes[name] = corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"rack": rack}}, Spec: corev1.NodeSpec{Unschedulable: cordoned},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	f.roster.NodeChanged(name)
}

func (f *fleet) setRecord(name, node string, d *record.Disruption, failed *record.Failed) {
	f.check(f.env.Hosts.Reserve(f.t.Context(), key(name), &record.Host{Node: &record.Node{Name: node, Joined: true}, Disruption: d, Failed: failed}))
}

func (f *fleet) read(r *Roster) *Namespace {
	n, err := r.Read(f.t.Context(), namespace, nil)
	f.check(err)
	return n
}

// describe is all that a Namespace tells, in no order of its own.
func describe(n *Namespace) (all []any) {
	sorted := func(members []rollout.Member) []rollout.Member {
		return slices.SortedFunc(slices.Values(members), func(a, b rollout.Member) int { return strings.Compare(a.Name, b.Name) })
	}
	for i, pool := range []string{"a", "b"} {
		members, calm := n.Members(pool)
		neighbours, calmNeighbours := n.Neighbours("rack", map[string]string{"rack": fmt.Sprint(i)})
		all = append(all, sorted(members[:calm]), sorted(members[calm:]), sorted(neighbours), calmNeighbours, len(n.Claimants(fmt.Sprint(i))))
	}
	return append(all, n.Failed())
}

func TestARosterThatFollowsChangesEqualsOneThatStartsAfresh(t *testing.T) {
	f, random := newFleet(t), rand.New(rand.NewPCG(3, 0))
	name := func() string { return fmt.Sprint(random.IntN(8)) }
	pool := func() string { return f.pools[random.IntN(2)].Name }
	edits := []func(string){
		func(h string) { f.setHost(h, pool()) },
		func(h string) { delete(f.hosts, h); f.roster.HostChanged(key(h)) },
		func(n string) { f.setNode(n, fmt.Sprint(random.IntN(2)), random.IntN(4) == 0) },
		func(n string) { delete(f.nodes, n); f.roster.NodeChanged(n) },
		func(h string) { f.setRecord(h, name(), nil, nil) },
		func(h string) { f.setRecord(h, name(), &record.Disruption{Pool: pool()}, nil) },
		func(h string) { f.setRecord(h, name(), nil, &record.Failed{Revision: name()}) },
		func(h string) { f.check(f.env.Hosts.Delete(t.Context(), key(h))) },
		func(h string) { f.read(f.roster).LeaveOut(h) },
		func(version string) { f.pools[0].Spec.Version = version; f.pools[0].Generation++ },
	}
	for step := range 3000 {
		edits[random.IntN(len(edits))](name())
		fresh := New(f.env)
		f.env.Hosts.OnChange = f.roster.HostChanged
		if got, want := describe(f.read(f.roster)), describe(f.read(fresh)); !reflect.DeepEqual(got, want) {
			t.Fatalf("after step %d it has\n%+v\nand should have\n%+v", step, got, want)
		}
	}
}

func TestAGrantReadsNoMoreOfALargeFleetThanOfASmallOne(t *testing.T) {
	for _, size := range []int{10, 1000} {
		f := newFleet(t)
		for i := range size {
			name := fmt.Sprint(i)
			f.setHost(name, "a")
			f.setNode(name, "0", false)
			f.setRecord(name, name, nil, nil)
		}
		f.read(f.roster)
		f.reads = 0
		f.setRecord("1", "1", &record.Disruption{Pool: "a"}, nil)
		f.setNode("2", "0", true)
		members, calm := f.read(f.roster).Members("a")
		// Each of the two has a host and a Node.
		if f.reads != 4 || len(members) != size || calm != size-2 {
			t.Errorf("of %d hosts, %d objects were read; %d of %d members are calm", size, f.reads, calm, len(members))
		}
	}
}

func TestANamedCanaryThatLeavesInItsSwitchLetsNoOtherHostGo(t *testing.T) {
	for how, leave := range map[string]func(*fleet){
		"moved":   func(f *fleet) { f.setHost("canary", "b") },
		"deleted": func(f *fleet) { delete(f.hosts, "canary"); f.roster.HostChanged(key("canary")) },
	} {
		f := newFleet(t)
		f.pools[0].Spec.Version, f.pools[1].Spec.Version = "2", "1"
		f.setHost("canary", "a")
		f.setNode("canary", "0", true)
		f.setRecord("canary", "canary", &record.Disruption{Pool: "a", Stage: record.Undoing}, nil)
		leave(f)
		pool := rollout.Pool{Rules: &rollout.Rules{CanaryNames: []string{"canary"}}}
		pool.Others, pool.Calm = f.read(f.roster).Members("a")
		request := rollout.Request{Host: rollout.Member{Name: "other", Version: "2"}, Trials: []rollout.Trial{{Kind: rollout.TrialRevision, ID: "2"}}}
		if d := rollout.AwaitCanaries(pool, request, time.Now()); d.Details.Cause != v1.CauseCanaryMissing {
			t.Errorf("%s: the decision is %+v", how, d)
		}
	}
}
