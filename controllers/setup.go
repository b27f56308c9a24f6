package controllers

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/approver"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/controllers/internal/exporter"
	"github.com/winhost-dev/winhost/controllers/internal/patchset"
	"github.com/winhost-dev/winhost/controllers/internal/pool"
	"github.com/winhost-dev/winhost/controllers/internal/release"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost"
	"github.com/winhost-dev/winhost/internal/cluster/csr"
	"github.com/winhost-dev/winhost/internal/cluster/discovery"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/cluster/takeover"
	"github.com/winhost-dev/winhost/internal/host/transfer"
	"github.com/winhost-dev/winhost/internal/operator/leader"
	"github.com/winhost-dev/winhost/internal/operator/metrics"
)

// Options are the operator's settings.
type Options = env.Options

// ClusterSettings is a cluster that has settings of its own for its nodes.
type ClusterSettings = env.ClusterSettings

// Operator is the reconcilers, once they are set up.
type Operator struct{ hosts *windowshost.Reconciler }

// Setup adds the reconcilers to a manager whose cache has CacheOptions.
func Setup(mgr manager.Manager, options Options) (*Operator, error) {
	if options.Leading == nil {
		options.Leading = func() error { return nil }
	}
	clientset, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), leader.Guard(mgr.GetHTTPClient(), options.Leading))
	if err != nil {
		return nil, err
	}
	// An event changes nothing, and those of an uninstall come after the Lease is given up.
	eventsClient, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	if options.Transfers == nil {
		options.Transfers = transfer.NewQueue(transfer.DefaultTurns, 0)
	}
	if options.Skipped == nil {
		options.Skipped = func() []record.SkippedNamespace { return nil }
	}
	recorder, err := env.NewRecorder(mgr.GetScheme(), &events.EventSinkImpl{Interface: eventsClient.EventsV1()}, mgr.GetEventRecorder(env.Reporter))
	if err != nil {
		return nil, err
	}
	facts := &discovery.Discovery{Client: clientset, Cache: mgr.GetCache(), Clock: options.Clock, Given: options.Cluster}
	e := &env.Env{
		Options:   options,
		Client:    mgr.GetClient(),
		Live:      mgr.GetAPIReader(),
		Clientset: clientset,
		Events:    recorder,
		Discovery: facts,
		WMCO:      &takeover.Surveyor{Client: clientset, Namespace: options.Namespace, Lookup: net.DefaultResolver.LookupHost},
		Dial:      env.DialSSH(options.Dialer),
		Hosts:     record.NewStore[record.Host](clientset, record.KindHost),
		Pools:     record.NewStore[record.Pool](clientset, record.KindPool),
		Releases:  record.NewStore[record.Release](clientset, record.KindRelease),
		PatchSets: record.NewStore[record.PatchSet](clientset, record.KindPatchSet),
		Removals:  record.NewStore[record.Removals](clientset, record.KindRemovals),
		Histories: record.NewStore[record.History](clientset, record.KindHistory),
	}
	facts.Published = func(ctx context.Context) (string, error) { return publishedCA(ctx, e) }
	publisher := func(publish func(context.Context, *env.Env) error) manager.RunnableFunc {
		return func(ctx context.Context) error { return publish(ctx, e) }
	}
	o := &Operator{hosts: windowshost.New(e)}
	err = errors.Join(discovery.Index(context.Background(), mgr.GetFieldIndexer()),
		o.hosts.Setup(mgr), release.Setup(mgr, e), patchset.Setup(mgr, e), pool.Setup(mgr, e), mgr.Add(publisher(publishHealth)))
	if err == nil && !e.Paused {
		err = errors.Join(approver.Setup(mgr, e), exporter.Setup(mgr, e), mgr.Add(publisher(publishFacts)),
			mgr.Add(manager.RunnableFunc(o.hosts.ReleaseSkipped)))
	}
	return o, err
}

// Releasing reports whether an uninstall has begun, and the operator still needs its rights for it.
func (o *Operator) Releasing(ctx context.Context) (bool, error) { return o.hosts.Releasing(ctx) }

// Leave is for an operator that has stopped. If that is because it is being
// uninstalled, nothing else will ever release its finalizers.
func (o *Operator) Leave(ctx context.Context) error { return o.hosts.Leave(ctx) }

// Pools reads the fleet from memory, for the metrics. Only the leader may call it.
func (o *Operator) Pools(ctx context.Context) ([]metrics.Pool, error) { return o.hosts.Fleet(ctx) }

// CacheOptions keep Secrets and winhost's objects to the managed namespaces,
// and drop the bulk of the Nodes and Services that are cached from everywhere.
func CacheOptions(namespaces []string) cache.Options {
	managed := map[string]cache.Config{}
	for _, namespace := range namespaces {
		managed[namespace] = cache.Config{}
	}
	slim := func(object any) (any, error) {
		switch o := object.(type) {
		case *corev1.Node:
			o.ManagedFields, o.Status.Images = nil, nil
		case *certificatesv1.CertificateSigningRequest:
			// A kubelet's request that has been decided is of use only for who made it, and of which signer.
			if o.ManagedFields = nil; !csr.Undecided(o) && !strings.HasPrefix(o.Name, csr.NamePrefix) {
				o.Spec.Request, o.Spec.Extra, o.Status.Certificate = nil, nil, nil
			}
		case *v1.WindowsHost, *v1.WindowsHostPool:
			// The history says who set a field of the spec.
			edited := o.(client.Object)
			edited.SetManagedFields(slices.DeleteFunc(edited.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Subresource != "" }))
		case *corev1.Service:
			o.ManagedFields, o.Annotations, o.Labels, o.Spec.Ports, o.Spec.Selector = nil, nil, nil, nil, nil
		}
		return object, nil
	}
	records, _ := labels.Parse(record.KindLabel) // It is a valid key.
	return cache.Options{
		DefaultNamespaces: managed,
		DefaultTransform:  cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&certificatesv1.CertificateSigningRequest{}: {Transform: slim},
			env.RecordMetadata():                        {Label: records},
			&v1.WindowsHost{}:                           {Transform: slim},
			&v1.WindowsHostPool{}:                       {Transform: slim},
			&corev1.Node{}:                              {Transform: slim},
			&corev1.Service{}:                           {Transform: slim, Namespaces: map[string]cache.Config{cache.AllNamespaces: {}}},
		},
	}
}
