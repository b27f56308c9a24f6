package remedy

import v1 "github.com/winhost-dev/winhost/api/v1"

var held = section(10, "A change is held back", Entry{
	Reason: v1.ReasonWaitingForSlot,
	Cause: "As many hosts are out of service as the budget allows. A node counts whoever made it so: one that is NotReady, cordoned or " +
		"unverified, one whose record cannot be read, and one that lost its WindowsHost in the middle of a change.",
	Steps: []Step{
		{If: v1.CauseHostNotReady, Do: "Repair the node that the message names, or take it out of the count:", Run: "kubectl winhost suspend {other-host}"},
		{If: v1.CauseHostCordoned, Do: "Uncordon it, once whoever cordoned it is done:",
			Run: "kubectl uncordon -l " + v1.LabelOwnerNamespace + "={namespace}," + v1.LabelOwnerName + "={other-host}"},
		{If: v1.CauseHostCordoned, Do: "Or leave it cordoned, and take it out of the count:", Run: "kubectl winhost suspend {other-host}"},
		{If: v1.CauseHostUnverified, Do: "Find out what its checks lack. It stops counting once they pass:", Run: "kubectl winhost why {other-host}"},
		{If: v1.CauseHostTakenOut, Do: "Find out what holds its hooks:", Run: "kubectl winhost why {other-host}"},
		{If: v1.CauseHostRecordUnreadable, Do: "Have that record restored or deleted:", Run: "kubectl winhost why {other-host}"},
		{If: v1.CauseOrphanedNode, Do: "Apply its WindowsHost again, which sees the change through. Or, if the machine is gone:", Run: "kubectl delete node {other-node}"},
		{Do: "The host goes on by itself when its turn comes. To follow the hosts ahead of it:", Run: "kubectl winhost status --watch"},
		{Unless: v1.CauseSpread, Do: "To let more hosts go at once:", PoolSpec: `{"rollout":{"maxUnavailable":"25%"}}`},
		{If: v1.CauseSpread, Do: "To let more of them go at once:", PoolSpec: `{"rollout":{"spread":{"maxUnavailable":2}}}`},
	},
}, Entry{
	Reason: v1.ReasonWaitingForCanary,
	Cause:  "The pool's canaries take a revision first, and must stay Ready on it for the soak time.",
	Steps: []Step{
		{If: v1.CauseCanaryMissing, Do: "Name a canary that is in the pool:", PoolSpec: `{"rollout":{"canary":{"hosts":["{host}"]}}}`},
		{Do: "The host goes on by itself once they have. To see how they are doing:", Run: "kubectl winhost status"},
		{If: v1.CauseCanarySoaking, Do: "To do without the soak:", PoolSpec: `{"rollout":{"canary":{"soak":"0s"}}}`},
		expedite,
	},
}, Entry{
	Reason: v1.ReasonRolloutHalted,
	Cause:  "More hosts have failed with this change than `maxFailures` allows, so no other starts it. Deleting them does not lift the halt.",
	Steps: []Step{
		{If: v1.CauseHostFailed, Do: "Ask about it, and follow its remedy:", Run: "kubectl winhost why {other-host}"},
		{Do: "If the cause is put right, or the host that failed is gone, lift the halt:", Run: "kubectl winhost retry pool/{pool}"},
		{Do: "If the release is at fault, set the pool's `spec.version` to another. If a patch set is, name another in `spec.patchSet`, or none. If a setting is, correct `spec.defaults` or `spec.settings`."},
		{Do: "Or give the revision up:", PoolSpec: `{"version":"{installed}"}`},
	},
}, Entry{
	Reason: v1.ReasonOutsideWindow,
	Cause:  "The change is staged, and waits for the pool's next maintenance window.",
	Steps: []Step{
		{Do: "The host goes on by itself at the time in the message."},
		expedite,
		{Do: "To let the whole pool go now, and at any time:", PoolSpec: `{"rollout":{"windows":null}}`},
	},
}, Entry{
	Reason: v1.ReasonFrozen,
	Cause:  "The change is staged, and the pool is in one of its `freezes`.",
	Steps: []Step{
		{Do: "The host goes on by itself at the time in the message."},
		expedite,
		{Do: "To let the whole pool go, take that freeze out of `spec.rollout.freezes`."},
	},
}, Entry{
	Reason: v1.ReasonPaused,
	Cause:  "The pool's rollout is paused, or the operator runs with `--paused`.",
	Steps: []Step{
		{If: v1.CausePoolPaused, Do: "Let the rollout go on:", Run: "kubectl winhost resume pool/{pool}"},
		{If: v1.CauseOperatorPaused, Do: "Start the operator without `--paused`, once the specs say what the nodes should run."},
	},
}, Entry{
	Reason: v1.ReasonSuspended,
	Cause:  "The host has `spec.suspend`, so winhost starts nothing on it.",
	Steps:  []Step{{Do: "Hand it back to winhost:", Run: "kubectl winhost resume {host}"}},
}, Entry{
	Reason: v1.ReasonMaintenance,
	Cause:  "The node is drained and lent to a patching tool, until the time in its annotation.",
	Steps:  []Step{{Do: "To end the maintenance early:", Run: "kubectl annotate windowshost {host} " + v1.AnnotationMaintenanceUntil + "-"}},
}, Entry{
	Reason: v1.ReasonWindowsUpdate,
	Cause:  "Windows Update is waiting for a reboot, which winhost makes only when asked.",
	Steps: []Step{
		{Do: "Ask for one drained reboot:", Run: "kubectl winhost reboot {host}"},
		{Do: "Or have the pool see to all such reboots:", PoolSpec: `{"rollout":{"applyPendingReboots":true}}`},
	},
}, Entry{
	Reason: v1.ReasonRemovalNotConfirmed,
	Cause: "Many hosts were deleted in a short time, as a bad commit would do, so this one is left untouched. " +
		"`deletionPolicy: Forget` is held as well, since it deletes the Node.",
	Steps: []Step{
		{Do: "If the deletion was a mistake, let the object go with its node still serving, and apply it again:", Spec: `{"deletionPolicy":"Orphan"}`},
		{Do: "If it was meant, whether to deconfigure the machine or to forget it:", Run: "kubectl annotate --overwrite windowshost {host} " + v1.AnnotationConfirmRemoval + "=true"},
	},
}, Entry{
	Reason: v1.ReasonReplaced,
	Cause:  "Another WindowsHost has taken this one's node over, in a rename.",
	Steps:  []Step{{Do: "Delete the old object, which leaves the node as it is:", Run: "kubectl delete windowshost {host}"}},
})

