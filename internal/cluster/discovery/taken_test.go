package discovery_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/winhost-dev/winhost/internal/cluster/discovery"
	"github.com/winhost-dev/winhost/internal/plan"
)

type indexer struct{ *fake.ClientBuilder }

func (i indexer) IndexField(_ context.Context, kind client.Object, name string, values client.IndexerFunc) error {
	i.WithIndex(kind, name, values)
	return nil
}

func TestOnlyTheOwnersOfTheNamesInQuestionAreRead(t *testing.T) {
	read := 0
	objects := fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			defer func() { read += meta.LenList(list) }()
			return c.List(ctx, list, options...)
		},
	})
	for i := range 50 {
		objects.WithObjects(
			&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("win-", i)}, Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Address: fmt.Sprint("2001:DB8:0::", i)}}}},
			&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint("db-", i)}, Spec: corev1.ServiceSpec{ClusterIPs: []string{fmt.Sprint("10.96.0.", i)}}})
	}
	if err := discovery.Index(t.Context(), indexer{objects}); err != nil {
		t.Fatal(err)
	}
	_, d := kubeadm(t)
	d.Cache, d.Given = objects.Build(), plan.Cluster{APIServer: "https://127.0.0.1", DNS: []string{"10.96.0.10"}}
	owners := map[string]string{"win-1": "", "2001:db8::2": "Node win-2", "10.96.0.3": "Service shop/db-3", "192.0.2.1": ""}
	taken, err := d.Taken(t.Context(), "win-1", slices.Collect(maps.Keys(owners)))
	if err != nil || read != 3 {
		t.Fatalf("%d objects were read: %v", read, err)
	}
	for name, want := range owners {
		if got := taken.Owner(name); got != want {
			t.Errorf("%s belongs to %q, want %q", name, got, want)
		}
	}
}
