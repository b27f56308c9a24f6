// Package roster keeps every host as a rollout sees it. It works out again only
// those that have changed, so that no decision has to read the whole fleet.
package roster

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/internal/rollout"
)

// Roster hears of changes from any goroutine. Read, and the use of what it
// returns, need one lock of the caller's.
type Roster struct {
	env        *env.Env
	namespaces map[string]*Namespace

	mu sync.Mutex
	// stale are the hosts to work out again, by namespace.
	stale  map[string]sets.Set[string]
	byNode map[string][]types.NamespacedName
}

// New returns a Roster that follows the hosts' records. The caller tells it of hosts and Nodes.
func New(e *env.Env) *Roster {
	r := &Roster{env: e, namespaces: map[string]*Namespace{}, stale: map[string]sets.Set[string]{}, byNode: map[string][]types.NamespacedName{}}
	// At once, since a slot counts from the moment that it is in a record.
	e.Hosts.OnChange = r.HostChanged
	return r
}

// HostChanged is for a change to a WindowsHost, or to its record.
func (r *Roster) HostChanged(key types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stale[key.Namespace] == nil {
		r.stale[key.Namespace] = sets.New[string]()
	}
	r.stale[key.Namespace].Insert(key.Name)
}

// NodeChanged is for a change to any Node.
func (r *Roster) NodeChanged(name string) {
	for _, key := range r.hostsOn(name) {
		r.HostChanged(key)
	}
}

func (r *Roster) hostsOn(node string) []types.NamespacedName {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.byNode[node])
}

// follow has changes to a Node reach a host, in place of those to an earlier one. Either name may be empty.
func (r *Roster) follow(key types.NamespacedName, earlier, node string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byNode[earlier] = slices.DeleteFunc(r.byNode[earlier], func(other types.NamespacedName) bool { return other == key })
	if len(r.byNode[earlier]) == 0 {
		delete(r.byNode, earlier)
	}
	if node != "" {
		r.byNode[node] = append(r.byNode[node], key)
	}
}

func (r *Roster) takeStale(namespace string) sets.Set[string] {
	r.mu.Lock()
	defer r.mu.Unlock()
	stale := r.stale[namespace]
	delete(r.stale, namespace)
	return stale
}

// Read brings a namespace's hosts up to date. A pool that is given stands in for
// the cache's, which may have moved on since it was read.
func (r *Roster) Read(ctx context.Context, namespace string, given *v1.WindowsHostPool) (*Namespace, error) {
	shared, err := r.readShared(ctx, namespace, given)
	if err != nil {
		return nil, err
	}
	stale, n := slices.Collect(maps.Keys(r.takeStale(namespace))), r.namespaces[namespace]
	if n == nil {
		n = newNamespace(r, namespace)
		r.namespaces[namespace] = n
	}
	if !reflect.DeepEqual(shared.versions, n.shared.versions) {
		n.shared = shared
		shared.readRules()
		stale, err = n.everyName(ctx)
	}
	for _, name := range stale {
		err = errors.Join(err, n.update(ctx, name))
	}
	if err != nil {
		// The next call starts afresh.
		n.shared.versions = nil
	}
	return n, err
}

// shared is what many members are worked out from. It must not be changed.
type shared struct {
	pools     map[string]*v1.WindowsHostPool
	patchSets map[string]*v1.WindowsPatchSet
	// versions change whenever a member could. They leave out writes to a pool's status, which are many.
	versions map[types.UID]version

	// canaries are those that any pool names, and spreadKeys the labels that any spreads by.
	canaries, spreadKeys sets.Set[string]
}

type version struct {
	generation               int64
	refresh, resourceVersion string
}

func (r *Roster) readShared(ctx context.Context, namespace string, given *v1.WindowsHostPool) (*shared, error) {
	var pools v1.WindowsHostPoolList
	var patchSets v1.WindowsPatchSetList
	for _, list := range []client.ObjectList{&pools, &patchSets} {
		if err := r.env.Client.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	s := &shared{pools: map[string]*v1.WindowsHostPool{}, patchSets: map[string]*v1.WindowsPatchSet{}, versions: map[types.UID]version{}}
	for i := range pools.Items {
		s.pools[pools.Items[i].Name] = &pools.Items[i]
	}
	if given != nil {
		s.pools[given.Name] = given
	}
	for _, pool := range s.pools {
		s.versions[pool.UID] = version{generation: pool.Generation, refresh: pool.Annotations[v1.AnnotationRefreshAt]}
	}
	for i := range patchSets.Items {
		set := &patchSets.Items[i]
		s.patchSets[set.Name], s.versions[set.UID] = set, version{resourceVersion: set.ResourceVersion}
	}
	return s, nil
}

func (s *shared) readRules() {
	s.canaries, s.spreadKeys = sets.New[string](), sets.New[string]()
	for _, pool := range s.pools {
		if rules := rollout.RulesOf(pool); rules != nil {
			s.canaries.Insert(rules.CanaryNames...)
			s.spreadKeys.Insert(rules.SpreadKey)
		}
	}
	s.spreadKeys.Delete("")
}