var _ = section(20, "The spec, or what it refers to", Entry{
	Reason: v1.ReasonInvalidSpec,
	Cause:  "The host or its pool has a value that winhost cannot use. The message names the field.",
	Steps:  []Step{{Do: "Correct that field, here or in the pool:", Run: "kubectl edit windowshost {host}"}},
}, Entry{
	Reason: v1.ReasonSecretNotFound,
	Cause:  "A Secret that the host or its release names is not in the host's namespace.",
	Steps: []Step{{
		Do:  "Create the Secret that the message names. For an SSH key:",
		Run: "kubectl create secret generic {secret} --from-file=ssh-privatekey=KEY-FILE",
	}},
}, Entry{
	Reason: v1.ReasonInvalidSecret,
	Cause:  "A Secret lacks the key that winhost needs, or holds something that it cannot read. The message says which.",
	Steps: []Step{
		{Do: "A login needs `ssh-privatekey` or `private-key.pem`, with any `passphrase`, or else `password`. To see which keys it has:", Run: "kubectl describe secret {secret}"},
		{Do: "Correct the Secret. winhost reads it again at once."},
	},
}, Entry{
	Reason: v1.ReasonReleaseNotFound,
	Cause:  "No WindowsRelease in the host's namespace has the name in `spec.version`. A node that has joined goes on serving.",
	Steps: []Step{
		{Do: "Create the release, or pick one of these:", Run: "kubectl get windowsreleases"},
		{Do: "Then set it, here or in the pool:", Spec: `{"version":"VERSION"}`},
	},
}, Entry{
	Reason: v1.ReasonPoolNotFound,
	Cause:  "No WindowsHostPool in the host's namespace has the name in `spec.pool`.",
	Steps: []Step{
		{Do: "Create the pool, or pick one of these:", Run: "kubectl get windowshostpools"},
		{Do: "Then set it:", Spec: `{"pool":"OTHER-POOL"}`},
	},
}, Entry{
	Reason: v1.ReasonDuplicateHost,
	Cause:  "An older WindowsHost has the same address, node name or provider ID.",
	Steps: []Step{
		{Do: "If this is another machine, correct the field that the message names:", Run: "kubectl edit windowshost {host}"},
		{Do: "If it is a new name for that host:", Run: "kubectl annotate --overwrite windowshost {host} " + v1.AnnotationReplaces + "=OLD-HOST"},
	},
}, Entry{
	Reason: v1.ReasonInvalidRelease,
	Cause:  "The release cannot be installed as it is written, as when a service names a program that no artifact holds.",
	Steps: []Step{
		releaseText,
		{Do: "What a release installs cannot be edited. Make a corrected one, and set it here or in the pool:", Spec: `{"version":"VERSION"}`},
	},
})
