package v1

// Phase is the step that a host is at.
type Phase string

// Phases, in the order of an upgrade.
const (
	PhasePending     Phase = "Pending"
	PhasePreparing   Phase = "Preparing"
	PhaseStaging     Phase = "Staging"
	PhaseWaiting     Phase = "Waiting"
	PhaseDraining    Phase = "Draining"
	PhaseRebooting   Phase = "Rebooting"
	PhaseActivating  Phase = "Activating"
	PhaseVerifying   Phase = "Verifying"
	PhaseReady       Phase = "Ready"
	PhaseRollingBack Phase = "RollingBack"
	PhaseFailed      Phase = "Failed"
	PhaseRemoving    Phase = "Removing"
	PhaseUnreachable Phase = "Unreachable"
)

// ConditionType is the type of a status condition.
type ConditionType string

// Summary conditions, which follow kstatus. Reconciling and Stalled are there
// only while true, and never together.
const (
	ConditionReady       ConditionType = "Ready"
	ConditionReconciling ConditionType = "Reconciling"
	ConditionStalled     ConditionType = "Stalled"
)

// Conditions that mirror a host's phases.
const (
	ConditionReachable       ConditionType = "Reachable"
	ConditionPreflightPassed ConditionType = "PreflightPassed"
	ConditionStaged          ConditionType = "Staged"
	ConditionDrained         ConditionType = "Drained"
	ConditionConfigured      ConditionType = "Configured"
	ConditionNodeReady       ConditionType = "NodeReady"
	ConditionUpToDate        ConditionType = "UpToDate"
)

// ConditionServingCertificate is there, and false, while the kubelet's request for one is refused.
const ConditionServingCertificate ConditionType = "ServingCertificate"

// ConditionUpgradeable is on a pool on OpenShift. It is false while the pool's
// kubelets are so old that they hold up the cluster's next upgrade.
const ConditionUpgradeable ConditionType = "Upgradeable"

// ConditionRebootPending is there while Windows Update waits for a reboot.
const ConditionRebootPending ConditionType = "RebootPending"

// ConditionInMaintenance is true only while winhost has let go of a drained
// machine, for the annotation AnnotationMaintenanceUntil.
const ConditionInMaintenance ConditionType = "InMaintenance"

// Reason is the cause given in a condition or an event.
type Reason string

// Reasons for work that is going well, or done.
const (
	ReasonSucceeded          Reason = "Succeeded"
	ReasonInspecting         Reason = "Inspecting"
	ReasonDownloading        Reason = "Downloading"
	ReasonStaging            Reason = "Staging"
	ReasonWaitingForTransfer Reason = "WaitingForTransfer"
	ReasonWaitingForSlot     Reason = "WaitingForSlot"
	ReasonDraining           Reason = "Draining"
	ReasonNotDrained         Reason = "NotDrained"
	ReasonNoMaintenance      Reason = "NoMaintenance"
	ReasonRebooting          Reason = "Rebooting"
	ReasonActivating         Reason = "Activating"
	ReasonVerifying          Reason = "Verifying"
	ReasonRollingBack        Reason = "RollingBack"
	ReasonRemoving           Reason = "Removing"
	ReasonChangesPending     Reason = "ChangesPending"
	ReasonRollingOut         Reason = "RollingOut"
	ReasonHandingOver        Reason = "HandingOver"
)

// Reasons why a change is held back.
const (
	ReasonSuspended           Reason = "Suspended"
	ReasonPaused              Reason = "Paused"
	ReasonOutsideWindow       Reason = "OutsideWindow"
	ReasonFrozen              Reason = "Frozen"
	ReasonWaitingForCanary    Reason = "WaitingForCanary"
	ReasonRolloutHalted       Reason = "RolloutHalted"
	ReasonMaintenance         Reason = "Maintenance"
	ReasonRemovalNotConfirmed Reason = "RemovalNotConfirmed"
	ReasonReplaced            Reason = "Replaced"
	ReasonWindowsUpdate       Reason = "WindowsUpdate"
)

// Reasons that lie in the spec, or in what it refers to.
const (
	ReasonInvalidSpec     Reason = "InvalidSpec"
	ReasonSecretNotFound  Reason = "SecretNotFound"
	ReasonInvalidSecret   Reason = "InvalidSecret"
	ReasonReleaseNotFound Reason = "ReleaseNotFound"
	ReasonPoolNotFound    Reason = "PoolNotFound"
	ReasonDuplicateHost   Reason = "DuplicateHost"
	ReasonInvalidRelease  Reason = "InvalidRelease"
)

