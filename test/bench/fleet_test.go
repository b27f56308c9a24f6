//go:build bench

package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/lab"
	"github.com/winhost-dev/winhost/internal/lab/labtest"
	"github.com/winhost-dev/winhost/internal/lab/simhost"
)

const (
	poolName = "fleet"
	// smallProgram is the size of each program in a release. The agent is the real one.
	smallProgram = 64 << 10
	// patience is how long a fleet may go without one more host getting ready.
	patience = 3 * time.Minute
)

// fleet is a lab with the operator as it ships, webhooks included, and one pool.
type fleet struct {
	*lab.Lab
	t     testing.TB
	ctx   context.Context
	close func()
	hosts []*lab.Host
	cache cache.Cache

	mu sync.Mutex
	// serving is the release that each host is Ready and up to date on.
	serving map[string]string
}

func newFleet(t testing.TB, options lab.Options) *fleet {
	t.Helper()
	options.Dir, options.Webhooks, options.Audit = must(os.MkdirTemp("", "winhost-bench")), true, true
	options.OperatorArgs = append(options.OperatorArgs, "--pprof-bind-address="+*profile)
	options.BaseExe = make([]byte, smallProgram)
	must(rand.NewChaCha8([32]byte{}).Read(options.BaseExe))
	copy(options.BaseExe, "MZ")
	ctx, cancel := context.WithCancel(t.Context())
	l, err := lab.Start(ctx, options)
	f := &fleet{Lab: l, t: t, ctx: ctx, serving: map[string]string{}}
	f.close = sync.OnceFunc(func() {
		if cancel(); l != nil {
			l.Close()
		}
		_ = os.RemoveAll(options.Dir)
	})
	t.Cleanup(f.close)
	labtest.Started(t, err)
	for i := range options.Hosts {
		f.hosts = append(f.hosts, must(l.Host(fmt.Sprint("win-", i+1))))
	}

	f.cache = must(cache.New(l.Config, cache.Options{Scheme: l.Client.Scheme()}))
	go func() { _ = f.cache.Start(ctx) }()
	observe(f, func(h *v1.WindowsHost, _ bool) {
		delete(f.serving, h.Name)
		if h.Status.Phase == v1.PhaseReady && meta.IsStatusConditionTrue(h.Status.Conditions, string(v1.ConditionUpToDate)) {
			f.serving[h.Name] = h.Status.Version
		}
	})
	check(t, l.Client.Create(ctx, &v1.WindowsHostPool{
		ObjectMeta: metav1.ObjectMeta{Namespace: l.Namespace, Name: poolName},
		Spec:       v1.WindowsHostPoolSpec{Version: lab.OldRelease, Rollout: v1.Rollout{MaxUnavailable: new(intstr.FromString("10%"))}},
	}))
	f.awaitRelease(lab.OldRelease)
	f.awaitRelease(lab.NewRelease)
	return f
}

// observe calls see, under the fleet's lock, for every change to objects of a kind.
func observe[T any, P interface {
	*T
	client.Object
}](f *fleet, see func(object P, deleted bool)) {
	handle := func(object any, deleted bool) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if object, ok := object.(P); ok {
			see(object, deleted)
		}
	}
	must(must(f.cache.GetInformer(f.ctx, P(new(T)))).AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { handle(object, false) },
		UpdateFunc: func(_, object any) { handle(object, false) },
		DeleteFunc: func(object any) { handle(object, true) },
	}))
}

func (f *fleet) awaitRelease(name string) {
	labtest.Eventually(f.t, func() error {
		var release v1.WindowsRelease
		check(f.t, f.Client.Get(f.ctx, client.ObjectKey{Namespace: f.Namespace, Name: name}, &release))
		if !meta.IsStatusConditionTrue(release.Status.Conditions, string(v1.ConditionReady)) {
			return fmt.Errorf("release %s is not Ready: %v", name, release.Status.Conditions)
		}
		return nil
	})
}

func (f *fleet) create(hosts []*lab.Host) { check(f.t, f.apply(hosts)) }

// apply makes hosts a few at a time, as a GitOps controller does.
func (f *fleet) apply(hosts []*lab.Host) error {
	var creating errgroup.Group
	creating.SetLimit(4)
	for _, h := range hosts {
		creating.Go(func() error {
			object := h.WindowsHost(f.Namespace)
			object.Spec.Version, object.Spec.Pool = "", poolName
			return f.Client.Create(f.ctx, object)
		})
	}
	return creating.Wait()
}

