package windowshost

import (
	certificatesv1 "k8s.io/api/certificates/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/cluster/csr"
	"github.com/winhost-dev/winhost/internal/cluster/index"
)

// describeServingCertificate says so while the approver refuses the kubelet's last
// request. A kubelet that has asked again no longer waits for an earlier one.
func describeServingCertificate(p *pass.Pass) {
	var last *certificatesv1.CertificateSigningRequest
	if p.Node != nil && !p.Adopting() {
		requests, _ := index.RequestsOf(p.Ctx, p.Client, p.Node.Name) // A cache that has started does not fail.
		for i := range requests {
			r := &requests[i]
			if r.Spec.SignerName == certificatesv1.KubeletServingSignerName && (last == nil || isLater(r, last)) {
				last = r
			}
		}
	}
	if last != nil && csr.Undecided(last) {
		own := csr.OwnNames(p.Spec, p.Record.Node)
		taken, err := p.Discovery.Taken(p.Ctx, p.Node.Name, own)
		if err != nil {
			return
		}
		if refusal := csr.CheckServing(&last.Spec, p.Node.Name, own, taken); refusal != nil {
			p.Conditions().Set(v1.ConditionServingCertificate, false, v1.ReasonCertificateRefused, "logs and exec may fail, since "+csr.Refused(last, refusal))
			return
		}
	}
	p.Conditions().Remove(v1.ConditionServingCertificate)
}

// isLater takes, of two that were made in one second, the one that still waits.
func isLater(a, b *certificatesv1.CertificateSigningRequest) bool {
	if order := a.CreationTimestamp.Compare(b.CreationTimestamp.Time); order != 0 {
		return order > 0
	}
	return csr.Undecided(a) && (!csr.Undecided(b) || a.Name > b.Name)
}
