package main

import (
	"net/http"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// scopeCache remembers the answer to the question that the manager's cache asks
// at every read: whether a kind has namespaces. Working it out costs more than the read.
type scopeCache struct {
	meta.RESTMapper
	byKind sync.Map
}

func newMapper(config *rest.Config, httpClient *http.Client) (meta.RESTMapper, error) {
	mapper, err := apiutil.NewDynamicRESTMapper(config, httpClient)
	return &scopeCache{RESTMapper: mapper}, err
}

func (c *scopeCache) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	key := kind.WithVersion(strings.Join(versions, ","))
	if mapping, known := c.byKind.Load(key); known {
		return mapping.(*meta.RESTMapping), nil
	}
	mapping, err := c.RESTMapper.RESTMapping(kind, versions...)
	if err == nil {
		c.byKind.Store(key, mapping)
	}
	return mapping, err
}
