package record

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

const (
	// KindLabel is on every record, with its Kind.
	KindLabel = "winhost.dev/record"
	dataKey   = "record.json"
	formatKey = "format"
	format    = 1
)

// Kind is what a record is about.
type Kind string

// Kinds of record.
const (
	KindHost     Kind = "host"
	KindPool     Kind = "pool"
	KindRelease  Kind = "release"
	KindPatchSet Kind = "patchset"
	KindRemovals Kind = "removals"
	KindHistory  Kind = "history"
)

// Name is the name of the ConfigMap that holds an object's record.
func (k Kind) Name(object string) string { return "winhost-" + string(k) + "-" + object }

// Object is the reverse of Name.
func (k Kind) Object(configMap string) (string, bool) {
	return strings.CutPrefix(configMap, k.Name(""))
}

// Store holds the records of one kind. The leader is their only writer, so it
// reads them once and then trusts its memory: unlike an informer's cache, that
// is never behind. A change is made in memory first, and counts from then on
// even if its write fails: a slot that may have been granted must count.
type Store[T any] struct {
	// OnChange, if it is set before the first use, hears of each change to a
	// record in memory, apart from the first read. It must not use the Store.
	OnChange func(types.NamespacedName)

	client kubernetes.Interface
	kind   Kind

	// mu is never held across a request.
	mu         sync.Mutex
	namespaces map[string]map[string]*entry[T]
}

type entry[T any] struct {
	data   string
	value  *T
	owners []metav1.OwnerReference
	// unreadable is set while the ConfigMap cannot be read. It is then never
	// written, and data is only what has been found out since.
	unreadable *UnreadableError

	// version is the ConfigMap's resourceVersion, or empty if there is none.
	version string
	// noticed is the newest resourceVersion that a watch has shown.
	noticed string
	// unsaved means that the ConfigMap may differ from data.
	unsaved bool
	// syncing is closed at the end of the request that is under way, if one is.
	syncing chan struct{}
}

// UnreadableError is a record that is damaged, or from a later winhost.
type UnreadableError struct {
	ConfigMap string
	// Later means that its format is a later one.
	Later   bool
	message string
}

func (e *UnreadableError) Error() string { return e.message }

// NewStore returns a Store that reads nothing until it is first used.
func NewStore[T any](client kubernetes.Interface, kind Kind) *Store[T] {
	return &Store[T]{OnChange: func(types.NamespacedName) {}, client: client, kind: kind, namespaces: map[string]map[string]*entry[T]{}}
}

// Get returns a copy of a record, or a zero one. With an UnreadableError it
// returns what has been put since, which is kept in memory alone.
func (s *Store[T]) Get(ctx context.Context, key types.NamespacedName) (*T, error) {
	value, err := s.Peek(ctx, key)
	if err == nil && value == nil {
		// A restore from backup can bring a record after the first read.
		err = s.fetch(ctx, key)
	}
	if err == nil {
		err = s.sync(ctx, key)
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	e := *entryOf(s.namespaces[key.Namespace], key.Name)
	s.mu.Unlock()
	value = new(T)
	if err := json.Unmarshal([]byte(e.data), value); err != nil || e.unreadable == nil {
		return value, err
	}
	return value, e.unreadable
}

// Copy returns a record that may be changed.
func Copy[T any](value *T) (*T, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	copied := new(T)
	return copied, json.Unmarshal(data, copied)
}

// Peek returns a record from memory, or nil. It must not be changed.
func (s *Store[T]) Peek(ctx context.Context, key types.NamespacedName) (value *T, err error) {
	err = s.with(ctx, key.Namespace, func(entries map[string]*entry[T]) error {
		if e := entries[key.Name]; e != nil {
			value = e.value
		}
		return nil
	})
	return value, err
}

// IsUnreadable reports whether a record that has been read could not be understood.
func (s *Store[T]) IsUnreadable(key types.NamespacedName) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.namespaces[key.Namespace][key.Name]
	return e != nil && e.unreadable != nil
}

// All returns a namespace's records by object name. They must not be changed.
func (s *Store[T]) All(ctx context.Context, namespace string) (all map[string]*T, err error) {
	err = s.with(ctx, namespace, func(entries map[string]*entry[T]) error {
		all = make(map[string]*T, len(entries))
		for name, e := range entries {
			all[name] = e.value
		}
		return nil
	})
	return all, err
}

