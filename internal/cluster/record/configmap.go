package record

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (s *Store[T]) list(ctx context.Context, namespace string) (map[string]*entry[T], error) {
	list, err := s.client.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{LabelSelector: KindLabel + "=" + string(s.kind)})
	if err != nil {
		return nil, err
	}
	entries := map[string]*entry[T]{}
	for i := range list.Items {
		if name, named := s.kind.Object(list.Items[i].Name); named {
			entries[name] = decode[T](&list.Items[i])
		}
	}
	return entries, nil
}

// fetch looks for a record that is not in memory.
func (s *Store[T]) fetch(ctx context.Context, key types.NamespacedName) error {
	object, err := s.client.CoreV1().ConfigMaps(key.Namespace).Get(ctx, s.kind.Name(key.Name), metav1.GetOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return s.with(ctx, key.Namespace, func(entries map[string]*entry[T]) error {
		entries[key.Name] = cmp.Or(entries[key.Name], decode[T](object))
		s.OnChange(key)
		return nil
	})
}

// Delete removes a record.
func (s *Store[T]) Delete(ctx context.Context, key types.NamespacedName) error {
	err := s.client.CoreV1().ConfigMaps(key.Namespace).Delete(ctx, s.kind.Name(key.Name), metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.namespaces[key.Namespace], key.Name)
	s.OnChange(key)
	return nil
}

// Notice takes an event from a watch of the ConfigMaps. It reports whether
// someone else has changed or deleted a record, which its next use puts right.
func (s *Store[T]) Notice(key types.NamespacedName, version string, deleted bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.namespaces[key.Namespace][key.Name]
	if e == nil {
		return false
	}
	// A deletion that the watch missed comes with the last version that it saw.
	if e.noticed = version; deleted && version == e.version || e.syncing == nil && isNewer(version, e.version) {
		e.unsaved = true
		return true
	}
	return false
}

func isNewer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order > 0
}

// sync returns once the ConfigMap has what memory had at the call.
func (s *Store[T]) sync(ctx context.Context, key types.NamespacedName) error {
	for {
		s.mu.Lock()
		e := s.namespaces[key.Namespace][key.Name]
		if e == nil || !e.unsaved && e.syncing == nil {
			s.mu.Unlock()
			return nil
		}
		if running := e.syncing; running != nil {
			s.mu.Unlock()
			<-running
			continue
		}
		e.syncing, e.unsaved = make(chan struct{}), false
		snapshot := *e
		s.mu.Unlock()

		stored, err := s.write(ctx, key, &snapshot)

		s.mu.Lock()
		if err == nil {
			if snapshot.unreadable != nil && stored.unreadable == nil {
				e.data, e.value = stored.data, stored.value
			}
			if e.version = stored.version; e.unreadable != stored.unreadable {
				e.unreadable = stored.unreadable
				s.OnChange(key)
			}
		}
		e.unsaved = e.unsaved || err != nil || isNewer(e.noticed, e.version)
		close(e.syncing)
		e.syncing = nil
		s.mu.Unlock()
		if err != nil {
			return fmt.Errorf("writing ConfigMap %s: %w", s.kind.Name(key.Name), err)
		}
		return nil
	}
}

// write stores e against its resourceVersion, and returns what is then stored.
// After a conflict the leader's word stands. One that has lost its lease gets
// no further, since its client refuses the second write.
func (s *Store[T]) write(ctx context.Context, key types.NamespacedName, e *entry[T]) (*entry[T], error) {
	if e.unreadable == nil {
		if err := s.writeOnce(ctx, key, e); !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsNotFound(err) {
			return e, err
		}
	}
	object, err := s.client.CoreV1().ConfigMaps(key.Namespace).Get(ctx, s.kind.Name(key.Name), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		e.version, e.unreadable = "", nil
	case err != nil:
		return nil, err
	default:
		found := decode[T](object)
		if e.unreadable != nil || found.unreadable != nil && found.unreadable.Later {
			// What could not be read is never overwritten. It may have been restored.
			return found, nil
		}
		e.version = found.version
	}
	return e, s.writeOnce(ctx, key, e)
}

func (s *Store[T]) writeOnce(ctx context.Context, key types.NamespacedName, e *entry[T]) (err error) {
	object := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name: s.kind.Name(key.Name), ResourceVersion: e.version, Labels: map[string]string{KindLabel: string(s.kind)}, OwnerReferences: e.owners,
		},
		Data: map[string]string{formatKey: strconv.Itoa(format), dataKey: e.data},
	}
	if configMaps := s.client.CoreV1().ConfigMaps(key.Namespace); e.version == "" {
		object, err = configMaps.Create(ctx, object, metav1.CreateOptions{})
	} else {
		object, err = configMaps.Update(ctx, object, metav1.UpdateOptions{})
	}
	if err == nil {
		e.version = object.ResourceVersion
	}
	return err
}

func decode[T any](object *corev1.ConfigMap) *entry[T] {
	e := &entry[T]{data: object.Data[dataKey], value: new(T), owners: object.OwnerReferences, version: object.ResourceVersion}
	if have, _ := strconv.Atoi(object.Data[formatKey]); have != format {
		e.unreadable = &UnreadableError{ConfigMap: object.Name, Later: have > format, message: fmt.Sprintf(
			`ConfigMap %s has format %q, and this winhost reads "%d"; upgrade the operator, or delete the ConfigMap if it is not winhost's`,
			object.Name, object.Data[formatKey], format)}
	} else if err := json.Unmarshal([]byte(e.data), e.value); err != nil {
		e.unreadable = &UnreadableError{ConfigMap: object.Name, message: fmt.Sprintf(
			"ConfigMap %s is damaged (%v); restore it, or delete it and lose what it pins", object.Name, err)}
	}
	if e.unreadable != nil {
		e.data, e.value = "{}", new(T)
	}
	return e
}
