package remedy

import v1 "github.com/winhost-dev/winhost/api/v1"

// Unseen explains a status that is missing or behind, and so has no reason.
var Unseen = Entry{
	Cause: "The operator has not reported on the present spec. That lasts a moment after an edit. If it goes on, the operator is not running, " +
		"or does not manage this namespace.",
	Steps: []Step{findOperator, {Do: "If the host is in another namespace than the operator, add that to `--watch-namespaces`."}},
}

// NewerDefaults explains the field of status by that name, which no condition has as its reason.
var NewerDefaults = Entry{
	Reason: "NewerDefaults",
	Cause: "This winhost would generate other configuration files than the host has. Upgrading winhost disrupts no node, " +
		"so they wait for the host's next revision.",
	Steps: []Step{
		{Do: "To roll them out to this host now, under its pool's rules:", Run: "kubectl winhost refresh {host}"},
		{Do: "Or to the whole pool:", Run: "kubectl winhost refresh pool/{pool}"},
	},
}

var _ = section(80, "Work that is going well", Entry{
	Reason: v1.ReasonSucceeded,
	Cause:  "The object is as its spec says.",
	Steps:  []Step{nothing, {Do: "An idle machine is inspected only every few minutes. If it seems unwell, have it inspected now:", Run: lookAgain.Run}},
}, Entry{
	Reason: v1.ReasonInspecting,
	Cause:  "winhost is logging in to the machine and reading its state. A machine that lacks the agent is sent it first.",
	Steps:  []Step{watch},
}, Entry{
	Reason: v1.ReasonDownloading,
	Cause:  "The operator is downloading the release, or its published checksums.",
	Steps:  []Step{watch},
}, Entry{
	Reason: v1.ReasonWaitingForTransfer,
	Cause:  "Other hosts are being sent their files, and this one waits for its turn. `status.details.place` is its place in the queue.",
	Steps: []Step{watch, {Do: "If the link has room, raise the operator's `--max-transfers`, which is how many hosts are sent files at once, " +
		"or its `--max-bandwidth`."}},
}, Entry{
	Reason: v1.ReasonStaging,
	Cause:  "The release is being sent to the machine and unpacked. The node serves meanwhile.",
	Steps:  []Step{watch},
}, Entry{
	Reason: v1.ReasonChangesPending,
	Cause:  "The machine is not known to have what the spec asks for. `status.plan` lists what is to come.",
	Steps:  []Step{watch},
}, Entry{
	Reason: v1.ReasonDraining,
	Cause:  "The node is cordoned and its pods are being evicted. The message names the pods and disruption budgets in the way.",
	Steps: []Step{
		{Unless: v1.CauseEvictionRefused, Do: watch.Do, Run: watch.Run},
		{If: v1.CauseEvictionRefused, Do: "The drain waits for the budget that the message names. If that allows no disruption, give its workload another replica:", Run: "kubectl get poddisruptionbudgets -A"},
		{Do: "To end the drain and have the node uncordoned:", Run: "kubectl winhost suspend {host}"},
	},
}, Entry{
	Reason: v1.ReasonNotDrained,
	Cause:  "winhost is not holding the node drained. This is the usual state of the condition `Drained`.",
	Steps:  []Step{nothing},
}, Entry{
	Reason: v1.ReasonNoMaintenance,
	Cause:  "winhost has not let go of the machine, so a patching tool must leave it alone. This is the usual state of the condition `InMaintenance`.",
	Steps:  []Step{nothing},
}, Entry{
	Reason: v1.ReasonRebooting,
	Cause:  "The machine is rebooting. It has `--reboot-timeout` (30 minutes) to come back.",
	Steps:  []Step{watch},
}, Entry{
	Reason: v1.ReasonActivating,
	Cause:  "The services that changed are being restarted.",
	Steps:  []Step{watch},
}, Entry{
	Reason: v1.ReasonVerifying,
	Cause:  "winhost is waiting for the new kubelet to report Ready, and for the pool's probe. At `readyTimeout` it rolls the host back.",
	Steps:  []Step{watch},
}, Entry{
	Reason: v1.ReasonRollingBack,
	Cause:  "A change failed or was taken back, and the host is returning to what it ran before.",
	Steps:  []Step{watch},
}, Entry{
	Reason: v1.ReasonRollingOut,
	Cause:  "A pool's hosts are taking a change in turn.",
	Steps:  []Step{watch},
}, Entry{
	Reason: v1.ReasonRemoving,
	Cause:  "The host was deleted, and winhost's services and files are being taken off the machine.",
	Steps:  []Step{watch},
}, Entry{
	Reason: v1.ReasonHandingOver,
	Cause:  "The host is being renamed. Its node changes hands once any switch under way has ended.",
	Steps:  []Step{watch},
})

