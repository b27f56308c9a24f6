package webhooks

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/winhost-dev/winhost/internal/validate"
)

// validateObject rejects what a new object or an edit gets wrong. What was
// wrong before is only a warning, so that the object can be suspended, or
// mended a step at a time.
func (h *handlers) validateObject(ctx context.Context, request admission.Request) admission.Response {
	if h.passesOnCache(ctx, request) {
		return answer(request, nil, nil)
	}
	after, err := h.review(ctx, request, request.Object)
	if err != nil {
		return failClosed(err)
	}
	if request.Operation != admissionv1.Update || len(after.Problems) == 0 {
		return answer(request, after.Problems, after.Warnings)
	}
	before, err := h.review(ctx, request, request.OldObject)
	if err != nil {
		return failClosed(err)
	}
	brought, kept := validate.Introduced(before.Problems, after.Problems)
	return answer(request, brought, append(kept, after.Warnings...))
}

// passesOnCache spares the API server five requests for each host of an
// inventory. The cache may be behind, so it never has the last word against one.
func (h *handlers) passesOnCache(ctx context.Context, request admission.Request) bool {
	if request.Operation != admissionv1.Create || request.Kind.Kind != "WindowsHost" {
		return false
	}
	cached := *h
	cached.references = h.cache
	found, err := cached.review(ctx, request, request.Object)
	return err == nil && len(found.Problems)+len(found.Warnings) == 0
}

// review judges one state of an object. It only warns of a missing reference,
// since Flux tries a whole commit in a dry run before it applies any of it.
func (h *handlers) review(ctx context.Context, request admission.Request, raw runtime.RawExtension) (*validate.Findings, error) {
	object, err := h.decode(request, raw)
	if err != nil {
		return nil, err
	}
	var around validate.Surroundings
	// The operator may read nothing in a namespace that it does not manage.
	unmanaged := validate.Namespace(request.Namespace, h.Namespaces)
	if len(unmanaged) == 0 {
		around = h
	}
	found, err := validate.Review(ctx, object, h.Policy, around)
	found.Problems = append(unmanaged, found.Problems...)
	for _, ref := range found.Unsatisfied {
		if missing := ref.Missing(request.Namespace, ref.Candidates); h.StrictReferences && !ref.Optional {
			found.Problems = append(found.Problems, missing)
		} else {
			found.Warnings = append(found.Warnings, missing)
		}
	}
	return found, err
}

// Secret lists, as the operator's role has no need to get Secrets.
func (h *handlers) Secret(ctx context.Context, namespace, name string) (*corev1.Secret, bool, error) {
	if h.references == h.cache {
		secret := &corev1.Secret{}
		if err := h.cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, secret); err != nil {
			return nil, false, client.IgnoreNotFound(err)
		}
		return secret, true, nil
	}
	var list corev1.SecretList
	err := h.live.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{metav1.ObjectNameField: name})
	if err != nil || len(list.Items) == 0 {
		return nil, false, err
	}
	return &list.Items[0], true, nil
}
