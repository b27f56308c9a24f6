// Package record keeps what must outlive a wiped status, in ConfigMaps that
// only the operator writes. Their JSON is a released format.
package record

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/winhost-dev/winhost/internal/rollout"
)

// Host is the operator's record of one WindowsHost.
type Host struct {
	// HostKey and BastionKey are pinned at the first login.
	HostKey    *Pin `json:"hostKey,omitempty"`
	BastionKey *Pin `json:"bastionKey,omitempty"`
	// Node is set before anything is installed.
	Node *Node `json:"node,omitempty"`
	// Installed is the last generation that was not in the middle of a switch.
	Installed *Installed `json:"installed,omitempty"`

	Adoption *Adoption `json:"adoption,omitempty"`

	// Pool is the one that the host was last in.
	Pool string `json:"pool,omitempty"`

	Disruption *Disruption `json:"disruption,omitempty"`
	Unverified *Unverified `json:"unverified,omitempty"`
	Owed       *Owed       `json:"owed,omitempty"`
	// Verified is the revision of the last switch that passed, and Undone that of the last that was undone.
	Verified string `json:"verified,omitempty"`
	Undone   string `json:"undone,omitempty"`
	// Passed has the last trial of each kind that the host is through, apart from a revision.
	Passed []rollout.Proof `json:"passed,omitempty"`

	Reboot *Reboot `json:"reboot,omitempty"`
	Failed *Failed `json:"failed,omitempty"`
	// FailedPatch is kept apart, since a host that lacks its patch can take other changes.
	FailedPatch *Failed `json:"failedPatch,omitempty"`
	// PatchAttempt changes with each retry of that. VerifiedPatch is the ID of the last that passed.
	PatchAttempt  string   `json:"patchAttempt,omitempty"`
	VerifiedPatch string   `json:"verifiedPatch,omitempty"`
	Patched       *Patched `json:"patched,omitempty"`
	// PastPatch means that the machine is beyond that patch set, and never had it.
	PastPatch bool `json:"pastPatch,omitempty"`
	// Vouched is what the node last passed a probe on with no disruption, and Vouching has the pod of one that runs.
	Vouched  string      `json:"vouched,omitempty"`
	Vouching *Disruption `json:"vouching,omitempty"`
	Images   *Images     `json:"images,omitempty"`
	// Pause keeps a host whose disruption timed out from taking the next slot.
	Pause *Pause `json:"pause,omitempty"`

	// QueuedMaintenance is the end of one that was asked for, until the machine is handed over.
	QueuedMaintenance time.Time `json:"queuedMaintenance,omitzero"`

	History []Entry `json:"history,omitempty"`
	Commits Commits `json:"commits,omitempty"`

	// The tokens are the values of annotations that were last acted on.
	RetryToken       string `json:"retryToken,omitempty"`
	ExpediteToken    string `json:"expediteToken,omitempty"`
	RefreshToken     string `json:"refreshToken,omitempty"`
	PoolRefreshToken string `json:"poolRefreshToken,omitempty"`
	// ExpeditedRevision identifies what the spec asked for when a new expedite token
	// came, and Expedited the disruption for which the host then wanted a slot.
	ExpeditedRevision string `json:"expeditedRevision,omitempty"`
	Expedited         string `json:"expedited,omitempty"`

	// Deconfigured means that a removal needs nothing more of the machine.
	Deconfigured bool `json:"deconfigured,omitempty"`
	// Removal is what the guard against a mass prune made of a deleted host.
	Removal Removal `json:"removal,omitempty"`
	// Successor is the host that this one has stopped work for, in a rename.
	Successor string `json:"successor,omitempty"`
}

// Revisions are those that the host runs, is on its way to, or has failed on.
func (h *Host) Revisions() (revisions []string) {
	if h.Installed != nil {
		revisions = append(revisions, h.Installed.Revision)
	}
	if h.Disruption != nil {
		revisions = append(revisions, h.Disruption.To)
	}
	if h.Unverified != nil {
		revisions = append(revisions, h.Unverified.Change.To)
	}
	if h.Failed != nil {
		revisions = append(revisions, h.Failed.Revision)
	}
	return revisions
}

// AddProof replaces any of the same kind of trial.
func (h *Host) AddProof(proof rollout.Proof) {
	h.Passed = append(slices.DeleteFunc(h.Passed, func(p rollout.Proof) bool { return p.Trial.Kind == proof.Trial.Kind }), proof)
}

// Removal is the guard's answer to a deconfiguration.
type Removal string

// The guard's answers.
const (
	RemovalAdmitted Removal = "Admitted"
	RemovalHeld     Removal = "Held"
)

// Pin is a host key, in authorized_keys form, and where it was seen.
type Pin struct {
	Key     string `json:"key"`
	Address string `json:"address"`
}

