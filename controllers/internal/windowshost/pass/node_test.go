package pass

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/session"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
)

func TestAPassStartsOverIfTheCacheWasBehindOnItsNode(t *testing.T) {
	holding := func(version string, cordoned bool) client.Client {
		n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "win-1", UID: "uid", ResourceVersion: version}, Spec: corev1.NodeSpec{Unschedulable: cordoned}}
		return fake.NewClientBuilder().WithObjects(n).Build()
	}
	cordoned := func(p *Pass) bool { return p.Node != nil && p.Node.Spec.Unschedulable }
	for name, c := range map[string]struct {
		live   client.Client
		behind bool
	}{
		"it is as the cache has it":     {holding("1", true), false},
		"someone has lifted the cordon": {holding("2", false), true},
		"it has been deleted":           {fake.NewClientBuilder().Build(), true},
	} {
		p := &Pass{
			Shared: &Shared{Env: &env.Env{Client: holding("1", true), Live: c.live}}, Ctx: t.Context(), Session: &session.Session{},
			Host: &v1.WindowsHost{}, Spec: &v1.WindowsHostSpec{}, Record: &record.Host{Node: &record.Node{Name: "win-1", UID: "uid"}},
		}
		if o := LoadNode(p); o.Stops() || !cordoned(p) {
			t.Fatalf("%s: the cache gave %v, %+v", name, p.Node, o)
		}
		if o := ConfirmNode(p); (o.Verdict == outcome.Again) != c.behind || cordoned(p) == c.behind {
			t.Errorf("%s: got %+v, with cordoned %t", name, o, cordoned(p))
		}
	}
}
