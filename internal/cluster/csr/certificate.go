// Package csr has kubelets' certificates issued, checks and approves their
// requests, and verifies that a host holds a certificate's key.
package csr

import (
	"bytes"
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

// NamePrefix begins the name of each request that winhost submits.
const NamePrefix = "winhost-"

// Issuance is how far a host's certificate request has come.
type Issuance struct {
	// Name is that of the CertificateSigningRequest.
	Name  string
	Since time.Time
	// Certificate is empty until the cluster has signed.
	Certificate string
	// Refusal is set if it never will.
	Refusal string
}

// RequestCertificate submits and approves a host's request, once for each key,
// and does not wait for the signer. The caller asks again when the cache has a change to the request.
func RequestCertificate(ctx context.Context, client kubernetes.Interface, cache ctrlclient.Reader, owner types.NamespacedName, nodeName, request string) (Issuance, error) {
	spec := certificatesv1.CertificateSigningRequestSpec{
		Request:    []byte(request),
		SignerName: certificatesv1.KubeAPIServerClientKubeletSignerName,
		Usages:     []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
	}
	parsed, err := checkClientSpec(&spec, nodeName)
	if err != nil {
		return Issuance{Refusal: "the machine's certificate request is refused: " + err.Error()}, nil
	}
	name := NamePrefix + nodeName + "-" + protocol.Digest(parsed.RawSubjectPublicKeyInfo)[:16]
	requests := client.CertificatesV1().CertificateSigningRequests()
	object := &certificatesv1.CertificateSigningRequest{}
	switch err = cache.Get(ctx, types.NamespacedName{Name: name}, object); {
	case apierrors.IsNotFound(err):
		object, err = requests.Create(ctx, &certificatesv1.CertificateSigningRequest{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
				v1.LabelOwnerNamespace: owner.Namespace, v1.LabelOwnerName: owner.Name,
			}},
			Spec: spec,
		}, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			object, err = requests.Get(ctx, name, metav1.GetOptions{})
		}
	case err == nil && Undecided(object):
		// The cache may lack only the approval that came right after the request.
		object, err = requests.Get(ctx, name, metav1.GetOptions{})
	}
	if err != nil {
		return Issuance{}, err
	}

	issuance := Issuance{Name: name, Since: object.CreationTimestamp.Time}
	// Someone else may have made an object of that name.
	if !sameRequest(&object.Spec, &spec) && !isForKey(&object.Spec, nodeName, parsed) {
		issuance.Refusal = fmt.Sprintf("CertificateSigningRequest %s is not this machine's; delete it", name)
		return issuance, nil
	}
	for _, condition := range object.Status.Conditions {
		if condition.Type == certificatesv1.CertificateDenied || condition.Type == certificatesv1.CertificateFailed {
			issuance.Refusal = fmt.Sprintf("CertificateSigningRequest %s is %s (%s); delete it to try again", name, condition.Type, condition.Message)
			return issuance, nil
		}
	}
	issuance.Certificate = string(object.Status.Certificate)
	if Undecided(object) {
		err = Approve(ctx, client, object, owner)
	}
	return issuance, err
}

func sameRequest(a, b *certificatesv1.CertificateSigningRequestSpec) bool {
	return bytes.Equal(a.Request, b.Request) && a.SignerName == b.SignerName && slices.Equal(a.Usages, b.Usages)
}

// isForKey reports whether spec is a kubelet's request with the same key as another.
func isForKey(spec *certificatesv1.CertificateSigningRequestSpec, nodeName string, other *x509.CertificateRequest) bool {
	request, err := checkClientSpec(spec, nodeName)
	return err == nil && bytes.Equal(request.RawSubjectPublicKeyInfo, other.RawSubjectPublicKeyInfo)
}

// Undecided reports whether nobody has approved or denied a request.
func Undecided(request *certificatesv1.CertificateSigningRequest) bool {
	return len(request.Status.Conditions) == 0
}

// Approve approves a request that has been checked.
func Approve(ctx context.Context, client kubernetes.Interface, request *certificatesv1.CertificateSigningRequest, owner types.NamespacedName) error {
	request = request.DeepCopy()
	request.Status.Conditions = append(request.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue,
		Reason: "WinhostApproved", Message: "approved for WindowsHost " + owner.String(),
	})
	_, err := client.CertificatesV1().CertificateSigningRequests().UpdateApproval(ctx, request.Name, request, metav1.UpdateOptions{})
	return err
}
