// Package approver approves the certificate requests of winhost's own nodes, and of
// WMCO's daemon on the nodes that await adoption.
package approver

import (
	"context"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/internal/cluster/csr"
	"github.com/winhost-dev/winhost/internal/cluster/index"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
)

// reviewInterval is when a refused request is looked at again, since an
// edit to its host, or the end of a Service, can put it right.
const reviewInterval = time.Minute

// approver approves the serving and renewal requests of winhost's own nodes.
// It never denies one: another approver may know better.
type approver struct{ *env.Env }

// Setup adds the reconciler to a manager.
func Setup(mgr manager.Manager, s *env.Env) error {
	a := &approver{s}
	return builder.ControllerManagedBy(mgr).
		For(&certificatesv1.CertificateSigningRequest{}).
		// A request often comes before its Node is known to be winhost's.
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, n client.Object) []reconcile.Request {
			return a.requestsOf(ctx, n.GetName())
		}), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Watches(&v1.WindowsHost{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, h client.Object) []reconcile.Request {
			return a.requestsOf(ctx, h.(*v1.WindowsHost).Status.NodeName)
		})).
		Complete(a)
}

func (a *approver) requestsOf(ctx context.Context, nodeName string) []reconcile.Request {
	var requests []reconcile.Request
	made, _ := index.RequestsOf(ctx, a.Client, nodeName) // A cache that has started does not fail.
	for i := range made {
		if csr.Undecided(&made[i]) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&made[i])})
		}
	}
	return requests
}

func (a *approver) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	request := &certificatesv1.CertificateSigningRequest{}
	if err := a.Client.Get(ctx, key.NamespacedName, request); err != nil || !csr.Undecided(request) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if nodeName, isDaemon := csr.DaemonNode(&request.Spec); isDaemon {
		return a.reviewDaemon(ctx, request, nodeName)
	}
	nodeName, isNode := csr.Requester(request)
	if !isNode {
		return reconcile.Result{}, nil
	}
	host, claim, err := a.hostOf(ctx, nodeName)
	if host == nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if request.Spec.SignerName != certificatesv1.KubeletServingSignerName {
		return a.decide(ctx, request, host, csr.CheckRenewal(&request.Spec, nodeName))
	}
	own := csr.OwnNames(&host.Spec, claim)
	taken, err := a.Discovery.Taken(ctx, nodeName, own)
	if err != nil {
		return reconcile.Result{}, err
	}
	return a.decide(ctx, request, host, csr.CheckServing(&request.Spec, nodeName, own, taken))
}

func (a *approver) decide(ctx context.Context, request *certificatesv1.CertificateSigningRequest, host *v1.WindowsHost, refusal error) (reconcile.Result, error) {
	if refusal != nil {
		// Events that differ only in their message are merged, so this one refers to the request.
		a.Events.Eventf(host, request, corev1.EventTypeWarning, string(v1.ReasonCertificateRefused), "Review", "%s",
			outcome.Clip(csr.Refused(request, refusal), env.MaxEventBytes))
		return reconcile.Result{RequeueAfter: reviewInterval}, nil
	}
	if err := csr.Approve(ctx, a.Clientset, request, client.ObjectKeyFromObject(host)); err != nil {
		return reconcile.Result{}, env.IgnoreStale(err)
	}
	env.Emit(a.Events, host, false, v1.ReasonCertificateApproved, "approved CertificateSigningRequest "+request.Name+" for "+request.Spec.SignerName)
	return reconcile.Result{}, nil
}

// hostOf finds the host whose record has the Node of that name, if any has.
func (a *approver) hostOf(ctx context.Context, nodeName string) (*v1.WindowsHost, *record.Node, error) {
	var n corev1.Node
	if err := a.Client.Get(ctx, types.NamespacedName{Name: nodeName}, &n); err != nil {
		return nil, nil, err
	}
	owner, owned := node.Owner(&n)
	if !owned || !a.Manages(owner.Namespace) {
		return nil, nil, nil
	}
	rec, err := a.Hosts.Peek(ctx, owner)
	if rec == nil || rec.Node == nil || rec.Node.UID != n.UID {
		return nil, nil, err
	}
	var host v1.WindowsHost
	if err := a.Client.Get(ctx, owner, &host); err != nil {
		return nil, nil, err
	}
	return &host, rec.Node, nil
}
