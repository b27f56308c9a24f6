// Package webhooks serves admission. It reads what a rule needs from the
// cluster and leaves the judgement to internal/validate. It writes nothing, and
// dials and resolves nothing.
package webhooks

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/validate"
	"github.com/winhost-dev/winhost/internal/windows/text"
)

// Options are the operator's settings that bear on admission.
type Options struct {
	// Namespaces are those whose objects the operator manages.
	Namespaces []string
	Policy     validate.Policy
	// StrictReferences rejects a reference to an object that is not there yet.
	StrictReferences bool
	// Releasing reports whether an uninstall still needs the operator. It may be nil.
	Releasing func(context.Context) (bool, error)
}

type handlers struct {
	Options
	scheme      *runtime.Scheme
	live, cache client.Reader
	// references is live as a rule: kubectl sends an object right behind the one
	// that it names, sooner than a cache would know.
	references client.Reader
	// crowded are the namespaces that had too many hosts to list a moment ago. Even a cache reads them all to count a few.
	crowded *cache.Expiring
}

// Register serves the handlers at the paths in config/webhook.
func Register(server webhook.Server, mgr manager.Manager, options Options) {
	h := &handlers{Options: options, scheme: mgr.GetScheme(), live: mgr.GetAPIReader(), cache: mgr.GetCache(), references: mgr.GetAPIReader(), crowded: cache.NewExpiring()}
	for path, handle := range map[string]admission.HandlerFunc{
		"/validate-objects":  h.validateObject,
		"/validate-nodes":    h.validateNode,
		"/warn-of-deletions": h.warnOfDeletion,
		"/hold-uninstall":    h.holdUninstall,
	} {
		server.Register(path, withShortConnections(&admission.Webhook{Handler: matching(handle)}))
	}
}

// withShortConnections sends the API server through the Service anew. On a
// connection that it keeps, it would call a pod that has left the Service until
// the pod stops, and it does not repeat a request that is cut short.
//
// In a burst, most replies keep their connection. Linux's connection tracking
// misses the end of a few among thousands, and sends the next connection from
// the same port to the same pod, even if that pod is gone.
func withShortConnections(next http.Handler) http.Handler {
	closing := rate.Sometimes{Interval: 250 * time.Millisecond}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		closing.Do(func() { w.Header().Set("Connection", "close") })
		next.ServeHTTP(w, r)
	})
}

func (h *handlers) decode(request admission.Request, raw runtime.RawExtension) (runtime.Object, error) {
	object, err := h.scheme.New(schema.GroupVersionKind(request.Kind))
	if err != nil {
		return nil, err
	}
	return object, admission.NewDecoder(h.scheme).DecodeRaw(raw, object)
}

// Names lists the objects of one of winhost's kinds.
func (h *handlers) Names(ctx context.Context, kind validate.Kind, namespace string) ([]string, error) {
	object, err := h.scheme.New(v1.GroupVersion.WithKind(string(kind) + "List"))
	if err != nil {
		return nil, err
	}
	list := object.(client.ObjectList)
	if err := h.references.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var names []string
	err = meta.EachListItem(list, func(item runtime.Object) error {
		names = append(names, item.(metav1.Object).GetName())
		return nil
	})
	return names, err
}

// answer rejects in the form of the API server's own validation, which kubectl
// prints as one line for each field.
func answer(request admission.Request, problems, warnings field.ErrorList) admission.Response {
	response := admission.Allowed("")
	if len(problems) > 0 {
		status := apierrors.NewInvalid(schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind}, request.Name, problems).Status()
		// A path can have a map's key in it, and a detail any value.
		status.Message = text.EscapeControls(status.Message)
		for i := range status.Details.Causes {
			cause := &status.Details.Causes[i]
			cause.Field, cause.Message = text.EscapeControls(cause.Field), text.EscapeControls(cause.Message)
		}
		response.Allowed, response.Result = false, &status
	}
	for _, warning := range warnings {
		response.Warnings = append(response.Warnings, text.EscapeControls(warning.Field+": "+validate.WarningText(warning)))
	}
	return response
}

func failClosed(err error) admission.Response {
	return admission.Errored(http.StatusInternalServerError, fmt.Errorf("winhost could not check this edit; try again: %w", err))
}

// failOpen is needed because a failurePolicy covers only a call that fails, not
// an answer that reports a failure.
func failOpen(err error) admission.Response {
	return admission.Allowed("").WithWarnings("winhost could not check this request: " + err.Error())
}
