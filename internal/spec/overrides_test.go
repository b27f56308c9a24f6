package spec_test

import (
	"testing"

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
	for own, want := range map[string]bool{
		`{}`:                                    false,
		`node: {kubeletConfig: {maxPods: 100}}`: false,
		`node: {kubeletConfig: {podsPerCore: 5, evictionHard: {nodefs.available: 1Gi}}}`: false,
		`machine: {scripts: [{name: two, apply: b}]}`:                                    false,
		`node: {kubeletConfig: {maxPods: 110}}`:                                          true,
		`node: {kubeletConfig: {maxPods: null}}`:                                         true,
		`node: {kubeletConfig: {evictionHard: {memory.available: 2Gi}}}`:                 true,
		`node: {sandboxImage: other}`:                                                    true,
		`machine: {scripts: [{name: one, apply: b}]}`:                                    true,
		`machine: {registry: [{key: 'HKLM\SOFTWARE\A', name: one, needs: Reboot}]}`:      true,
	} {
		var host v1.WindowsHostSpec
		if err := yaml.UnmarshalStrict([]byte(own), &host); err != nil {
			t.Fatal(err)
		}
		if got := spec.Overrides(spec.Effective(&host, &pool), &pool); got != want {
			t.Errorf("%s: got %t", own, got)
		}
	}
}
