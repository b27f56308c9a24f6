package node

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/spec"
)

// excludedByWinhost tells winhost's label from someone else's. Load balancers go
// by its presence, or by its not being "false".
const excludedByWinhost = "winhost"

// Marks are what winhost itself says on a Node.
type Marks struct {
	Owner                   types.NamespacedName
	Version, DesiredVersion string
	Upgrading               bool
	RebootRequired          bool
	// CordonedUntil is zero unless winhost is to have the Node cordoned.
	CordonedUntil time.Time
	// Draining keeps a Node out of load balancers under someone else's cordon too.
	Draining   bool
	Unverified bool
	// PullingImages keeps the taint that a new Node has registered with.
	PullingImages bool
	// Adopting leaves out all but those four. The Node is still another
	// installer's, and WMCO's daemon acts on the version annotations.
	Adopting bool
}

// OwnCordon reports whether a Node is cordoned, and that by winhost. n may be nil.
func OwnCordon(n *corev1.Node) bool {
	return n != nil && n.Spec.Unschedulable && metav1.HasAnnotation(n.ObjectMeta, v1.AnnotationCordonedUntil)
}

// CordonedUntil is the deadline on a Node, or zero.
func CordonedUntil(n *corev1.Node) time.Time {
	until, _ := time.Parse(time.RFC3339, n.Annotations[v1.AnnotationCordonedUntil])
	return until
}

// Mark writes marks on n. A cordon comes and goes along with its annotation, so
// that winhost can always tell its own from someone else's.
func Mark(n *corev1.Node, marks Marks) {
	annotate := func(key, value string, wanted bool) {
		if delete(n.Annotations, key); wanted {
			metav1.SetMetaDataAnnotation(&n.ObjectMeta, key, value)
		}
	}
	n.Spec.Unschedulable = n.Spec.Unschedulable && !OwnCordon(n) || !marks.CordonedUntil.IsZero()
	switch value, has := n.Labels[corev1.LabelNodeExcludeBalancers]; {
	case n.Spec.Unschedulable && (marks.Draining || !marks.CordonedUntil.IsZero()):
		if !has {
			metav1.SetMetaDataLabel(&n.ObjectMeta, corev1.LabelNodeExcludeBalancers, excludedByWinhost)
		}
	case value == excludedByWinhost:
		delete(n.Labels, corev1.LabelNodeExcludeBalancers)
	}
	if marks.Unverified {
		AddTaints(n, unverifiedTaint)
	} else {
		RemoveTaints(n, unverifiedTaint)
	}
	if !marks.PullingImages {
		RemoveTaints(n, pullingTaint)
	}
	annotate(v1.AnnotationCordonedUntil, marks.CordonedUntil.UTC().Format(time.RFC3339), !marks.CordonedUntil.IsZero())
	if marks.Adopting {
		return
	}
	metav1.SetMetaDataLabel(&n.ObjectMeta, v1.LabelHost, marks.Owner.Name)
	metav1.SetMetaDataLabel(&n.ObjectMeta, v1.LabelOwnerName, marks.Owner.Name)
	metav1.SetMetaDataLabel(&n.ObjectMeta, v1.LabelOwnerNamespace, marks.Owner.Namespace)
	// The kubelet's own report is true through a rollback too, and needs no record.
	if version := VersionLabel(n.Status.NodeInfo.KubeletVersion); version != "" {
		n.Labels[v1.LabelKubernetesVersion] = version
	}
	if delete(n.Labels, v1.LabelUpgrading); marks.Upgrading {
		n.Labels[v1.LabelUpgrading] = "true"
	}
	annotate(v1.AnnotationVersion, marks.Version, marks.Version != "")
	annotate(v1.AnnotationDesiredVersion, marks.DesiredVersion, marks.DesiredVersion != "")
	annotate(v1.AnnotationRebootRequired, "true", marks.RebootRequired)
}

// VersionLabel is a kubelet's version as v1.LabelKubernetesVersion has it, or
// empty if no label could. A label cannot hold the "+" of a vendor's build.
func VersionLabel(kubeletVersion string) string {
	version, _, _ := strings.Cut(spec.ReleaseName(kubeletVersion), "+")
	if version == "" || len(validation.IsValidLabelValue("v"+version)) > 0 {
		return ""
	}
	return "v" + version
}

// Follow makes n's labels, annotations and taints follow spec. It removes
// only what managed names, and returns what it manages from now on.
//
// withheld are taints of the spec that are added only after a drain. Until
// they are in place for good, the taints that they may replace stay.
func Follow(n *corev1.Node, nodeSpec *v1.NodeSpec, managed record.Managed, withheld ...corev1.Taint) record.Managed {
	n.Labels = follow(n.Labels, nodeSpec.Labels, managed.Labels)
	n.Annotations = follow(n.Annotations, nodeSpec.Annotations, managed.Annotations)

	taints := Without(spec.Taints(nodeSpec), withheld)
	AddTaints(n, taints...)
	unwanted := Without(managed.Taints, taints)
	if len(withheld) > 0 {
		taints = append(taints, unwanted...)
	} else {
		RemoveTaints(n, unwanted...)
	}
	if n.Spec.ProviderID == "" {
		n.Spec.ProviderID = strings.TrimSpace(nodeSpec.ProviderID)
	}
	return record.Managed{
		Labels:      slices.Sorted(maps.Keys(nodeSpec.Labels)),
		Annotations: slices.Sorted(maps.Keys(nodeSpec.Annotations)),
		Taints:      taints,
	}
}

// Union is what either of a and b manages. It is recorded before a Node is
// changed, so that a crash in between strands no key.
func Union(a, b record.Managed) record.Managed {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	both := record.Managed{Labels: union(a.Labels, b.Labels), Annotations: union(a.Annotations, b.Annotations), Taints: slices.Clone(a.Taints)}
	for _, taint := range b.Taints {
		if indexOfTaint(both.Taints, taint) < 0 {
			both.Taints = append(both.Taints, taint)
		}
	}
	return both
}

func follow(have, want map[string]string, managed []string) map[string]string {
	for _, key := range managed {
		delete(have, key)
	}
	if have == nil {
		return maps.Clone(want)
	}
	maps.Copy(have, want)
	return have
}
