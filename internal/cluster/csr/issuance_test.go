package csr_test

import (
	"context"
	"crypto/x509"
	"slices"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winhost-dev/winhost/internal/cluster/csr"
	"github.com/winhost-dev/winhost/internal/cluster/node"
)

type signingRequest = certificatesv1.CertificateSigningRequest

var hostKey = types.NamespacedName{Namespace: "fleet", Name: "a"}

// emptyCache is one that is behind.
type emptyCache struct{ ctrlclient.Reader }

func (emptyCache) Get(_ context.Context, key types.NamespacedName, _ ctrlclient.Object, _ ...ctrlclient.GetOption) error {
	return apierrors.NewNotFound(certificatesv1.Resource("certificatesigningrequests"), key.Name)
}

func hostRequest() string { return string(kubeletRequest(false, func(*request, *spec) {}).Request) }

func TestAHostsRequestIsSubmittedAndApprovedOnce(t *testing.T) {
	client, pem := fake.NewSimpleClientset(), hostRequest()
	requests := client.CertificatesV1().CertificateSigningRequests()
	if got := must(csr.RequestCertificate(t.Context(), client, emptyCache{}, hostKey, "win-1", pem)); got.Certificate+got.Refusal != "" {
		t.Fatalf("before signing: %+v", got)
	}
	signed := must(requests.List(t.Context(), metav1.ListOptions{})).Items[0]
	signed.Status.Certificate = []byte("signed")
	must(requests.UpdateStatus(t.Context(), &signed, metav1.UpdateOptions{}))
	if got := must(csr.RequestCertificate(t.Context(), client, emptyCache{}, hostKey, "win-1", pem)); got.Certificate != "signed" {
		t.Errorf("after signing: %+v", got)
	}
	all := must(requests.List(t.Context(), metav1.ListOptions{})).Items
	if owner, _ := node.Owner(&all[0]); len(all) != 1 || owner != hostKey ||
		len(all[0].Status.Conditions) != 1 || all[0].Status.Conditions[0].Type != certificatesv1.CertificateApproved {
		t.Errorf("requests: %+v", all)
	}
}

func TestADeniedOrReplacedRequestIsNotApproved(t *testing.T) {
	const foreign = "not this machine's"
	for _, c := range []struct {
		words  string
		change func(*signingRequest)
	}{
		{foreign, func(r *signingRequest) { r.Spec.Request = []byte(hostRequest()) }},
		{foreign, func(r *signingRequest) { r.Spec.SignerName = certificatesv1.KubeAPIServerClientSignerName }},
		{foreign, func(r *signingRequest) { r.Spec.Usages = append(r.Spec.Usages, certificatesv1.UsageServerAuth) }},
		{"Denied (policy)", func(r *signingRequest) {
			r.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateDenied, Message: "policy"}}
		}},
	} {
		client, pem := fake.NewSimpleClientset(), hostRequest()
		name := must(csr.RequestCertificate(t.Context(), client, emptyCache{}, hostKey, "win-1", pem)).Name
		stored := must(client.CertificatesV1().CertificateSigningRequests().Get(t.Context(), name, metav1.GetOptions{}))
		stored.Status.Conditions = nil
		c.change(stored)
		client = fake.NewSimpleClientset(stored)
		got := must(csr.RequestCertificate(t.Context(), client, emptyCache{}, hostKey, "win-1", pem))
		if !strings.Contains(got.Refusal, c.words) || slices.ContainsFunc(client.Actions(), func(a clienttesting.Action) bool { return a.GetVerb() == "update" }) {
			t.Errorf("got %+v after %v, want %q and no approval", got, client.Actions(), c.words)
		}
	}
}

func TestARequestForAnotherIdentityNeverReachesTheCluster(t *testing.T) {
	client := fake.NewSimpleClientset()
	admin := kubeletRequest(false, func(r *x509.CertificateRequest, _ *spec) { r.Subject.Organization = []string{"system:masters"} })
	for nodeName, pem := range map[string]string{"win-1": string(admin.Request), "win-2": hostRequest()} {
		if got := must(csr.RequestCertificate(t.Context(), client, emptyCache{}, hostKey, nodeName, pem)); got.Refusal == "" || len(client.Actions()) > 0 {
			t.Errorf("%s: %+v after %v", nodeName, got, client.Actions())
		}
	}
}

func TestOnlyANodesRequestToAKubeletSignerHasARequester(t *testing.T) {
	nodes, serving := []string{"system:nodes"}, certificatesv1.KubeletServingSignerName
	for i, s := range []spec{
		{Username: "system:node:win-1", Groups: nodes, SignerName: serving},
		{Username: "win-1", Groups: nodes, SignerName: serving},
		{Username: "system:node:win-1", SignerName: serving},
		{Username: "system:node:win-1", Groups: nodes, SignerName: certificatesv1.KubeAPIServerClientSignerName},
	} {
		if name, ok := csr.Requester(&signingRequest{Spec: s}); ok != (i == 0) || ok && name != "win-1" {
			t.Errorf("%+v: %q, %t", s, name, ok)
		}
	}
}