var _ = section(90, "Events", Entry{
	Reason: v1.ReasonHostKeyPinned,
	Cause:  "The spec has no `hostKeys`, so winhost pinned the key that it saw at its first login.",
	Steps:  []Step{{Do: "To be sure of the machine, compare `status.hostKey` with its own keys:", OnMachine: `Get-Content $env:ProgramData\ssh\ssh_host_*_key.pub`}},
}, Entry{
	Reason: v1.ReasonAdopted,
	Cause:  "The host took over an existing Node.",
	Steps:  []Step{nothing},
}, Entry{
	Reason: v1.ReasonCordoned,
	Cause:  "winhost cordoned the node for a drain.",
	Steps:  []Step{nothing},
}, Entry{
	Reason: v1.ReasonUncordoned,
	Cause:  "winhost lifted its own cordon.",
	Steps:  []Step{nothing},
}, Entry{
	Reason: v1.ReasonRestored,
	Cause:  "Someone edited a version annotation of the Node, and winhost put it back. The annotation is only a report.",
	Steps:  []Step{{Do: "To change what the host runs, set its version:", Spec: `{"version":"VERSION"}`}},
}, Entry{
	Reason: v1.ReasonRepairing,
	Cause:  "A service or file on the machine differed from what winhost installed, and is being put back.",
	Steps:  []Step{{Do: "If it recurs, find what changes it: group policy, antivirus or a configuration tool."}},
}, Entry{
	Reason: v1.ReasonOrphaned,
	Cause:  "winhost or the host's namespace is being deleted, so the node was left serving.",
	Steps:  []Step{{Do: "To manage the node again, apply its WindowsHost again. It is adopted with no drain."}},
}, Entry{
	Reason: v1.ReasonPodsDeleted,
	Cause:  "A drain timed out in a pool with `drain.force`, so the pods that were left were deleted.",
	Steps:  []Step{{Do: "To have disruption budgets always hold:", PoolSpec: `{"rollout":{"drain":{"force":false}}}`}},
}, Entry{
	Reason: v1.ReasonRemoved,
	Cause:  "The Node of a deleted host was deleted. As a warning, the event names what was left on the machine.",
	Steps:  []Step{{Do: "Delete any files that the event names, after a reboot if they are in use."}},
}, Entry{
	Reason: v1.ReasonCertificateApproved,
	Cause:  "winhost approved a kubelet's request for a serving certificate or a renewal.",
	Steps:  []Step{nothing},
}, Entry{
	Reason: v1.ReasonCertificateRefused,
	Cause: "A kubelet asked for a certificate with a name or address that is not known to be its own. The request is left pending, " +
		"and `kubectl logs` and `kubectl exec` may fail on that node. For a request of WMCO's daemon, the message has the remedy.",
	Steps: []Step{
		{Do: "If the machine's address has changed, say so:", Spec: `{"node":{"ip":"IP"}}`},
		{Do: "If a cloud has given the Node further names or addresses, list them:", Spec: `{"node":{"certificateNames":["NAME"]}}`},
		{Do: "Or check the request's names yourself, and approve it:", Run: "kubectl certificate approve {request}"},
	},
})
