package record_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/winhost-dev/winhost/internal/cluster/record"
)

var key = types.NamespacedName{Namespace: "fleet", Name: "win-1"}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stored spells out the names, since they are part of the released format.
func stored(kind, name, format, data string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: "winhost-" + kind + "-" + name, ResourceVersion: "1", Labels: map[string]string{"winhost.dev/record": kind}},
		Data:       map[string]string{"format": format, "record.json": data},
	}
}

// cluster keeps resourceVersions, which the fake client does not.
func cluster(objects ...runtime.Object) *fake.Clientset {
	client, version := fake.NewSimpleClientset(objects...), 1
	client.PrependReactor("*", "configmaps", func(action clienttesting.Action) (bool, runtime.Object, error) {
		write, writes := action.(clienttesting.CreateAction)
		if !writes {
			return false, nil, nil
		}
		object := write.GetObject().(*corev1.ConfigMap)
		old, err := client.Tracker().Get(action.GetResource(), action.GetNamespace(), object.Name)
		if err == nil && action.GetVerb() == "update" && !slices.Contains([]string{"", old.(*corev1.ConfigMap).ResourceVersion}, object.ResourceVersion) {
			return true, nil, apierrors.NewConflict(action.GetResource().GroupResource(), object.Name, nil)
		}
		version++
		object.ResourceVersion = strconv.Itoa(version)
		return false, nil, nil
	})
	return client
}

func hosts(client *fake.Clientset) *record.Store[record.Host] {
	return record.NewStore[record.Host](client, record.KindHost)
}

func get(t *testing.T, store *record.Store[record.Host]) *record.Host {
	t.Helper()
	value, err := store.Get(t.Context(), key)
	ok(t, err)
	return value
}

func failWhile(client *fake.Clientset, verb string, down *bool) {
	client.PrependReactor(verb, "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
		return *down, nil, errors.New("etcd is down")
	})
}

// The fixtures are what a release stored. Never edit one: add another.
func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	opensWhole[record.Host](t, record.KindHost, "host")
	opensWhole[record.Release](t, record.KindRelease, "release")
	opensWhole[record.Removals](t, record.KindRemovals, "removals")
}

func opensWhole[T any](t *testing.T, kind record.Kind, name string) {
	data, err := os.ReadFile("testdata/" + name + "-format-1.json")
	ok(t, err)
	value, err := record.NewStore[T](cluster(stored(name, key.Name, "1", string(data))), kind).Get(t.Context(), key)
	ok(t, err)
	again, err := json.Marshal(value)
	ok(t, err)
	var want, got map[string]any
	ok(t, errors.Join(json.Unmarshal(data, &want), json.Unmarshal(again, &got)))
	if kind == record.KindHost {
		// These become a disruption, which has a test of its own.
		maps.DeleteFunc(want, func(field string, _ any) bool { return field == "slot" || field == "switch" || field == "lost" })
		if want["disruption"] = got["disruption"]; got["disruption"] == nil {
			t.Error("the slot was dropped")
		}
	}
	if !reflect.DeepEqual(want, got) {
		t.Errorf("the %s record opened as %s", name, again)
	}
}

func TestARecordOutlivesTheOperatorUntilItIsDeleted(t *testing.T) {
	client := cluster()
	store := hosts(client)
	for _, token := range []string{"created", "updated"} {
		ok(t, store.Put(t.Context(), key, &record.Host{RetryToken: token}))
		if got := get(t, hosts(client)); got.RetryToken != token {
			t.Fatalf("after a restart the record is %+v, want %s", got, token)
		}
	}
	ok(t, store.Delete(t.Context(), key))
	ok(t, store.Delete(t.Context(), key))
	if get(t, store).RetryToken != "" || get(t, hosts(client)).RetryToken != "" {
		t.Error("the record is still there")
	}
}

func TestAnUnchangedOrEmptyRecordCostsNoRequest(t *testing.T) {
	client := cluster()
	store := hosts(client)
	ok(t, store.Put(t.Context(), key, &record.Host{Deconfigured: true}))
	client.ClearActions()
	ok(t, store.Put(t.Context(), key, get(t, store)))
	ok(t, store.Put(t.Context(), types.NamespacedName{Namespace: key.Namespace, Name: "new"}, &record.Host{}))
	if actions := client.Actions(); len(actions) > 0 {
		t.Errorf("requests: %v", actions)
	}
}

