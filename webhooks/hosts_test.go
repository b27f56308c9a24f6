package webhooks

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

// onePool is a namespace that has that pool alone.
type onePool struct {
	client.Reader
	pool v1.WindowsHostPool
}

func (r onePool) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*v1.WindowsHostPoolList).Items = []v1.WindowsHostPool{r.pool}
	return nil
}

func TestAHostGetsItsPoolsDefaultsInAnySpelling(t *testing.T) {
	h := &handlers{references: onePool{pool: v1.WindowsHostPool{
		ObjectMeta: metav1.ObjectMeta{Name: "workers"}, Spec: v1.WindowsHostPoolSpec{Version: "1.34.3"},
	}}}
	for pool, version := range map[string]string{"workers": "1.34.3", "Workers": "1.34.3", " WORKERS ": "1.34.3", " ": ""} {
		got, err := h.Effective(t.Context(), &v1.WindowsHost{Spec: v1.WindowsHostSpec{Pool: pool, Connection: v1.Connection{Address: "win-1"}}})
		// Without its address, a host is never found to be a duplicate.
		if err != nil || got.Spec.Version != version || got.Spec.Address != "win-1" {
			t.Errorf("pool %q: got %+v, %v", pool, got, err)
		}
	}
}
