// Command winhost-operator joins, upgrades and removes Windows nodes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers"
	"github.com/winhost-dev/winhost/internal/artifact"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/host"
	"github.com/winhost-dev/winhost/internal/operator/leader"
	"github.com/winhost-dev/winhost/internal/operator/metrics"
	"github.com/winhost-dev/winhost/internal/version"
)

// With the manager's own 10 s, this fits the pod's grace period of a minute.
const leaveTimeout = 45 * time.Second

// terminationLog is where the kubelet takes a container's last words from.
const terminationLog = "/dev/termination-log"

func main() {
	// The usage would push the cause out of the pod's termination message.
	flag.CommandLine.Init("winhost-operator", flag.ContinueOnError)
	flag.CommandLine.SetOutput(io.Discard)
	s, err := parseFlags(flag.CommandLine, arguments())
	switch {
	case errors.Is(err, flag.ErrHelp):
		flag.CommandLine.SetOutput(os.Stderr)
		flag.Usage()
		return
	case s == nil:
		exit(2, fmt.Errorf("%w; --help lists the flags", err))
	case err != nil:
		exit(1, err)
	case s.printVersion:
		fmt.Println("winhost-operator", version.String())
		return
	}
	ctx := ctrl.SetupSignalHandler()
	again, err := run(ctx, s)
	if again && ctx.Err() == nil {
		if err != nil {
			ctrl.Log.Info("the stop before the restart was not clean", "error", err.Error())
		}
		err = restart()
	}
	if err != nil {
		exit(1, err)
	}
}

// exit also writes the cause for the kubelet, which would otherwise take the
// log's last lines, and so lose the start of a long cause.
func exit(status int, cause error) {
	message := fmt.Sprintln("winhost-operator:", cause)
	fmt.Fprint(os.Stderr, message)
	writeTerminationMessage(terminationLog, message)
	os.Exit(status)
}

// writeTerminationMessage does nothing outside a pod, where there is no such file.
func writeTerminationMessage(path, message string) {
	// Of a longer one, the kubelet would keep the end.
	const limit = 4096
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0); err == nil {
		_, _ = file.WriteString(message[:min(len(message), limit)])
		_ = file.Close()
	}
}

// restart replaces this process with a new one. An exit would end an operator on
// a workstation, and in a pod would count towards a crash loop.
func restart() error {
	self, err := os.Executable()
	if err == nil {
		err = syscall.Exec(self, os.Args, os.Environ())
	}
	return fmt.Errorf("restarting for a change of namespaces: %w", err)
}

// run works until ctx ends, or until it has to start again with other namespaces.
func run(ctx context.Context, s *settings) (again bool, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	log := quietAfter(ctx, zap.New(zap.UseFlagOptions(&s.log)))
	if os.Getenv("GOGC") == "" {
		paceCollections()
	}
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	mgr, operator, err := setup(ctx, s, func() { stop(errNamespacesChanged) })
	switch {
	case ctx.Err() != nil:
		// Stopped while starting.
		return false, nil
	case meta.IsNoMatchError(err):
		return false, fmt.Errorf("%w; install winhost's CRDs first", err)
	case err != nil:
		return false, err
	}
	log.Info("starting", "version", version.String(), "namespaces", s.controllers.Namespaces)
	err = mgr.Start(ctx)
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	return errors.Is(context.Cause(ctx), errNamespacesChanged), errors.Join(err, operator.Leave(leaving))
}

func setup(ctx context.Context, s *settings, namespacesChanged func()) (ctrl.Manager, *controllers.Operator, error) {
	agent, err := host.LoadAgent(s.agentPath)
	if err != nil {
		return nil, nil, err
	}
	options := &s.controllers
	options.Namespace, options.NoLease, options.Clock = s.namespace, !s.leaderElect, clock.RealClock{}
	options.Dialer = host.NewDialer(host.Options{Guard: &s.hostGuard, Agent: agent, Timeout: s.sshTimeout, Sent: metrics.Sent})
	if options.Artifacts, err = artifact.NewCache(s.cache); err != nil {
		return nil, nil, err
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return nil, nil, fmt.Errorf("finding the cluster: %w; outside one, give --kubeconfig", err)
	}
	watched, err := surveyNamespaces(ctx, config, s)
	if err != nil {
		return nil, nil, err
	}
	options.Namespaces, options.Skipped = watched.needs.Managed, watched.skipped
	mgr, err := newManager(config, s)
	if err == nil {
		err = errors.Join(watched.follow(mgr, namespacesChanged), setupOpenShift(ctx, mgr, options))
	}
	if err == nil {
		err = errors.Join(setupMachines(ctx, mgr, s), setupOLM(mgr, s))
	}
	var operator *controllers.Operator
	if err == nil {
		operator, err = controllers.Setup(mgr, *options)
	}
	if err == nil {
		err = setupAdmission(mgr, operator, s)
	}
	if err == nil {
		err = setupMetrics(mgr, operator, s)
	}
	return mgr, operator, err
}

func newManager(config *rest.Config, s *settings) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	var lock resourcelock.Interface
	if s.leaderElect {
		lease, err := leader.NewLease(config, s.namespace, record.LeaseName)
		if err != nil {
			return nil, err
		}
		lock, s.controllers.Leading, httpClient = lease, lease.Check, leader.Guard(httpClient, lease.Check)
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Client:                              client.Options{HTTPClient: httpClient},
		MapperProvider:                      newMapper,
		Scheme:                              scheme,
		Cache:                               cacheOptions(s),
		Metrics:                             metricsserver.Options{BindAddress: "0"},
		PprofBindAddress:                    s.profileAddress,
		HealthProbeBindAddress:              s.probeAddress,
		LeaderElection:                      s.leaderElect,
		LeaderElectionID:                    record.LeaseName,
		LeaderElectionResourceLockInterface: lock,
		LeaseDuration:                       new(leader.Duration),
		RenewDeadline:                       new(leader.RenewDeadline),
		LeaderElectionReleaseOnCancel:       true,
		GracefulShutdownTimeout:             new(10 * time.Second),
	})
	if err != nil {
		return nil, err
	}
	// Asking for these now fills a standby's cache too, and finds a missing CRD at once.
	for _, kind := range []client.Object{&v1.WindowsHost{}, &v1.WindowsRelease{}, &v1.WindowsPatchSet{}, &v1.WindowsHostPool{}} {
		if _, err := mgr.GetCache().GetInformer(context.Background(), kind); err != nil {
			return nil, err
		}
	}
	synced := func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), 500*time.Millisecond)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the cluster's objects have not been read yet")
		}
		return nil
	}
	return mgr, errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("cache", synced))
}