func TestChangingACopyDoesNotChangeTheStore(t *testing.T) {
	store, value := hosts(cluster()), &record.Host{Disruption: &record.Disruption{}}
	ok(t, store.Put(t.Context(), key, value))
	value.Disruption.Rebooted = true
	get(t, store).Disruption.Rebooted = true
	if peeked, err := store.Peek(t.Context(), key); err != nil || peeked.Disruption.Rebooted {
		t.Errorf("Peek = %+v, %v", peeked, err)
	}
}

func TestAFailedWriteCountsAndIsRepeatedBeforeUse(t *testing.T) {
	client, down := cluster(), true
	failWhile(client, "create", &down)
	store := hosts(client)
	if err := store.Put(t.Context(), key, &record.Host{Disruption: &record.Disruption{}}); err == nil || !strings.Contains(err.Error(), "winhost-host-win-1") {
		t.Fatalf("Put = %v", err)
	}
	if all, err := store.All(t.Context(), key.Namespace); err != nil || all[key.Name].Disruption == nil {
		t.Errorf("the slot does not count: %v, %v", all, err)
	}
	if _, err := store.Get(t.Context(), key); err == nil {
		t.Error("Get handed out a slot that is not stored")
	}
	down = false
	if get(t, store).Disruption == nil || get(t, hosts(client)).Disruption == nil {
		t.Error("the write was not repeated")
	}
}

func TestAnUpdateWithNoEditRepeatsAWriteAndTellsOfDamage(t *testing.T) {
	client, down := cluster(stored("host", "win-2", "1", `{"deconfigured":`)), true
	failWhile(client, "create", &down)
	store := hosts(client)
	if _, err := store.Update(t.Context(), key, func(h *record.Host) { h.Deconfigured = true }); err == nil {
		t.Fatal("the write did not fail")
	}
	down = false
	if value, err := store.Update(t.Context(), key, nil); err != nil || !value.Deconfigured || !get(t, hosts(client)).Deconfigured {
		t.Errorf("the write was not repeated: %+v, %v", value, err)
	}
	_, err := store.Update(t.Context(), types.NamespacedName{Namespace: key.Namespace, Name: "win-2"}, nil)
	if _, unreadable := errors.AsType[*record.UnreadableError](err); !unreadable {
		t.Errorf("a damaged record gave %v", err)
	}
}

func TestAFailedFirstReadIsNotTakenForNoRecords(t *testing.T) {
	client, down := cluster(stored("host", key.Name, "1", `{"deconfigured":true}`)), true
	failWhile(client, "list", &down)
	store := hosts(client)
	if _, err := store.All(t.Context(), key.Namespace); err == nil {
		t.Error("All hid the failure")
	}
	down = false
	if all, err := store.All(t.Context(), key.Namespace); err != nil || len(all) != 1 {
		t.Errorf("All = %v, %v", all, err)
	}
}

func TestAnUnreadableRecordStopsOnlyItsOwnHost(t *testing.T) {
	for want, object := range map[string]*corev1.ConfigMap{
		"upgrade the operator": stored("host", key.Name, "2", `{}`),
		"is damaged":           stored("host", key.Name, "1", `{"deconfigured":`),
	} {
		store := hosts(cluster(object, stored("host", "win-2", "1", `{}`), stored("release", "1.34.3", "1", `{}`)))
		_, err := store.Get(t.Context(), key)
		if _, unreadable := errors.AsType[*record.UnreadableError](err); !unreadable || !strings.Contains(err.Error(), want) {
			t.Errorf("Get = %v, want %q", err, want)
		}
		if _, err := store.Get(t.Context(), types.NamespacedName{Namespace: key.Namespace, Name: "win-2"}); err != nil {
			t.Errorf("another host's Get = %v", err)
		}
		if names, err := store.Unreadable(t.Context(), key.Namespace); err != nil || !slices.Equal(names, []string{key.Name}) {
			t.Errorf("Unreadable = %v, %v", names, err)
		}
	}
}

