// Package discovery finds what a host has to know of the cluster, and the names
// that no kubelet may claim.
package discovery

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winhost-dev/winhost/internal/plan"
)

// factsLifetime is how long discovered facts are reused.
const factsLifetime = 30 * time.Second

// Discovery finds what a host has to know of the cluster.
type Discovery struct {
	Client kubernetes.Interface
	// Cache holds the cluster's Services, and for Taken its Nodes too.
	Cache client.Reader
	Clock clock.PassiveClock
	// Given holds the facts that flags set. They win over what is found.
	Given plan.Cluster
	// Published is the CA that an earlier operator gave to hosts, or empty. It is
	// nil for a caller that gives none to any.
	Published func(context.Context) (string, error)

	// refreshes lets callers share one round of requests, with mu not held.
	refreshes singleflight.Group
	mu        sync.Mutex
	facts     plan.Cluster
	err       error
	expires   time.Time

	// apiServer holds the names and addresses of the API server at an address.
	apiServer struct {
		sync.Mutex
		address string
		names   []string
		expires time.Time
	}
}

// Cluster returns the facts. An error says which flag supplies what is missing.
// It comes with the last good facts, since changed ones would restart every
// kubelet, or else with only the cluster's ID, if that is known.
func (d *Discovery) Cluster(ctx context.Context) (plan.Cluster, error) {
	d.mu.Lock()
	expired := !d.Clock.Now().Before(d.expires)
	d.mu.Unlock()
	if expired {
		_, _, _ = d.refreshes.Do("", func() (any, error) { d.refresh(ctx); return nil, nil })
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.facts, d.err
}

func (d *Discovery) refresh(ctx context.Context) {
	facts, err := d.discover(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.err = err; err == nil {
		d.facts, d.expires = facts, d.Clock.Now().Add(factsLifetime)
	} else {
		d.facts.ID, d.expires = cmp.Or(d.facts.ID, facts.ID), d.Clock.Now().Add(time.Second)
	}
}

func (d *Discovery) discover(ctx context.Context) (plan.Cluster, error) {
	facts := d.Given
	system, err := d.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return facts, err
	}
	facts.ID = string(system.UID)

	var server version.Info
	var openShift struct {
		Status struct {
			APIServerInternalURI string `json:"apiServerInternalURI"`
		} `json:"status"`
	}
	publishedServer, publishedCA, infoErr := d.clusterInfo(ctx)
	rootCA, rootErr := d.configMapValue(ctx, metav1.NamespaceSystem, "kube-root-ca.crt", "ca.crt")
	clientCA, clientErr := d.configMapValue(ctx, metav1.NamespaceSystem, "extension-apiserver-authentication", "client-ca-file")
	dns, dnsErr := d.dns(ctx)
	if err := errors.Join(infoErr, rootErr, clientErr, dnsErr, d.network(ctx, &facts), d.getJSON(ctx, "/version", &server),
		client.IgnoreNotFound(d.getJSON(ctx, "/apis/config.openshift.io/v1/infrastructures/cluster", &openShift))); err != nil {
		return facts, err
	}
	facts.Version = server.GitVersion
	facts.APIServer = cmp.Or(facts.APIServer, openShift.Status.APIServerInternalURI, publishedServer)
	if facts.CA = cmp.Or(facts.CA, publishedCA); facts.CA == "" && openShift.Status.APIServerInternalURI != "" && d.Published != nil {
		if facts.CA, err = d.openShiftCA(ctx, rootCA); err != nil {
			return facts, err
		}
	}
	facts.CA = cmp.Or(facts.CA, rootCA)
	facts.ClientCA = cmp.Or(clientCA, facts.CA)
	if len(facts.DNS) == 0 {
		facts.DNS = dns
	}

	switch {
	case facts.APIServer == "":
		return facts, errors.New("the cluster does not publish its API server's address in kube-public/cluster-info; " +
			"give the operator --api-server, with a URL that hosts can reach")
	case facts.CA == "":
		return facts, errors.New("the cluster does not publish its CA; give the operator --api-server-ca-file")
	case len(facts.DNS) == 0:
		return facts, errors.New("the cluster has no DNS Service that winhost knows; give the operator --cluster-dns")
	}
	return facts, nil
}

func (d *Discovery) getJSON(ctx context.Context, path string, into any) error {
	data, err := d.Client.Discovery().RESTClient().Get().AbsPath(path).Do(ctx).Raw()
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (d *Discovery) configMapValue(ctx context.Context, namespace, name, key string) (string, error) {
	object, err := d.Client.CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", client.IgnoreNotFound(err)
	}
	return object.Data[key], nil
}

func (d *Discovery) clusterInfo(ctx context.Context) (server, ca string, err error) {
	if d.Given.APIServer != "" && d.Given.CA != "" {
		return "", "", nil
	}
	const remedy = "mend it, or give the operator --api-server and --api-server-ca-file"
	text, err := d.configMapValue(ctx, metav1.NamespacePublic, "cluster-info", "kubeconfig")
	if err != nil {
		return "", "", err
	}
	config, err := clientcmd.Load([]byte(text))
	if err != nil {
		return "", "", fmt.Errorf("kube-public/cluster-info: %w; %s", err, remedy)
	}
	if len(config.Clusters) > 1 {
		return "", "", errors.New("kube-public/cluster-info lists more than one cluster; " + remedy)
	}
	for _, cluster := range config.Clusters {
		server, ca = cluster.Server, string(cluster.CertificateAuthorityData)
	}
	return server, ca, nil
}

func (d *Discovery) dns(ctx context.Context) ([]string, error) {
	for _, key := range []client.ObjectKey{
		{Namespace: metav1.NamespaceSystem, Name: "kube-dns"},
		{Namespace: "openshift-dns", Name: "dns-default"},
		{Namespace: metav1.NamespaceSystem, Name: "coredns"},
		{Namespace: metav1.NamespaceSystem, Name: "rke2-coredns-rke2-coredns"},
	} {
		var service corev1.Service
		if err := d.Cache.Get(ctx, key, &service); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if ips := service.Spec.ClusterIPs; len(ips) > 0 && ips[0] != corev1.ClusterIPNone {
			return slices.Clone(ips), nil
		}
	}
	return nil, nil
}
