package operator

import (
	"crypto/tls"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/lab"
	"github.com/winhost-dev/winhost/internal/lab/controlplane"
	"github.com/winhost-dev/winhost/test/envtest/scene"
)

func checkout(elements ...string) string {
	root, _ := controlplane.Checkout()
	return filepath.Join(append([]string{root}, elements...)...)
}

// otherAgent is the agent with another digest, as a later build has.
func otherAgent(s *scene.Scene) string {
	exe, err := os.ReadFile(scene.Program(s.T, "winhost-agent.exe"))
	s.Must(err)
	path := filepath.Join(s.T.TempDir(), "winhost-agent.exe")
	s.Must(os.WriteFile(path, append(exe, "later"...), 0o600))
	return path
}

func namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// S4, in each of the three ways in which an operator can meet its namespace's end.
func moveBetweenNamespaces(s *scene.Scene) {
	hosts := s.Fleet(2)
	uid := hosts[0].Node().UID
	var emptied []string
	moveTo := func(name string) {
		emptied = append(emptied, s.Namespace)
		s.Must(s.Reinstall(s.Ctx, name))
		s = s.In(s.T, name)
		for i, h := range hosts {
			hosts[i] = s.Claim(h).Create()
		}
		for _, h := range hosts {
			h.AwaitReady(lab.OldRelease)
			h.CheckUndisturbed()
			scene.Equal(s, "the Node's owner", h.Node().Labels[v1.LabelOwnerNamespace], name)
		}
	}
	released := func() bool { return len(hosts[0].Finalizers())+len(hosts[1].Finalizers()) == 0 }

	// It is running, and sees the deletion.
	s.Must(s.Client.Delete(s.Ctx, namespace(s.Namespace)))
	s.Until("the finalizers are released", released)
	moveTo("second")

	// It gets SIGTERM first. As a standby it reconciles nothing, so only its exit can release them.
	s.Operator.Stop()
	scene.Patch(s, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "winhost-operator"}}, func(l *coordinationv1.Lease) {
		l.Spec.HolderIdentity, l.Spec.LeaseDurationSeconds, l.Spec.RenewTime = new("another"), new(int32(3600)), new(metav1.NowMicro())
	})
	s.Must(s.Operator.Start(s.Ctx))
	// A namespace keeps its roles for as long as it has a pod, such as the operator's own.
	pod := hosts[0].Pod(func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/operator"} })
	s.Must(s.Client.Delete(s.Ctx, namespace(s.Namespace)))
	scene.Equal(s, "released before the exit", released(), false)
	holdIdleConnection(s)
	s.Operator.Stop()
	if !released() {
		s.T.Fatal("the finalizers were not released at the exit")
	}
	scene.Patch(s, pod, func(pod *corev1.Pod) { pod.Finalizers = nil })
	moveTo("third")

	// It was down already, and its hosts still own their nodes.
	stuck := s.Namespace
	s.Must(s.Reinstall(s.Ctx, "fourth"))
	s = s.In(s.T, "fourth")
	for i, h := range hosts {
		hosts[i] = s.Claim(h).Create()
		hosts[i].AwaitReason(v1.ConditionStalled, v1.ReasonNodeNameTaken, stuck+"/"+h.Key.Name)
	}
	s.Operator.Stop()
	s.Must(s.Client.Delete(s.Ctx, namespace(stuck)))
	runDocumentedCommand(s, stuck)
	for _, name := range append(emptied, stuck) {
		s.Until("namespace "+name+" is gone", func() bool { return !s.Exists(namespace(name)) })
	}

	s.Must(s.Operator.Start(s.Ctx))
	s.Joined()
	for _, h := range hosts {
		h.AwaitReady(lab.OldRelease)
		h.CheckUndisturbed()
	}
	scene.Equal(s, "UID", hosts[0].Node().UID, uid)
}

// holdIdleConnection delays the operator's exit by 5 s, for which Go's server
// waits for a first request. Any client of the webhooks can leave such a connection.
func holdIdleConnection(s *scene.Scene) {
	var webhooks admissionv1.ValidatingWebhookConfiguration
	s.Must(s.Client.Get(s.Ctx, client.ObjectKey{Name: "winhost"}, &webhooks))
	target := webhooks.Webhooks[0].ClientConfig
	address, err := url.Parse(*target.URL)
	s.Must(err)
	roots, err := cert.NewPoolFromBytes(target.CABundle)
	s.Must(err)
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}
	conn, err := dialer.DialContext(s.Ctx, "tcp", address.Host)
	s.Must(err)
	s.T.Cleanup(func() { _ = conn.Close() })
}

// runDocumentedCommand releases a namespace's finalizers as the manual says to.
func runDocumentedCommand(s *scene.Scene, namespace string) {
	page, err := os.ReadFile(checkout("docs", "operations.md"))
	s.Must(err)
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "kubectl") && strings.Contains(line, "finalizers") {
			command := exec.Command("sh", "-c", strings.ReplaceAll(line, lab.DefaultNamespace, namespace))
			command.Env = []string{"KUBECONFIG=" + filepath.Join(s.Dir, lab.KubeconfigFile), "HOME=" + s.T.TempDir(), "PATH=" + scene.BinDir(s.T) + ":" + os.Getenv("PATH")}
			if output, err := command.CombinedOutput(); err != nil {
				s.T.Fatalf("%s: %v: %s", line, err, output)
			}
			return
		}
	}
	s.T.Fatal("the manual has no command that releases finalizers")
}

func TestDeletingTheCRDOrphans(t *testing.T) {
	s := scene.Alone(t, lab.Options{Webhooks: true})
	h := s.Joined()
	s.Protect(h.Pod())
	h.Edit(scene.Version(lab.NewRelease))
	h.AwaitReason(v1.ConditionDrained, v1.ReasonDraining, "cannot evict")

	crd := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "windowshosts.winhost.dev"}}
	crd.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
	s.Must(s.Client.Delete(s.Ctx, crd))
	s.Until("the CRD is gone", func() bool { return !s.Exists(crd) })
	scene.Equal(s, "the Node is left, uncordoned", h.Node() != nil && !h.Node().Spec.Unschedulable, true)
	_, installed := h.Windows().Service("kubelet")
	scene.Equal(s, "the kubelet is left", installed, true)
}