// Where names the objects in a namespace whose records match.
func (s *Store[T]) Where(ctx context.Context, namespace string, matches func(*T) bool) ([]string, error) {
	return s.names(ctx, namespace, func(e *entry[T]) bool { return matches(e.value) })
}

// Unreadable names the objects in a namespace whose records are.
func (s *Store[T]) Unreadable(ctx context.Context, namespace string) ([]string, error) {
	return s.names(ctx, namespace, func(e *entry[T]) bool { return e.unreadable != nil })
}

func (s *Store[T]) names(ctx context.Context, namespace string, matches func(*entry[T]) bool) (names []string, err error) {
	err = s.with(ctx, namespace, func(entries map[string]*entry[T]) error {
		for name, e := range entries {
			if matches(e) {
				names = append(names, name)
			}
		}
		return nil
	})
	return names, err
}

// Put stores a record if it has changed. A write that fails is repeated before
// the record is next used.
func (s *Store[T]) Put(ctx context.Context, key types.NamespacedName, value *T, owners ...metav1.OwnerReference) error {
	if err := s.Reserve(ctx, key, value, owners...); err != nil {
		return err
	}
	return s.sync(ctx, key)
}

// Reserve is Put without the write, for a caller that holds a lock.
func (s *Store[T]) Reserve(ctx context.Context, key types.NamespacedName, value *T, owners ...metav1.OwnerReference) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.with(ctx, key.Namespace, func(entries map[string]*entry[T]) error { return s.set(entries, key, data, owners) })
}

// Update edits a record that several passes share. edit must not use the Store.
// The result must not be changed, and comes with an UnreadableError too. A nil
// edit only has the record written again if its ConfigMap may differ.
func (s *Store[T]) Update(ctx context.Context, key types.NamespacedName, edit func(*T)) (*T, error) {
	var value *T
	var unreadable *UnreadableError
	err := s.with(ctx, key.Namespace, func(entries map[string]*entry[T]) error {
		e := entryOf(entries, key.Name)
		if value, unreadable = e.value, e.unreadable; edit == nil {
			return nil
		}
		value = new(T)
		if err := json.Unmarshal([]byte(e.data), value); err != nil {
			return err
		}
		edit(value)
		data, err := json.Marshal(value)
		if err != nil {
			return err
		}
		return s.set(entries, key, data, e.owners)
	})
	if err == nil {
		err = s.sync(ctx, key)
	}
	if err == nil && unreadable != nil {
		err = unreadable
	}
	return value, err
}

func emptyEntry[T any]() *entry[T] { return &entry[T]{data: "{}", value: new(T)} }

// entryOf is an empty entry, which is not kept, for a name that has none.
func entryOf[T any](entries map[string]*entry[T], name string) *entry[T] {
	if e := entries[name]; e != nil {
		return e
	}
	return emptyEntry[T]()
}

func (s *Store[T]) set(entries map[string]*entry[T], key types.NamespacedName, data []byte, owners []metav1.OwnerReference) error {
	e := entryOf(entries, key.Name)
	// A restore from backup gives the owner a new UID.
	sameOwners := slices.EqualFunc(e.owners, owners, func(a, b metav1.OwnerReference) bool { return a.UID == b.UID })
	if e.data == string(data) && (sameOwners || entries[key.Name] == nil) {
		return nil
	}
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		return err
	}
	e.data, e.value, e.owners, e.unsaved = string(data), value, owners, e.unsaved || e.unreadable == nil
	entries[key.Name] = e
	s.OnChange(key)
	return nil
}

// with runs use under the lock, once a namespace's records have been read.
func (s *Store[T]) with(ctx context.Context, namespace string, use func(map[string]*entry[T]) error) error {
	s.mu.Lock()
	_, loaded := s.namespaces[namespace]
	s.mu.Unlock()
	var entries map[string]*entry[T]
	if !loaded {
		var err error
		if entries, err = s.list(ctx, namespace); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Another caller may have read them meanwhile, and gone on to change them.
	if s.namespaces[namespace] == nil {
		s.namespaces[namespace] = entries
	}
	return use(s.namespaces[namespace])
}
