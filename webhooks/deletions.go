package webhooks

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/validate"
)

// warnOfDeletion names the hosts that still use an object. It never rejects.
func (h *handlers) warnOfDeletion(ctx context.Context, request admission.Request) admission.Response {
	if !slices.Contains(h.Namespaces, request.Namespace) {
		return admission.Allowed("")
	}
	object, err := h.decode(request, request.OldObject)
	if err != nil {
		return failOpen(err)
	}
	hosts, err := h.liveHosts(ctx, request.Namespace)
	if err != nil {
		return failOpen(err)
	}
	var warnings []string
	switch object := object.(type) {
	case *v1.WindowsRelease:
		warnings = validate.ReleaseDeletion(object.Name, hosts)
	case *v1.WindowsPatchSet:
		warnings = validate.PatchSetDeletion(object.Name, hosts)
	case *v1.WindowsHostPool:
		warnings = validate.PoolDeletion(object.Name, hosts)
	}
	return admission.Allowed("").WithWarnings(warnings...)
}