func (f *fleet) join() {
	f.create(f.hosts)
	f.awaitServing(lab.OldRelease, len(f.hosts))
}

func (f *fleet) editPool(spec string) { check(f.t, f.patchPool(spec)) }

func (f *fleet) patchPool(spec string) error {
	pool := &v1.WindowsHostPool{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: poolName}}
	return f.Client.Patch(f.ctx, pool, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
}

func (f *fleet) upgrade(version string) {
	f.editPool(fmt.Sprintf(`{"version":%q}`, version))
	f.awaitServing(version, len(f.hosts))
}

func (f *fleet) countServing(version string) (hosts int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, v := range f.serving {
		if v == version {
			hosts++
		}
	}
	return hosts
}

func (f *fleet) awaitServing(version string, want int) {
	f.t.Helper()
	f.awaitCount("are Ready on "+version, want, func() int { return f.countServing(version) })
}

// awaitCount waits for as long as the count goes on rising.
func (f *fleet) awaitCount(what string, want int, count func() int) {
	f.t.Helper()
	for most, rose := 0, time.Now(); most < want; time.Sleep(20 * time.Millisecond) {
		if now := count(); now > most {
			most, rose = now, time.Now()
		} else if time.Since(rose) > patience {
			f.t.Fatalf("%d of %d hosts %s; the others: %v", now, want, what, f.reasons())
		}
	}
}

// reasons counts the hosts by the reason of their Ready condition.
func (f *fleet) reasons() map[string]int {
	var list v1.WindowsHostList
	check(f.t, f.cache.List(f.ctx, &list, client.UnsafeDisableDeepCopy))
	reasons := map[string]int{}
	for i := range list.Items {
		if ready := meta.FindStatusCondition(list.Items[i].Status.Conditions, string(v1.ConditionReady)); ready != nil {
			reasons[ready.Reason]++
		}
	}
	return reasons
}

func (f *fleet) awaitReason(reason v1.Reason, want int) {
	f.t.Helper()
	f.awaitCount("have the reason "+string(reason), want, func() int { return f.reasons()[string(reason)] })
}

// work is what was done to hosts.
type work struct {
	connections, commands, bytes, bytesWhileCordoned, serviceStarts int64
}

func workOf(stats simhost.Stats) work {
	w := work{stats.Connections, stats.Execs, stats.Bytes, stats.BytesWhileCordoned, 0}
	for _, starts := range stats.ServiceStarts {
		w.serviceStarts += starts
	}
	return w
}

// tally returns a function that gives the sum of the work done from now on,
// and the most that any one host had.
func (f *fleet) tally() func() (sum, most work) {
	before := make([]work, len(f.hosts))
	for i, h := range f.hosts {
		before[i] = workOf(h.Stats())
	}
	return func() (sum, most work) {
		for i, h := range f.hosts {
			now, was := workOf(h.Stats()), before[i]
			add := func(sum, most *int64, done int64) { *sum, *most = *sum+done, max(*most, done) }
			add(&sum.connections, &most.connections, now.connections-was.connections)
			add(&sum.commands, &most.commands, now.commands-was.commands)
			add(&sum.bytes, &most.bytes, now.bytes-was.bytes)
			add(&sum.bytesWhileCordoned, &most.bytesWhileCordoned, now.bytesWhileCordoned-was.bytesWhileCordoned)
			add(&sum.serviceStarts, &most.serviceStarts, now.serviceStarts-was.serviceStarts)
		}
		return sum, most
	}
}

// connections counts those that are open now.
func (f *fleet) connections() (open int) {
	for _, h := range f.hosts {
		open += h.SSH().OpenConnections()
	}
	return open
}

// awaitInspections waits until every host has had that many more commands.
func (f *fleet) awaitInspections(each int64) {
	before := make([]int64, len(f.hosts))
	for i, h := range f.hosts {
		before[i] = h.SSH().Counters().Execs
	}
	f.awaitCount("have been inspected", len(f.hosts), func() (done int) {
		for i, h := range f.hosts {
			if h.SSH().Counters().Execs >= before[i]+each {
				done++
			}
		}
		return done
	})
}
