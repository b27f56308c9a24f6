package discovery

import (
	"context"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winhost-dev/winhost/internal/spec"
)

const (
	apiServerOwner = "the API server"
	byName         = "nameOrAddress"
)

// Taken holds the names and addresses that no kubelet may have in its serving
// certificate. The cluster's CA signs that, so it could pose as their owner.
type Taken struct {
	owners map[string]string
	domain string
}

// NewTaken lists what belongs to the API server, to Services, and to the Nodes
// other than nodeName.
func NewTaken(apiServer []string, domain string, services []corev1.Service, nodes []corev1.Node, nodeName string) *Taken {
	t := &Taken{owners: map[string]string{}, domain: domain}
	for i := range nodes {
		if n := &nodes[i]; n.Name != nodeName {
			t.add("Node "+n.Name, namesOf(n)...)
		}
	}
	for i := range services {
		s := &services[i]
		t.add("Service "+s.Namespace+"/"+s.Name, namesOf(s)...)
	}
	t.add(apiServerOwner, append(apiServer, "kubernetes", "localhost", "127.0.0.1", "::1")...)
	return t
}

// namesOf are the names and addresses of a Node or a Service.
func namesOf(object client.Object) (names []string) {
	switch o := object.(type) {
	case *corev1.Node:
		names = []string{o.Name}
		for _, address := range o.Status.Addresses {
			names = append(names, address.Address)
		}
	case *corev1.Service:
		names = slices.Concat(o.Spec.ClusterIPs, o.Spec.ExternalIPs, []string{o.Name + "." + o.Namespace})
		for _, ingress := range o.Status.LoadBalancer.Ingress {
			names = append(names, ingress.IP, ingress.Hostname)
		}
	}
	for i := range names {
		names[i] = spec.HostName(names[i])
	}
	return names
}

// Index prepares a cache for Discovery.Taken.
func Index(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(indexer.IndexField(ctx, &corev1.Node{}, byName, namesOf), indexer.IndexField(ctx, &corev1.Service{}, byName, namesOf))
}

func (t *Taken) add(owner string, names ...string) {
	for _, name := range names {
		t.owners[spec.HostName(name)] = owner
	}
}

// Owner says whose a name or address is, or is empty.
func (t *Taken) Owner(name string) string {
	if strings.HasSuffix(name, ".svc") || strings.HasSuffix(name, ".svc."+t.domain) {
		return "the cluster's Services"
	}
	return t.owners[name]
}

// Taken reads which of some names nodeName may not claim. It knows nothing of other names.
func (d *Discovery) Taken(ctx context.Context, nodeName string, names []string) (*Taken, error) {
	cluster, err := d.Cluster(ctx)
	if !cluster.Known() {
		return nil, err
	}
	apiServer, err := d.apiServerNames(ctx, cluster.APIServer)
	if err != nil {
		return nil, err
	}
	var services []corev1.Service
	var nodes []corev1.Node
	for _, name := range sets.List(sets.New(names...).Delete("")) {
		var namedServices corev1.ServiceList
		var namedNodes corev1.NodeList
		for _, list := range []client.ObjectList{&namedServices, &namedNodes} {
			if err := d.Cache.List(ctx, list, client.MatchingFields{byName: name}, client.UnsafeDisableDeepCopy); err != nil {
				return nil, err
			}
		}
		services, nodes = append(services, namedServices.Items...), append(nodes, namedNodes.Items...)
	}
	return NewTaken(apiServer, cluster.Domain, services, nodes, nodeName), nil
}

// apiServerNames reuses its answer, since a fleet's requests come together.
func (d *Discovery) apiServerNames(ctx context.Context, address string) ([]string, error) {
	known := &d.apiServer
	known.Lock()
	defer known.Unlock()
	if known.address == address && d.Clock.Now().Before(known.expires) {
		return slices.Clone(known.names), nil
	}
	server, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	// The name may be one that only hosts can resolve.
	lookupCtx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	names, _ := net.DefaultResolver.LookupHost(lookupCtx, server.Hostname())
	names = append(names, server.Hostname())

	slice, err := d.Client.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	for _, endpoint := range slice.Endpoints {
		names = append(names, endpoint.Addresses...)
	}
	known.address, known.names, known.expires = address, names, d.Clock.Now().Add(factsLifetime)
	return slices.Clone(names), nil
}
