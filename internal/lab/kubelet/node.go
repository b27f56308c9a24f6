package kubelet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/winhost-dev/winhost/internal/lab/standin"
)

// reportInterval passes after the first report, unless something changes.
const reportInterval = 5 * time.Minute

// health is what stops the node from running pods.
type health struct {
	// fault stops every pod. It is empty if there is none.
	fault string
	// noNetwork stops only the pods that need the pod network.
	noNetwork bool
}

func (k *kubelet) health() health {
	h := health{noNetwork: !k.NetworkReady()}
	switch {
	case !k.RuntimeReady():
		h.fault = "container runtime is down"
	case k.Behaviour == standin.NeverReady:
		h.fault = "PLEG is not healthy: pleg has yet to be successful"
	}
	return h
}

// conditions has the Ready condition first. The texts are the real kubelet's.
func (h health) conditions() []corev1.NodeCondition {
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady"}
	switch {
	case h.fault != "":
		ready.Message = h.fault
	case h.noNetwork:
		ready.Message = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady " +
			"message:Network plugin returns error: cni plugin not initialized"
	default:
		ready.Status, ready.Reason, ready.Message = corev1.ConditionTrue, "KubeletReady", "kubelet is posting ready status"
	}
	return []corev1.NodeCondition{
		ready,
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
	}
}

// node registers on the first call, and afterwards gives the Node as last seen.
// It is nil once the Node is deleted: a kubelet registers only at its start.
func (k *kubelet) node(ctx context.Context) (*corev1.Node, error) {
	if k.registered {
		object, _, err := k.nodes.GetByKey(k.nodeName)
		node, _ := object.(*corev1.Node)
		return node, err
	}
	node, err := k.register(ctx)
	if err != nil {
		return nil, fmt.Errorf("unable to register node %s with the API server: %w", k.nodeName, err)
	}
	k.log.Printf("registered node %s", k.nodeName)
	k.registered = true
	return node, nil
}

func (k *kubelet) register(ctx context.Context) (*corev1.Node, error) {
	if valueOr(k.config.RegisterNode, true) {
		if node, err := k.api.nodes.Create(ctx, k.initialNode(), metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return node, err
		}
	}
	return k.api.nodes.Get(ctx, k.nodeName, metav1.GetOptions{})
}

func (k *kubelet) initialNode() *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: k.nodeName,
			Labels: map[string]string{
				corev1.LabelHostname:     k.nodeName,
				corev1.LabelOSStable:     "windows",
				corev1.LabelArchStable:   "amd64",
				corev1.LabelWindowsBuild: k.Build,
				// The controller manager would patch in these two, if they were missing.
				"beta.kubernetes.io/os":   "windows",
				"beta.kubernetes.io/arch": "amd64",
			},
			Annotations: map[string]string{"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
		},
		Spec:   corev1.NodeSpec{ProviderID: k.config.ProviderID, Taints: slices.Clone(k.config.RegisterWithTaints)},
		Status: k.status(&corev1.Node{}, k.health()),
	}
	maps.Copy(node.Labels, k.nodeLabels)
	if k.externalCloud {
		node.Spec.Taints = append(node.Spec.Taints,
			corev1.Taint{Key: "node.cloudprovider.kubernetes.io/uninitialized", Value: "true", Effect: corev1.TaintEffectNoSchedule})
	}
	return node
}

func (k *kubelet) status(previous *corev1.Node, h health) corev1.NodeStatus {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("4"),
		corev1.ResourceMemory: resource.MustParse("16Gi"),
		corev1.ResourcePods:   *resource.NewQuantity(int64(cmp.Or(k.config.MaxPods, 110)), resource.DecimalSI),
	}
	status := corev1.NodeStatus{
		Capacity:        capacity,
		Allocatable:     capacity,
		Conditions:      h.conditions(),
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: cmp.Or(k.config.Port, 10250)}},
		NodeInfo: corev1.NodeSystemInfo{
			KubeletVersion: k.Version, BootID: k.BootID, KernelVersion: k.Build, OperatingSystem: "windows", Architecture: "amd64",
			OSImage: "Windows Server (simulated)", ContainerRuntimeVersion: "containerd://simulated",
		},
	}
	now := metav1.NewTime(k.Now())
	for i := range status.Conditions {
		condition := &status.Conditions[i]
		condition.LastHeartbeatTime, condition.LastTransitionTime = now, now
		if before := nodeCondition(previous, condition.Type); before.Status == condition.Status {
			condition.LastTransitionTime = before.LastTransitionTime
		}
	}
	for _, ip := range k.nodeIPs {
		status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: ip.String()})
	}
	status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeHostName, Address: k.nodeName})
	return status
}

func nodeCondition(node *corev1.Node, kind corev1.NodeConditionType) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

// reportStatus reports when it is time to, or when the Node does not say how
// things are, as after the controller manager has marked it Unknown.
func (k *kubelet) reportStatus(ctx context.Context, node *corev1.Node, h health) error {
	said, actual := nodeCondition(node, corev1.NodeReady), h.conditions()[0]
	if said.Status == actual.Status && said.Message == actual.Message && time.Now().Before(k.nextReport) {
		return nil
	}
	patch, err := json.Marshal(map[string]corev1.NodeStatus{"status": k.status(node, h)})
	if err != nil {
		return err
	}
	if _, err := k.api.nodes.Patch(ctx, k.nodeName, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
		return fmt.Errorf("updating node status: %w", err)
	}
	k.nextReport = time.Now().Add(reportInterval)
	return nil
}

// renewLease renews four times in a lease's duration: every 10 s by default.
func (k *kubelet) renewLease(ctx context.Context, node *corev1.Node) error {
	if time.Now().Before(k.nextRenewal) {
		return nil
	}
	seconds := cmp.Or(k.config.NodeLeaseDurationSeconds, 40)
	// Like the real one it reads its lease only at the start, and after a failure.
	lease, err := k.lease, error(nil)
	if k.lease = nil; lease == nil {
		lease, err = k.api.leases.Get(ctx, k.nodeName, metav1.GetOptions{})
	}
	missing := apierrors.IsNotFound(err)
	if missing {
		lease, err = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: k.nodeName}}, nil
	}
	if err != nil {
		return fmt.Errorf("reading the node's lease: %w", err)
	}
	lease.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &k.nodeName, LeaseDurationSeconds: &seconds, RenewTime: new(metav1.NewMicroTime(k.Now()))}
	if missing {
		lease, err = k.api.leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		lease, err = k.api.leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("renewing the node's lease: %w", err)
	}
	k.lease = lease
	k.nextRenewal = time.Now().Add(time.Duration(seconds) * time.Second / 4)
	return nil
}
