// Package env holds what all the reconcilers share: the operator's settings,
// its clients and its records.
package env

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/artifact"
	"github.com/winhost-dev/winhost/internal/cluster/discovery"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/cluster/takeover"
	"github.com/winhost-dev/winhost/internal/host"
	"github.com/winhost-dev/winhost/internal/host/transfer"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/spec"
	"github.com/winhost-dev/winhost/internal/validate"
)

// Options are the operator's settings.
type Options struct {
	// Namespace is the operator's own.
	Namespace string
	// Namespaces are those whose objects the operator manages.
	Namespaces []string
	// Skipped gives those that it was also told to watch, and cannot. It may be nil.
	Skipped func() []record.SkippedNamespace
	// NoLease means that the manager has no leader election.
	NoLease bool
	// Leading returns an error unless this operator is sure to be the leader. It may be nil.
	Leading func() error
	// Cluster holds the facts that flags set.
	Cluster plan.Cluster
	// ClusterSettings is nil where the cluster has none.
	ClusterSettings ClusterSettings
	// Root is where new hosts get their files.
	Root   string
	Policy validate.Policy

	DrainTimeout, RebootTimeout, ReadyTimeout time.Duration
	// InspectInterval is how often a host with nothing to do is looked at.
	InspectInterval time.Duration

	// MaxRemovals is how many hosts of a namespace are deconfigured within
	// RemovalWindow before the rest need confirming. 0 is no limit.
	MaxRemovals   int
	RemovalWindow time.Duration
	// Paused writes status, and changes nothing else.
	Paused bool

	Dialer    *host.Dialer
	Artifacts *artifact.Cache
	Transfers *transfer.Queue
	Clock     clock.PassiveClock
}

// ClusterSettings is a cluster that has settings of its own for its nodes.
type ClusterSettings interface {
	// Settings makes no request. Its result must not be changed.
	Settings(ctx context.Context) (plan.Settings, error)
	// Changed receives after Settings has come to return something else.
	Changed() <-chan struct{}
}

// Env is what all the reconcilers use.
type Env struct {
	Options
	// Client reads from the cache, and Live from the API server.
	Client    client.Client
	Live      client.Reader
	Clientset kubernetes.Interface
	Events    events.EventRecorder
	Discovery Discovery
	WMCO      *takeover.Surveyor
	// Dial logs in to a machine.
	Dial func(context.Context, host.Target) (Conn, error)

	Hosts     *record.Store[record.Host]
	Pools     *record.Store[record.Pool]
	Releases  *record.Store[record.Release]
	PatchSets *record.Store[record.PatchSet]
	Removals  *record.Store[record.Removals]
	Histories *record.Store[record.History]
}

// Discovery is what discovery.Discovery finds out about the cluster.
type Discovery interface {
	Cluster(context.Context) (plan.Cluster, error)
	Taken(ctx context.Context, nodeName string, names []string) (*discovery.Taken, error)
}

// Workers is how many hosts have a pass at once. It can be few, as a pass only talks to the API server.
const Workers = 8

// Manages reports whether the operator works on a namespace's objects.
func (e *Env) Manages(namespace string) bool { return slices.Contains(e.Namespaces, namespace) }

// CurrentSettings are the cluster's own, if it has any.
func (e *Env) CurrentSettings(ctx context.Context) (plan.Settings, error) {
	if e.ClusterSettings == nil {
		return plan.Settings{}, nil
	}
	return e.ClusterSettings.Settings(ctx)
}

// EffectiveHosts lists a namespace's hosts with their pools' defaults filled
// in. They share memory with the cache, and must not be changed.
func (e *Env) EffectiveHosts(ctx context.Context, namespace string) ([]v1.WindowsHost, error) {
	var hosts v1.WindowsHostList
	if err := e.Client.List(ctx, &hosts, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	return hosts.Items, e.FillDefaults(ctx, namespace, hosts.Items)
}

// FillDefaults gives hosts their pools' defaults, in place.
func (e *Env) FillDefaults(ctx context.Context, namespace string, hosts []v1.WindowsHost) error {
	var pools v1.WindowsHostPoolList
	if err := e.Client.List(ctx, &pools, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	specs := map[string]*v1.WindowsHostPoolSpec{}
	for i := range pools.Items {
		specs[pools.Items[i].Name] = &pools.Items[i].Spec
	}
	for i := range hosts {
		h := &hosts[i]
		h.Spec = *spec.Effective(&h.Spec, specs[spec.PoolName(h)])
	}
	return nil
}

// CachedNode is nil for a Node that cannot be read, which then counts as down. It must not be changed.
func (e *Env) CachedNode(ctx context.Context, name string) *corev1.Node {
	n := &corev1.Node{}
	if name == "" || e.Client.Get(ctx, client.ObjectKey{Name: name}, n, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	return n
}

// RecordProblem is the outcome for an error from a store of records.
func RecordProblem(err error) outcome.Outcome {
	if failure, unreadable := errors.AsType[*record.UnreadableError](err); unreadable {
		return outcome.AtStart.Stalled(v1.ReasonRecordUnreadable, "%v", err).About(v1.Details{Record: failure.ConfigMap})
	}
	return outcome.OrFail(err)
}

// IgnoreStale drops the errors of writing to an object that the cache is behind
// on. Its watch event brings another pass.
func IgnoreStale(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
