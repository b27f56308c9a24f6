package windowshost

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/internal/cluster/record"
)

// noticeIn has Helm's notice in a namespace, and nothing else.
type noticeIn struct {
	client.Reader
	namespace string
	made      time.Time
}

func (n noticeIn) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	if _, isService := object.(*corev1.Service); !isService || key != (client.ObjectKey{Namespace: n.namespace, Name: uninstallNotice}) {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	object.SetCreationTimestamp(metav1.NewTime(n.made))
	return nil
}

func TestHelmsNoticeOutlivesItsObjectAndThenRunsOut(t *testing.T) {
	made := time.Now()
	clock := clocktesting.NewFakePassiveClock(made)
	s := New(&env.Env{Hosts: record.NewStore[record.Host](nil, record.KindHost), Options: env.Options{Namespace: "own", Clock: clock}})
	for _, step := range []struct {
		what, noticeIn string
		age            time.Duration
		want           bool
	}{
		{"a team's Service of that name", "team", 0, false},
		{"the notice", "own", 0, true},
		{"the notice has been deleted", "", time.Minute, true},
		{"an abandoned uninstall has left it", "own", noticeLifetime, false},
	} {
		clock.SetTime(made.Add(step.age))
		if got, err := s.uninstalling(t.Context(), noticeIn{namespace: step.noticeIn, made: made}, "team"); got != step.want || err != nil {
			t.Errorf("%s: got %t, %v", step.what, got, err)
		}
	}
}