// Reasons why a host cannot be reached.
const (
	ReasonAddressNotAllowed    Reason = "AddressNotAllowed"
	ReasonNameNotResolved      Reason = "NameNotResolved"
	ReasonConnectionRefused    Reason = "ConnectionRefused"
	ReasonConnectionTimedOut   Reason = "ConnectionTimedOut"
	ReasonConnectionLost       Reason = "ConnectionLost"
	ReasonAuthenticationFailed Reason = "AuthenticationFailed"
	ReasonHostKeyChanged       Reason = "HostKeyChanged"
	ReasonShellProfileOutput   Reason = "ShellProfileOutput"
	ReasonSFTPUnavailable      Reason = "SFTPUnavailable"
	ReasonAgentCannotRun       Reason = "AgentCannotRun"
)

// Reasons why a host fails preflight.
const (
	ReasonUnsupportedOS        Reason = "UnsupportedOS"
	ReasonNotAdministrator     Reason = "NotAdministrator"
	ReasonDiskFull             Reason = "DiskFull"
	ReasonClockSkew            Reason = "ClockSkew"
	ReasonAPIServerUnreachable Reason = "APIServerUnreachable"
	ReasonForeignService       Reason = "ForeignService"
	ReasonForeignFile          Reason = "ForeignFile"
	ReasonUnsafePermissions    Reason = "UnsafePermissions"
	ReasonOtherCluster         Reason = "OtherCluster"
	ReasonInvalidNodeName      Reason = "InvalidNodeName"
	ReasonNodeNameTaken        Reason = "NodeNameTaken"
	ReasonNodeIPNotOnHost      Reason = "NodeIPNotOnHost"
	ReasonVersionSkew          Reason = "VersionSkew"
)

// Reasons why an artifact cannot be had.
const (
	ReasonChecksumMismatch Reason = "ChecksumMismatch"
	ReasonArtifactNotFound Reason = "ArtifactNotFound"
	ReasonDownloadDenied   Reason = "DownloadDenied"
	ReasonDownloadFailed   Reason = "DownloadFailed"
	ReasonInvalidArchive   Reason = "InvalidArchive"
	ReasonCacheFull        Reason = "CacheFull"
)

// Reasons why a change does not go through.
const (
	ReasonClusterUnknown       Reason = "ClusterUnknown"
	ReasonRecordUnreadable     Reason = "RecordUnreadable"
	ReasonAPIError             Reason = "APIError"
	ReasonHostBusy             Reason = "HostBusy"
	ReasonHostError            Reason = "HostError"
	ReasonTransferFailed       Reason = "TransferFailed"
	ReasonFeatureFailed        Reason = "FeatureFailed"
	ReasonFirewallFailed       Reason = "FirewallFailed"
	ReasonCertificateNotIssued Reason = "CertificateNotIssued"
	ReasonDrainTimedOut        Reason = "DrainTimedOut"
	ReasonRebootTimedOut       Reason = "RebootTimedOut"
	ReasonTooManyReboots       Reason = "TooManyReboots"
	ReasonServiceFailed        Reason = "ServiceFailed"
	ReasonNodeNotRegistered    Reason = "NodeNotRegistered"
	ReasonNodeNotReady         Reason = "NodeNotReady"
	ReasonRolledBack           Reason = "RolledBack"
	ReasonUnverified           Reason = "Unverified"
	ReasonHostLost             Reason = "HostLost"
)

// Reasons that only events have.
const (
	ReasonHostKeyPinned       Reason = "HostKeyPinned"
	ReasonAdopted             Reason = "Adopted"
	ReasonCordoned            Reason = "Cordoned"
	ReasonUncordoned          Reason = "Uncordoned"
	ReasonRestored            Reason = "Restored"
	ReasonRepairing           Reason = "Repairing"
	ReasonOrphaned            Reason = "Orphaned"
	ReasonPodsDeleted         Reason = "PodsDeleted"
	ReasonRemoved             Reason = "Removed"
	ReasonCertificateApproved Reason = "CertificateApproved"
	ReasonCertificateRefused  Reason = "CertificateRefused"
)
