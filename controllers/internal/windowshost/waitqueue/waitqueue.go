// Package waitqueue holds the hosts that wait for a slot or are staging for one,
// in the order in which they came. It only decides who looks again, and when.
package waitqueue

import (
	"cmp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

// Short is how many hosts can all look again at each change. In a longer queue
// only the first does, and then the next if that one has gone ahead, or a
// rollout would cost the square of its size.
const Short = 20

// Key names the hosts of a pool that wait for the same thing.
type Key struct {
	Namespace, Pool string
	Reason          v1.Reason
}

// Queues has each host in one queue at most.
type Queues struct {
	mu     sync.Mutex
	byKey  map[Key][]waiter
	byHost map[types.NamespacedName]waiter
	added  uint64
}

// waiter has a number that rises along its queue.
type waiter struct {
	key    *Key
	name   string
	number uint64
}

func (q *Queues) position(w waiter) int {
	i, _ := slices.BinarySearchFunc(q.byKey[*w.key], w, func(a, b waiter) int { return cmp.Compare(a.number, b.number) })
	return i
}

// Add puts a host in a queue, or keeps its place there. It returns the host
// that has come to the front of the queue that it left, if any.
func (q *Queues) Add(host types.NamespacedName, key Key) (front []types.NamespacedName) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.byKey == nil {
		q.byKey, q.byHost = map[Key][]waiter{}, map[types.NamespacedName]waiter{}
	}
	if old, waits := q.byHost[host]; !waits || *old.key != key {
		front = q.removeLocked(host)
		q.added++
		w := waiter{&key, host.Name, q.added}
		q.byHost[host], q.byKey[key] = w, append(q.byKey[key], w)
	}
	return front
}

// Remove takes a host out of its queue, and returns the host that has come to the front, if any.
func (q *Queues) Remove(host types.NamespacedName) (front []types.NamespacedName) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.removeLocked(host)
}

func (q *Queues) removeLocked(host types.NamespacedName) []types.NamespacedName {
	w, waits := q.byHost[host]
	if !waits {
		return nil
	}
	delete(q.byHost, host)
	key, i := *w.key, q.position(w)
	wasFirst := i == 0
	if wasFirst {
		q.byKey[key] = q.byKey[key][1:]
	} else {
		q.byKey[key] = slices.Delete(q.byKey[key], i, i+1)
	}
	if len(q.byKey[key]) == 0 {
		delete(q.byKey, key)
		return nil
	}
	if !wasFirst {
		return nil
	}
	return q.first(key, 1)
}

// first leaves out hosts that are staging, which no other host's progress helps.
func (q *Queues) first(key Key, count int) (hosts []types.NamespacedName) {
	if key.Reason == v1.ReasonStaging {
		return nil
	}
	for _, w := range q.byKey[key][:count] {
		hosts = append(hosts, types.NamespacedName{Namespace: key.Namespace, Name: w.name})
	}
	return hosts
}

// Fronts are the hosts that should look again after a change in a namespace.
func (q *Queues) Fronts(namespace string) (hosts []types.NamespacedName) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for key, waiters := range q.byKey {
		switch {
		case key.Namespace != namespace:
		case len(waiters) > Short:
			hosts = append(hosts, q.first(key, 1)...)
		default:
			hosts = append(hosts, q.first(key, len(waiters))...)
		}
	}
	return hosts
}

// Place is a host's queue, if it is in one, and how many are ahead of it there.
func (q *Queues) Place(host types.NamespacedName) (key Key, ahead int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if w, waits := q.byHost[host]; waits {
		return *w.key, q.position(w)
	}
	return Key{}, 0
}

// Count is the number of hosts in the queues that match.
func (q *Queues) Count(matches func(Key) bool) (hosts int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for key, waiters := range q.byKey {
		if matches(key) {
			hosts += len(waiters)
		}
	}
	return hosts
}