// Node is a host's claim to a node name, and what winhost has put on that Node.
type Node struct {
	Name string `json:"name"`
	// IP is the address chosen at the join.
	IP string `json:"ip"`
	// Root is the folder on the machine, which a later flag does not move.
	Root string `json:"root"`
	// Started is set before the kubelet first starts.
	Started bool      `json:"started,omitempty"`
	UID     types.UID `json:"uid,omitempty"`
	// Joined is set once the Node has been Ready.
	Joined bool `json:"joined,omitempty"`
	// Restarts count the kubelet's restarts to register since the Node was last Ready.
	Restarts Restarts `json:"restarts,omitzero"`

	Managed Managed `json:"managed,omitzero"`
	// DroppedTaints have left the spec and the Node, and the kubelet would still register with them.
	DroppedTaints []corev1.Taint `json:"droppedTaints,omitempty"`
}

// Restarts are counted afresh for each revision that the spec asks for.
type Restarts struct {
	Count    int       `json:"count"`
	Revision string    `json:"revision,omitempty"`
	Last     time.Time `json:"last"`
}

// Managed names what winhost took from the spec, so that it removes only that.
type Managed struct {
	Labels      []string       `json:"labels,omitempty"`
	Annotations []string       `json:"annotations,omitempty"`
	Taints      []corev1.Taint `json:"taints,omitempty"`
}

// Installed names a generation, and when the operator first saw it on the host.
type Installed struct {
	Version  string `json:"version"`
	Revision string `json:"revision"`
	// Essence is that of Revision. At and the rest stay while it does.
	Essence string    `json:"essence,omitempty"`
	At      time.Time `json:"at"`
	// PoolRevision is what the generation has in common with the rest of its pool.
	PoolRevision string `json:"poolRevision,omitempty"`
	// Begun takes the place of PoolRevision while a service waits for the Node,
	// or a machine that has passed its checks has yet to report what it runs.
	Begun string `json:"begun,omitempty"`
	// Unchecked means that the host joined on it, which takes no probe.
	Unchecked bool `json:"unchecked,omitempty"`
	// Untried means that the host's own settings kept PoolRevision from changing anything.
	Untried bool `json:"untried,omitempty"`
	// Overrides are the settings of PoolRevision that the generation lacks.
	Overrides []string `json:"overrides,omitempty"`
}

// Trial is that of PoolRevision.
func (i *Installed) Trial() rollout.Trial {
	return rollout.Trial{Kind: rollout.TrialRevision, ID: i.PoolRevision}
}

// Reboot counts the reboots for one change. BootID is the boot that the last
// of them is to end, and is cleared once it has.
type Reboot struct {
	BootID   string    `json:"bootID,omitempty"`
	Deadline time.Time `json:"deadline"`
	Count    int       `json:"count"`
	// For is the cause. Another has a count of its own.
	For string `json:"for,omitempty"`
}

// Failed is a change that is not tried again unless someone asks.
type Failed struct {
	Revision string `json:"revision"`
	// Essence is that of Revision. Any revision that has it is barred.
	Essence string    `json:"essence,omitempty"`
	Version string    `json:"version"`
	Cause   string    `json:"cause"`
	At      time.Time `json:"at,omitzero"`
	// PoolRevision is that of Revision, if the change was part of a pool's rollout.
	PoolRevision string `json:"poolRevision,omitempty"`
	// NodeValues is that of the Disruption. Other values are tried without asking.
	NodeValues string `json:"nodeValues,omitempty"`
	// Taints are set in place of Revision if it was they that failed.
	Taints []corev1.Taint `json:"taints,omitempty"`
	// Patch is likewise the ID of a patch. Version then names its patch set.
	Patch string `json:"patch,omitempty"`
	// Service is the one that the machine could not start or stop, if that was the cause.
	Service string `json:"service,omitempty"`
	// HasLog means that Cause already ends with the service's log.
	HasLog bool `json:"hasLog,omitempty"`
}

// Pause is why a host sits out, and until when.
type Pause struct {
	At    time.Time `json:"at,omitzero"`
	Until time.Time `json:"until"`
	// For identifies the change that waits. Any other may go ahead.
	For   string `json:"for,omitempty"`
	Cause string `json:"cause"`
	// Stage is the one that it did not get past.
	Stage Stage `json:"stage,omitempty"`
}

// Release is the operator's record of one WindowsRelease.
type Release struct {
	// UID tells the release from an earlier one of the same name.
	UID types.UID `json:"uid"`
	// Checksums are the published ones and those read from images, by artifact name.
	Checksums map[string]string `json:"checksums"`
	// Images are the digests that the images had then, by reference.
	Images map[string]string `json:"images,omitempty"`
}

// Removals is the record of a namespace's last few deconfigurations.
type Removals struct {
	Hosts []RecentRemoval `json:"hosts,omitempty"`
}

// RecentRemoval is one host that the guard let through.
type RecentRemoval struct {
	UID types.UID `json:"uid"`
	At  time.Time `json:"at"`
}
