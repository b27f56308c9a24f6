package spec

import (
	"bytes"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

// Overrides reports whether a host lacks one of the settings in its pool's
// revision, for having its own. effective has the pool's defaults filled in.
func Overrides(effective *v1.WindowsHostSpec, pool *v1.WindowsHostPoolSpec) bool {
	node, machine := &pool.Defaults.Node, &pool.Defaults.Machine
	return node.SandboxImage != "" && effective.Node.SandboxImage != node.SandboxImage ||
		!hasFields(effective.Node.KubeletConfig, node.KubeletConfig) ||
		!hasAll(effective.Machine.Registry, machine.Registry) || !hasAll(effective.Machine.Scripts, machine.Scripts)
}

func hasFields(object, fields *runtime.RawExtension) bool {
	if fields == nil || object == nil || bytes.Equal(object.Raw, fields.Raw) {
		return true
	}
	merged, err := jsonpatch.MergeMergePatches(object.Raw, fields.Raw)
	return err == nil && jsonpatch.Equal(merged, object.Raw)
}

func hasAll[T any](list, entries []T) bool {
	return !slices.ContainsFunc(entries, func(entry T) bool {
		return !slices.ContainsFunc(list, func(other T) bool { return reflect.DeepEqual(entry, other) })
	})
}
