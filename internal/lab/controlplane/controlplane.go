// Package controlplane runs a real etcd, kube-apiserver and
// kube-controller-manager on loopback, with the objects that a cluster made by
// kubeadm publishes for joining nodes.
package controlplane

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/winhost-dev/winhost/internal/lab/process"
)

// Options shape a control plane.
type Options struct {
	// Dir gets the keys, data and logs. It must be new or empty.
	Dir string
	// BinDir is passed to FindProgram.
	BinDir string
	// Audit logs each request of a service account, as the operator is, to AuditLog.
	Audit bool
	// NoSigning leaves approved certificate requests unsigned.
	NoSigning bool
	// Scheduler adds kube-scheduler and the DaemonSet controller.
	Scheduler bool
	// NodeGracePeriod is how long a silent Node stays Ready; zero keeps the
	// default of 50 s. Kubelets renew their lease every 10 s, or four times in
	// their nodeLeaseDurationSeconds.
	NodeGracePeriod time.Duration
	// BeforeControllers runs once the API server serves. It is the place to add
	// CRDs: the garbage collector takes up to 30 s to notice later ones.
	BeforeControllers func(context.Context, *ControlPlane) error
}

// ControlPlane is a running control plane. Nothing in it approves a certificate
// request, and only with Options.Scheduler is a pod scheduled.
type ControlPlane struct {
	// Config and Clientset have every right, and no rate limit.
	Config    *rest.Config
	Clientset *kubernetes.Clientset

	options   Options
	programs  map[string]string
	pki       *pki
	etcdURL   string
	processes []*process.Process
	exited    chan error

	apiServerPID int
}

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

// Start returns once all the programs work. ctx bounds only the start.
func Start(ctx context.Context, options Options) (_ *ControlPlane, err error) {
	names := []string{etcd, apiServer, controllerManager}
	if options.Scheduler {
		names = append(names, scheduler)
	}
	c := &ControlPlane{options: options, programs: map[string]string{}, exited: make(chan error, len(names))}
	for _, name := range names {
		if c.programs[name], err = FindProgram(name, options.BinDir); err != nil {
			return nil, err
		}
	}
	if c.pki, err = newPKI(filepath.Join(options.Dir, "pki")); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{c.startEtcd, c.startAPIServer, c.beforeControllers, c.startControllerManager, c.startScheduler} {
		if err := step(ctx); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

func (c *ControlPlane) beforeControllers(ctx context.Context) error {
	if c.options.BeforeControllers == nil {
		return nil
	}
	return c.options.BeforeControllers(ctx, c)
}

// run starts one of the programs and waits until it passes the probe.
func (c *ControlPlane) run(ctx context.Context, name string, command process.Command, probe func(context.Context) error) error {
	command.Path, command.Log = c.programs[name], filepath.Join(c.options.Dir, name+".log")
	// They have the machine's few cores to share with the hosts, and make much garbage.
	command.Env = append(command.Env, "GOGC=400", "GOMEMLIMIT=8GiB")
	p, err := process.Start(command)
	if err != nil {
		return err
	}
	if err := p.Await(ctx, probe); err != nil {
		p.Kill()
		return err
	}
	c.processes = append(c.processes, p)
	if name == apiServer {
		c.apiServerPID = p.PID()
	}
	go func() { c.exited <- p.ExitError() }()
	return nil
}

// APIServerPID is the ID of kube-apiserver's process.
func (c *ControlPlane) APIServerPID() int { return c.apiServerPID }

// Exited reports each program that ends, with the end of its log.
func (c *ControlPlane) Exited() <-chan error { return c.exited }

// Close kills the programs. Their data is not for reuse, and an API server that
// is asked politely waits a minute for its watchers.
func (c *ControlPlane) Close() {
	for _, p := range slices.Backward(c.processes) {
		p.Kill()
	}
}

// AdminKubeconfig is a kubeconfig with every right.
func (c *ControlPlane) AdminKubeconfig(namespace string) ([]byte, error) {
	return c.Kubeconfig(&clientcmdapi.AuthInfo{ClientCertificateData: c.Config.CertData, ClientKeyData: c.Config.KeyData}, namespace)
}

// Kubeconfig is a kubeconfig for a user, with the CA embedded.
func (c *ControlPlane) Kubeconfig(user *clientcmdapi.AuthInfo, namespace string) ([]byte, error) {
	const name = "winhost-lab"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: c.cluster()},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
}

func (c *ControlPlane) cluster() *clientcmdapi.Cluster {
	return &clientcmdapi.Cluster{Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}
}
