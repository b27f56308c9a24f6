//go:build bench

package bench

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/artifact"
	"github.com/winhost-dev/winhost/internal/lab"
	"github.com/winhost-dev/winhost/internal/lab/controlplane"
	"github.com/winhost-dev/winhost/internal/lab/labtest"
	"github.com/winhost-dev/winhost/internal/lab/standin"
)

// program is a real binary.
type program struct {
	name, path string
	content    []byte
}

// realPrograms come to about 200 MB.
func realPrograms(t testing.TB) (programs []program, size int64) {
	for _, name := range []string{"kube-controller-manager", "kubelet", "kubectl"} {
		path, err := controlplane.FindProgram(name, "")
		labtest.Started(t, err)
		content := must(os.ReadFile(path))
		programs, size = append(programs, program{name, path, content}), size+int64(len(content))
	}
	return programs, size
}

// pack has a cache of the operator's kind make the bundle of a bare file.
func pack(t testing.TB, name string, content []byte) *artifact.Bundle {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}))
	defer server.Close()
	cache := must(artifact.NewCache(artifact.Options{Dir: t.TempDir()}))
	return must(cache.Fetch(t.Context(), artifact.Source{Name: name, URL: server.URL, SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}))
}

// kubeletBundles is the compressed size of what differs between the lab's releases.
func (f *fleet) kubeletBundles(version string) (size int64) {
	for _, program := range []standin.Program{standin.Kubelet, standin.LogRunner} {
		size += pack(f.t, string(program), f.Mirror.Exe(standin.Marker{Program: program, Version: "v" + version})).Size
	}
	return size
}

// releaseWith creates a release that is the old one and more artifacts.
func (f *fleet) releaseWith(programs ...program) string {
	release := f.Mirror.Release(f.Namespace, lab.OldRelease+"-large", "v"+lab.OldRelease, standin.Normal)
	for _, p := range programs {
		url, digest := f.Mirror.AddFile("/large/"+p.name, p.content)
		release.Spec.Artifacts = append(release.Spec.Artifacts, v1.Artifact{Name: "large-" + p.name, URL: v1.URL(url), SHA256: digest})
	}
	check(f.t, f.Client.Create(f.ctx, release))
	return release.Name
}

func BenchmarkLargeRelease(b *testing.B) {
	const hosts = 50
	programs, size := realPrograms(b)
	f := newFleet(b, lab.Options{Hosts: hosts, OperatorArgs: []string{fmt.Sprint("--max-transfers=", hosts)}})
	f.join()
	tally := f.tally()
	f.upgrade(f.releaseWith(programs...))
	_, each := tally()
	report(6, fmt.Sprintf("Operator's peak memory, sending %.0f MB to %d hosts at once", float64(size)/1e6, hosts), "At most 256 MB",
		f.peakMemory() <= memoryTarget, "%.0f MB, with the download and compression to %.0f MB", f.peakMemory(), float64(each.bytes)/1e6)
}

// BenchmarkLargePatch has a package of 1 GB sent to every host, and then has the hosts fetch another themselves.
func BenchmarkLargePatch(b *testing.B) {
	const hosts, size = 50, 1_000_000_000
	f := newFleet(b, lab.Options{Hosts: hosts})
	f.join()
	patched := map[string]string{}
	observe(f, func(h *v1.WindowsHost, _ bool) {
		if h.Status.Phase == v1.PhaseReady {
			patched[h.Name] = h.Status.PatchSet
		}
	})
	content, revision := noise("package", size).content, uint32(lab.GoodRevision)
	patch := func(name string, delivery v1.Delivery) (seconds float64, sent int64) {
		revision++
		update := standin.Update{KB: fmt.Sprint("KB509", revision), Build: 20348, Revision: revision}
		copy(content, update.Package(0))
		set := f.Mirror.PatchSet(f.Namespace, name, update)
		url, digest := f.Mirror.AddFile("/large/"+name+".msu", content)
		set.Spec.Delivery, set.Spec.Builds[0].Packages = delivery, []v1.Package{{URL: v1.URL(url), SHA256: digest}}
		tally := f.tally()
		seconds = timed(func() {
			check(b, f.Client.Create(f.ctx, set))
			f.editPool(fmt.Sprintf(`{"patchSet":%q}`, name))
			f.awaitCount("have "+name, hosts, func() (done int) {
				f.mu.Lock()
				defer f.mu.Unlock()
				for _, has := range patched {
					if has == name {
						done++
					}
				}
				return done
			})
		})
		sum, _ := tally()
		return seconds, sum.bytes
	}
	seconds, sent := patch("sent", v1.DeliveryOperator)
	report(6, fmt.Sprintf("Operator's peak memory, sending a patch of 1 GB to %d hosts", hosts), "Under 256 MB", f.peakMemory() < memoryTarget,
		"%.0f MB; it sends %.1f GB in %.0f s", f.peakMemory(), float64(sent)/1e9, seconds)
	seconds, sent = patch("fetched", v1.DeliveryHost)
	report(6, "The same with `delivery: Host`", "It sends no package byte", sent == 0, "%d bytes; the rollout takes %.0f s", sent, seconds)
}
