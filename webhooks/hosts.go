package webhooks

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/cluster/index"
	"github.com/winhost-dev/winhost/internal/spec"
	"github.com/winhost-dev/winhost/internal/validate"
)

// liveHostLimit is the most hosts that are listed afresh for each request.
// Beyond it, applying an inventory would cost the square of its size, so the
// cache is trusted and the controller reports a duplicate that it missed.
const liveHostLimit = 50

// Effective gives the host its pool's defaults.
func (h *handlers) Effective(ctx context.Context, host *v1.WindowsHost) (*v1.WindowsHost, error) {
	effective, err := withDefaults(ctx, h.references, *host)
	if err != nil {
		return nil, err
	}
	return &effective[0], nil
}

// Pools reads them afresh.
func (h *handlers) Pools(ctx context.Context, namespace string) ([]v1.WindowsHostPool, error) {
	var list v1.WindowsHostPoolList
	err := h.live.List(ctx, &list, client.InNamespace(namespace))
	return list.Items, err
}

// Rivals reads other namespaces from the cache, as there may be many, but
// never has a host rejected on its word alone.
func (h *handlers) Rivals(ctx context.Context, host *v1.WindowsHost) ([]v1.WindowsHost, error) {
	var others []v1.WindowsHost
	for _, namespace := range h.Namespaces {
		hosts, err := index.Alike(ctx, h.cache, namespace, host)
		if err == nil {
			hosts, err = withDefaults(ctx, h.cache, hosts...)
		}
		if err != nil || namespace == host.Namespace && h.fewHosts(ctx, namespace) || len(validate.Duplicate(host, hosts)) > 0 {
			if hosts, err = h.liveHosts(ctx, namespace); err != nil {
				return nil, err
			}
		}
		others = append(others, hosts...)
	}
	return others, nil
}

func (h *handlers) fewHosts(ctx context.Context, namespace string) bool {
	if _, known := h.crowded.Get(namespace); known {
		return false
	}
	var list v1.WindowsHostList
	err := h.cache.List(ctx, &list, client.InNamespace(namespace), client.Limit(liveHostLimit+1), client.UnsafeDisableDeepCopy)
	if err != nil || len(list.Items) <= liveHostLimit {
		return true
	}
	h.crowded.Set(namespace, nil, time.Second)
	return false
}

func (h *handlers) liveHosts(ctx context.Context, namespace string) ([]v1.WindowsHost, error) {
	var list v1.WindowsHostList
	if err := h.live.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	return withDefaults(ctx, h.references, list.Items...)
}

// withDefaults gives the hosts of one namespace their pools' defaults.
func withDefaults(ctx context.Context, from client.Reader, hosts ...v1.WindowsHost) ([]v1.WindowsHost, error) {
	if !slices.ContainsFunc(hosts, func(host v1.WindowsHost) bool { return spec.PoolName(&host) != "" }) {
		return hosts, nil
	}
	var pools v1.WindowsHostPoolList
	if err := from.List(ctx, &pools, client.InNamespace(hosts[0].Namespace)); err != nil {
		return nil, err
	}
	for i := range hosts {
		var pool *v1.WindowsHostPool
		if at := slices.IndexFunc(pools.Items, func(p v1.WindowsHostPool) bool { return p.Name == spec.PoolName(&hosts[i]) }); at >= 0 {
			pool = &pools.Items[at]
		}
		validate.WithDefaults(&hosts[i], pool)
	}
	return hosts, nil
}
