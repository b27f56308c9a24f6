package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

// Overrides names the settings in a pool's revision that a host lacks, for
// having its own. effective has the pool's defaults filled in. pool may be nil.
func Overrides(effective *v1.WindowsHostSpec, pool *v1.WindowsHostPool) sets.Set[string] {
	if pool == nil {
		return nil
	}
	node, machine := &pool.Spec.Defaults.Node, &pool.Spec.Defaults.Machine
	names := slices.Concat(missingConfig(effective.Node.KubeletConfig, node.KubeletConfig),
		missingEntries("registry", effective.Machine.Registry, machine.Registry), missingEntries("scripts", effective.Machine.Scripts, machine.Scripts))
	if node.SandboxImage != "" && effective.Node.SandboxImage != node.SandboxImage {
		names = append(names, "sandboxImage")
	}
	if len(names) == 0 {
		return nil
	}
	return sets.New(names...)
}

func missingConfig(config, fields *runtime.RawExtension) []string {
	if fields == nil || config == nil || bytes.Equal(config.Raw, fields.Raw) {
		return nil
	}
	// Validation stops a host whose configuration is no JSON.
	var have, want any
	_, _ = json.Unmarshal(config.Raw, &have), json.Unmarshal(fields.Raw, &want)
	return missingFields("kubeletConfig", have, want)
}

func missingFields(path string, have, want any) (paths []string) {
	fields, isObject := want.(map[string]any)
	if !isObject && !reflect.DeepEqual(have, want) {
		return []string{path}
	}
	own, _ := have.(map[string]any)
	for name, value := range fields {
		paths = append(paths, missingFields(path+"."+name, own[name], value)...)
	}
	return paths
}

func missingEntries[T any](path string, list, entries []T) (paths []string) {
	for i, entry := range entries {
		if !slices.ContainsFunc(list, func(other T) bool { return reflect.DeepEqual(entry, other) }) {
			paths = append(paths, fmt.Sprintf("%s[%d]", path, i))
		}
	}
	return paths
}
