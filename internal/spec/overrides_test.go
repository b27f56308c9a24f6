package spec_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/spec"
)

func TestOnlyASettingThatHidesThePoolsIsAnOverride(t *testing.T) {
	var pool v1.WindowsHostPoolSpec
	if err := yaml.UnmarshalStrict([]byte(`
defaults:
  node: {sandboxImage: pause, kubeletConfig: {maxPods: 100, evictionHard: {memory.available: 1Gi}}}
  machine:
    registry: [{key: 'HKLM\SOFTWARE\A', name: one}]
    scripts: [{name: one, apply: a}]`), &pool); err != nil {
		t.Fatal(err)
	}
	for own, want := range map[string]string{
		`{}`:                                    "",
		`node: {kubeletConfig: {maxPods: 100}}`: "",
		`node: {kubeletConfig: {podsPerCore: 5, evictionHard: {nodefs.available: 1Gi}}}`: "",
		`machine: {scripts: [{name: two, apply: b}]}`:                                    "",
		`node: {kubeletConfig: {maxPods: 110}}`:                                          "kubeletConfig.maxPods",
		`node: {kubeletConfig: {maxPods: null}}`:                                         "kubeletConfig.maxPods",
		`node: {kubeletConfig: {evictionHard: {memory.available: 2Gi}}}`:                 "kubeletConfig.evictionHard.memory.available",
		`node: {kubeletConfig: {evictionHard: null}}`:                                    "kubeletConfig.evictionHard.memory.available",
		`node: {sandboxImage: other, kubeletConfig: {maxPods: 1}}`:                       "kubeletConfig.maxPods sandboxImage",
		`machine: {scripts: [{name: one, apply: b}]}`:                                    "scripts[0]",
		`machine: {registry: [{key: 'HKLM\SOFTWARE\A', name: one, needs: Reboot}]}`:      "registry[0]",
	} {
		var host v1.WindowsHostSpec
		if err := yaml.UnmarshalStrict([]byte(own), &host); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(sets.List(spec.Overrides(spec.Effective(&host, &pool), &v1.WindowsHostPool{Spec: pool})), " "); got != want {
			t.Errorf("%s: got %q", own, got)
		}
	}
}