func TestARecordRestoredAfterTheFirstReadIsFound(t *testing.T) {
	client := cluster()
	store := hosts(client)
	get(t, store)
	ok(t, client.Tracker().Add(stored("host", key.Name, "1", `{"retryToken":"restored"}`)))
	if got := get(t, store); got.RetryToken != "restored" {
		t.Errorf("Get = %+v", got)
	}
}

// The garbage collector deletes a record whose owner has a UID from before the restore.
func TestARestoredRecordGetsItsNewOwner(t *testing.T) {
	object := stored("host", key.Name, "1", `{"deconfigured":true}`)
	object.OwnerReferences = []metav1.OwnerReference{{UID: "before"}}
	client := cluster(object)
	store := hosts(client)
	ok(t, store.Put(t.Context(), key, get(t, store), metav1.OwnerReference{UID: "after"}))
	object, err := client.CoreV1().ConfigMaps(key.Namespace).Get(t.Context(), object.Name, metav1.GetOptions{})
	ok(t, err)
	if owners := object.OwnerReferences; len(owners) != 1 || owners[0].UID != "after" {
		t.Errorf("owners = %v", owners)
	}
}

func TestARecordThatSomeoneEditsOrDeletesIsWrittenAgain(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		client := cluster(stored("host", key.Name, "1", `{"retryToken":"kept"}`))
		store, configMaps := hosts(client), client.CoreV1().ConfigMaps(key.Namespace)
		get(t, store)
		if store.Notice(key, "1", false) {
			t.Error("the version that was read counts as an edit")
		}
		edited, err := configMaps.Update(t.Context(), stored("host", key.Name, "1", `{`), metav1.UpdateOptions{})
		if ok(t, err); deleted {
			ok(t, configMaps.Delete(t.Context(), edited.Name, metav1.DeleteOptions{}))
		}
		if !store.Notice(key, edited.ResourceVersion, deleted) {
			t.Error("it was not noticed")
		}
		if get(t, store); get(t, hosts(client)).RetryToken != "kept" {
			t.Errorf("deleted %t: the record was lost", deleted)
		}
	}
}

func TestAWriteIsMadeAgainstTheVersionThatWasRead(t *testing.T) {
	client := cluster(stored("host", key.Name, "1", `{}`))
	frozen, leader := hosts(client), hosts(client)
	get(t, frozen)
	ok(t, leader.Put(t.Context(), key, &record.Host{RetryToken: "the leader's"}))
	// One write was past the check of the lease when its operator froze.
	writes := 0
	client.PrependReactor("update", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
		writes++
		return writes > 1, nil, errors.New("not the leader")
	})
	if err := frozen.Put(t.Context(), key, &record.Host{RetryToken: "stale"}); err == nil || get(t, hosts(client)).RetryToken != "the leader's" {
		t.Errorf("Put = %v, and the record is %+v", err, get(t, hosts(client)))
	}
}

func TestADamagedRecordIsNeverOverwritten(t *testing.T) {
	for want, repair := range map[string]*corev1.ConfigMap{"found since": nil, "restored": stored("host", key.Name, "1", `{"retryToken":"restored"}`)} {
		client := cluster(stored("host", key.Name, "1", `{`))
		store, configMaps := hosts(client), client.CoreV1().ConfigMaps(key.Namespace)
		ok(t, store.Put(t.Context(), key, &record.Host{RetryToken: "found since"}))
		if _, err := hosts(client).Get(t.Context(), key); err == nil {
			t.Fatal("it was overwritten")
		}
		if repair == nil {
			ok(t, configMaps.Delete(t.Context(), record.KindHost.Name(key.Name), metav1.DeleteOptions{}))
		} else {
			_, err := configMaps.Update(t.Context(), repair, metav1.UpdateOptions{})
			ok(t, err)
		}
		store.Notice(key, "2", repair == nil)
		if got := get(t, store).RetryToken; got != want || get(t, hosts(client)).RetryToken != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
