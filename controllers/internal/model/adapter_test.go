package model

import (
	"context"
	"errors"

	"golang.org/x/crypto/ssh"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/controllers/internal/pool"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/discovery"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/host"
	"github.com/winhost-dev/winhost/internal/host/transfer"
	"github.com/winhost-dev/winhost/internal/plan"
)

// This is the only file that knows how the operator is put together.

// transportChecksLease says whether the operator's HTTP transport refuses a
// write once operator.leading fails.
const transportChecksLease = true

// assemble does for one operator process what controllers.Setup does for a manager.
func assemble(o *operator) ([]*controller, error) {
	api := clientset{operator: o}
	e := &env.Env{
		Options: env.Options{
			Namespace: namespace, Namespaces: []string{namespace}, NoLease: o.world.setup.noLease, Root: protocol.DefaultRoot,
			DrainTimeout: drainTimeout, RebootTimeout: rebootTimeout, ReadyTimeout: readyTimeout, InspectInterval: inspectInterval,
			MaxRemovals: maxRemovals, RemovalWindow: removalWindow,
			Leading:   o.leading,
			Skipped:   func() []record.SkippedNamespace { return nil },
			Transfers: transfer.NewQueue(transfer.DefaultTurns, 0), Clock: clock.RealClock{},
		},
		Client:    objectClient{operator: o, cached: true},
		Live:      objectClient{operator: o},
		Clientset: api,
		Events:    noEvents{},
		Discovery: facts{o.world},
		Dial:      func(_ context.Context, target host.Target) (env.Conn, error) { return dial(o, target) },
		Hosts:     record.NewStore[record.Host](api, record.KindHost),
		Pools:     record.NewStore[record.Pool](api, record.KindPool),
		PatchSets: record.NewStore[record.PatchSet](api, record.KindPatchSet),
		Releases:  record.NewStore[record.Release](api, record.KindRelease),
		Removals:  record.NewStore[record.Removals](api, record.KindRemovals),
		Histories: record.NewStore[record.History](api, record.KindHistory),
	}

	reconciler := windowshost.New(e)
	hosts := &controller{reconciler: reconciler, sources: reconciler.Sources()}
	hosts.watch(&v1.WindowsHost{}, &handler.EnqueueRequestForObject{}, windowshost.NotNew)
	for _, w := range reconciler.Watches() {
		hosts.watch(w.Object, w.Handler, w.Predicates...)
	}

	pools := &controller{reconciler: pool.New(e)}
	onPool, onHost := pool.Handlers(e)
	pools.watch(&v1.WindowsHostPool{}, &handler.EnqueueRequestForObject{}, predicate.GenerationChangedPredicate{})
	pools.watch(&v1.WindowsHostPool{}, onPool)
	pools.watch(&v1.WindowsHost{}, onHost)

	return []*controller{hosts, pools}, windowshost.Index(o.ctx, o)
}

// recordName is the ConfigMap that a person would delete or damage.
func recordName(hostName string) string { return record.KindHost.Name(hostName) }

var poolRecordName = record.KindPool.Name(record.PoolName(poolName))

type facts struct{ world *world }

func (f facts) Cluster(context.Context) (plan.Cluster, error) {
	f.world.mu.Lock()
	defer f.world.mu.Unlock()
	return plan.Cluster{
		ID: "model", APIServer: "https://api.example.com:6443", CA: "CA", ClientCA: f.world.clientCA,
		DNS: []string{"10.96.0.10"}, Domain: "cluster.local", Version: "v1.34.9",
	}, nil
}

func (facts) Taken(context.Context, string, []string) (*discovery.Taken, error) {
	return &discovery.Taken{}, nil
}

// conn is an env.Conn to a machine in memory.
type conn struct{ *connection }

func dial(o *operator, target host.Target) (env.Conn, error) {
	c := o.connect(target.Address)
	if c == nil {
		return nil, &host.Error{Cause: host.CauseRefused, Message: target.Address + " refuses the connection"}
	}
	return conn{c}, nil
}

var errConnectionLost = &host.Error{Cause: host.CauseConnectionLost, Message: "the connection was lost"}

func (c conn) Call(ctx context.Context, request protocol.Request, _ func(string)) (*protocol.Reply, error) {
	if reply := c.send(ctx, request); reply != nil {
		return reply, nil
	}
	return nil, errConnectionLost
}

func (c conn) Ping(context.Context) error {
	if !c.Alive() {
		return errConnectionLost
	}
	return nil
}

func (conn) Upload(_ context.Context, uploads []host.Upload, _ func(sent, total int64)) error {
	if len(uploads) == 0 {
		return nil
	}
	return errors.New("the model's machines hold every artifact")
}

func (conn) RotateKey(context.Context, host.Target, protocol.Request) error {
	return errors.New("the model's machines have no authorized keys")
}

func (conn) RemoveAgent(context.Context) error { return nil }
func (conn) Pace(*transfer.Ticket)             {}
func (conn) HostKey() ssh.PublicKey            { return authority().hostKey }
func (conn) BastionKey() ssh.PublicKey         { return nil }
func (conn) Close() error                      { return nil }

// artifactFolder is where a machine holds an artifact.
func artifactFolder(a v1.Artifact) string {
	return plan.Artifact{Name: a.Name, SHA256: a.SHA256}.Folder()
}
