package v1

// Finalizer holds a WindowsHost until its deletion policy has been carried out.
const Finalizer = "winhost.dev/host"

// Annotations that people set on a WindowsHost.
const (
	// AnnotationRetryAt, at any new value, lets a host try again what it has
	// given up on. On a WindowsHostPool it does so for every host, and lifts a halt.
	AnnotationRetryAt = "winhost.dev/retry-at"
	// AnnotationExpediteAt, at any new value, lets the host's pending change skip
	// the window, a freeze, the canary, an approval and the order of pools, once.
	AnnotationExpediteAt = "winhost.dev/expedite-at"
	// AnnotationApproved passes the gate whose status.hook.gate it has. On a
	// WindowsHostPool it approves the status.revision that it has.
	AnnotationApproved = "winhost.dev/approved"
	// AnnotationGitRevision is for a pipeline to say which commit it applies, on
	// a WindowsHostPool too. It goes into the history.
	AnnotationGitRevision = "winhost.dev/git-revision"
	// AnnotationRefreshAt, at any new value, rolls out this winhost's newer
	// defaults. It may be on a WindowsHostPool too.
	AnnotationRefreshAt = "winhost.dev/refresh-at"
	// AnnotationMaintenanceUntil, an RFC 3339 time, has a node drained and left
	// alone until then, or until it is removed.
	AnnotationMaintenanceUntil = "winhost.dev/maintenance-until"
	// AnnotationConfirmRemoval lets a deleted host past the guard against a mass prune.
	AnnotationConfirmRemoval = "winhost.dev/confirm-removal"
	// AnnotationReconcileAt, at any new value, has a host inspected now.
	AnnotationReconcileAt = "winhost.dev/reconcile-at"
	// AnnotationReplaces names a WindowsHost in the same namespace whose machine
	// this one takes over. It is how a host is renamed.
	AnnotationReplaces = "winhost.dev/replaces"
)

// Labels that winhost sets on its Nodes.
const (
	// LabelHost is the name of the Node's WindowsHost.
	LabelHost = "winhost.dev/host"
	// LabelKubernetesVersion is the version of the Node's kubelet, such as
	// v1.34.3, so that a DaemonSet can follow it.
	LabelKubernetesVersion = "winhost.dev/kubernetes-version"
	// LabelOwnerNamespace and LabelOwnerName mark ownership. A kubelet cannot
	// set labels under their prefix.
	LabelOwnerNamespace = "node-restriction.kubernetes.io/winhost-namespace"
	LabelOwnerName      = "node-restriction.kubernetes.io/winhost-name"
)

// AnnotationCordonedUntil is on a Node while winhost's cordon is. It reports
// the deadline of the present step, at which the cordon is lifted, once that
// step has lasted a moment.
const AnnotationCordonedUntil = "winhost.dev/cordoned-until"

// TaintUnverified keeps new pods off a node that failed a change and could not
// be rolled back, until its checks pass. Its effect is NoSchedule.
const TaintUnverified = "winhost.dev/unverified"

// TaintPullingImages keeps pods off a new node until it has machine.images. Its effect is NoSchedule.
const TaintPullingImages = "winhost.dev/pulling-images"

// Keys that winhost keeps on its Nodes for scripts written against OpenShift's
// Windows Machine Config Operator. They are reports: editing one changes nothing.
const (
	WMCOPrefix               = "windowsmachineconfig.openshift.io/"
	AnnotationVersion        = WMCOPrefix + "version"
	AnnotationDesiredVersion = WMCOPrefix + "desired-version"
	AnnotationRebootRequired = WMCOPrefix + "reboot-required"
	LabelUpgrading           = WMCOPrefix + "upgrading"
)
