package v1

// Limits of Details. The operator clips to them, so they never refuse its write.
const (
	MaxDetailName    = 253
	MaxDetailText    = 1024
	MaxDetailHostKey = 4096
	MaxDetailHosts   = 16
)

// Details are what the message of the condition Ready says, for programs. A
// machine has a say in some of them, so check a value before it goes into a
// command. One that was too long ends in "…".
type Details struct {
	// Cause narrows the reason. docs/troubleshooting.md has those of each reason.
	// +optional
	Cause Cause `json:"cause,omitempty"`

	// HostKey is the key that was presented in place of the pinned one.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	HostKey string `json:"hostKey,omitempty"`

	// Secret is the Secret that is missing or cannot be used.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Secret string `json:"secret,omitempty"`

	// Bastion is the address of the jump host that refused a login.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Bastion string `json:"bastion,omitempty"`

	// Pool is the one whose approval, or whose rollout, the host waits for.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Pool string `json:"pool,omitempty"`

	// Revision is the one that has yet to be approved.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Revision string `json:"revision,omitempty"`

	// Job is that of a hook.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Job string `json:"job,omitempty"`

	// Service is the first Windows service that failed, waits or is in the way.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Service string `json:"service,omitempty"`

	// APIServer is the URL that the machine cannot reach.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	APIServer string `json:"apiServer,omitempty"`

	// NodeName is the node name that is taken, or the orphaned Node that uses up the budget.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	NodeName string `json:"nodeName,omitempty"`

	// CertificateRequest is the CertificateSigningRequest that was not signed.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	CertificateRequest string `json:"certificateRequest,omitempty"`

	// Record is the ConfigMap that cannot be read.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Record string `json:"record,omitempty"`

	// Path is the file or folder on the machine whose permissions are unsafe.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Path string `json:"path,omitempty"`

	// Hosts are the others that this one waits for, at most three for each
	// cause. In a large pool, those that hold a slot are left out.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Hosts []OtherHost `json:"hosts,omitempty"`

	// Upload is the progress of the files that are being sent to the machine.
	// +optional
	Upload *Upload `json:"upload,omitempty"`

	// Place is the host's in the queue for a transfer, where 1 is next. It is looked
	// up again after as many seconds as it says, and at least 3.
	// +optional
	Place int32 `json:"place,omitempty"`
}

// OtherHost is a WindowsHost that another waits for.
type OtherHost struct {
	// Name is in the same namespace. A host that failed may have been deleted since.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Cause is why it is in the way: HostChanging, HostNotReady, HostCordoned,
	// HostUnverified, HostTakenOut, HostRecordUnreadable, HostFailed or HostIsCanary.
	Cause Cause `json:"cause"`
}

// Upload is brought up to date every few seconds.
type Upload struct {
	// SentBytes is how much has been sent.
	SentBytes int64 `json:"sentBytes"`

	// TotalBytes is how much there is to send in all.
	TotalBytes int64 `json:"totalBytes"`
}

// Cause narrows a Reason. Later versions may add more.
// +kubebuilder:validation:MaxLength=253
type Cause string

// Causes, by the reasons that they narrow.
const (
	// Paused. CauseOperatorPaused also goes with Succeeded, for a host that is not inspected.
	CausePoolPaused     Cause = "PoolPaused"
	CauseOperatorPaused Cause = "OperatorPaused"

	// WaitingForSlot.
	CauseOrphanedNode Cause = "OrphanedNode"
	CauseSpread       Cause = "Spread"

	// WaitingForCanary.
	CauseCanaryMissing Cause = "CanaryMissing"
	CauseCanarySoaking Cause = "CanarySoaking"

	// WaitingForPool.
	CauseEarlierPoolHalted     Cause = "EarlierPoolHalted"
	CauseEarlierPoolDiffers    Cause = "EarlierPoolDiffers"
	CauseEarlierPoolUnchecked  Cause = "EarlierPoolUnchecked"
	CauseEarlierPoolUnapproved Cause = "EarlierPoolUnapproved"

	// WaitingForHook.
	CauseGate Cause = "Gate"

	// Draining.
	CauseEvictionRefused Cause = "EvictionRefused"

	// AuthenticationFailed.
	CauseBastionLogin Cause = "BastionLogin"

	// ConnectionTimedOut.
	CauseNoAnswer        Cause = "NoAnswer"
	CauseTransferStalled Cause = "TransferStalled"

	// HostKeyChanged.
	CauseMachineKey Cause = "MachineKey"
	CauseBastionKey Cause = "BastionKey"

	// UnsafePermissions.
	CauseWritableByUsers Cause = "WritableByUsers"

	// InvalidNodeName and NodeNameTaken.
	CauseInvalidHostname Cause = "InvalidHostname"
	CauseAlreadyNamed    Cause = "AlreadyNamed"
	CauseNodeExists      Cause = "NodeExists"

	// NodeNotReady.
	CauseNoNetworkPlugin Cause = "NoNetworkPlugin"

	// RolledBack.
	CauseAdoptionFailed Cause = "AdoptionFailed"

	// WaitingForNodeValue.
	CauseNoOverlaySubnet  Cause = "NoOverlaySubnet"
	CauseNoOverlayNetwork Cause = "NoOverlayNetwork"

	// APIError and SettingUnreadable.
	CauseForbidden         Cause = "Forbidden"
	CauseBundleNotInjected Cause = "BundleNotInjected"

	// SettingFailed.
	CauseRootStore Cause = "RootStore"
	CauseDefender  Cause = "Defender"
	CauseFirewall  Cause = "Firewall"
)

// Causes of an OtherHost.
const (
	CauseHostChanging         Cause = "HostChanging"
	CauseHostNotReady         Cause = "HostNotReady"
	CauseHostCordoned         Cause = "HostCordoned"
	CauseHostUnverified       Cause = "HostUnverified"
	CauseHostTakenOut         Cause = "HostTakenOut"
	CauseHostRecordUnreadable Cause = "HostRecordUnreadable"
	CauseHostFailed           Cause = "HostFailed"
	CauseHostIsCanary         Cause = "HostIsCanary"
)
