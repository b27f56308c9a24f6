package pass

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/session"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/operator/metrics"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/spec"
)

// LoadNode finds the Node of the claimed name, and whether it is this host's.
func LoadNode(p *Pass) outcome.Outcome {
	claim, s := p.Record.Node, p.Session
	if p.Node, p.Rival = nil, nil; claim == nil {
		return outcome.Next
	}
	p.Sessions.Watch(p.Key, claim.Name)
	n, err := readNode(p, claim.Name)
	if err != nil {
		return outcome.OrFail(err)
	}
	if n != nil {
		s.NodeVersion = n.ResourceVersion
		// A Node that has just registered bears no mark yet.
		_, owned := node.Owner(n)
		justRegistered := claim.Started && !owned && node.HasAddress(n, cmp.Or(spec.HostName(p.Spec.Node.IP), claim.IP))
		if n.UID == claim.UID || justRegistered {
			if n.UID != claim.UID {
				claim.Managed = node.Union(claim.Managed, record.Managed{Taints: claim.DroppedTaints})
			}
			p.Node, claim.UID = n, n.UID
		} else {
			p.Rival = n
		}
	}

	isReady := node.Ready(p.Node)
	if isReady {
		claim.Joined, claim.Restarts = true, record.Restarts{}
	}
	if s.NodeReady && !isReady && !p.Record.Disruption.Committed() {
		p.InspectNow()
	}
	s.NodeReady = isReady
	// Someone else's annotation is only a prompt to look.
	if p.Node != nil && !s.RebootRequired && !p.Adopting() && metav1.HasAnnotation(p.Node.ObjectMeta, v1.AnnotationRebootRequired) {
		p.InspectNow()
	}
	return outcome.Next
}

// ConfirmNode comes before a decision that a cache which is behind could make
// wrong. It has the pass start over if the Node has changed.
func ConfirmNode(p *Pass) outcome.Outcome {
	if p.NodeConfirmed || p.Record.Node == nil {
		return outcome.Next
	}
	before := cmp.Or(p.Node, &corev1.Node{}).ResourceVersion
	p.Session.NodeInDoubt = true
	if o := LoadNode(p); o.Stops() || cmp.Or(p.Node, &corev1.Node{}).ResourceVersion == before {
		return o
	}
	return outcome.Restart
}

// confirmsLater is true in the stages of a disruption that call ConfirmNode, while no deadline has passed.
func confirmsLater(p *Pass, d *record.Disruption) bool {
	usual := d.Stage == record.Draining || d.Stage == record.Acting || d.Stage == record.Verifying
	return usual && p.Now.Before(d.Deadline) && !d.Has(record.Maintaining) && !p.Deleting()
}

// readNode goes past the cache when that may be behind.
func readNode(p *Pass, name string) (*corev1.Node, error) {
	n, key := &corev1.Node{}, types.NamespacedName{Name: name}
	err := p.Client.Get(p.Ctx, key, n)
	order, unordered := resourceversion.CompareResourceVersion(n.ResourceVersion, p.Session.NodeVersion)
	// A Node that has never been seen is one whose registration will bring a pass.
	awaited := apierrors.IsNotFound(err) && p.Record.Node.UID == "" && p.Session.NodeVersion == "" && !p.Deleting()
	behind := err != nil && !awaited || unordered == nil && order < 0
	if d := p.Record.Disruption; behind || p.Session.NodeInDoubt || d != nil && !confirmsLater(p, d) {
		n = &corev1.Node{}
		if err = p.Live.Get(p.Ctx, key, n); client.IgnoreNotFound(err) == nil {
			p.NodeConfirmed, p.Session.NodeInDoubt = true, false
		}
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return n, err
}

// PatchNode writes an edit if it changes anything, and only over the Node that was read.
func (p *Pass) PatchNode(edit func(*corev1.Node)) outcome.Outcome {
	before := p.Node
	if before == nil {
		return outcome.Next
	}
	changed := before.DeepCopy()
	if edit(changed); equality.Semantic.DeepEqual(changed, before) {
		return outcome.Next
	}
	written, patch := changed, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
	if equality.Semantic.DeepEqual(changed.Spec, before.Spec) {
		// Labels and annotations merge by key, so a write by the kubelet in between need
		// not cost a retry. This asks only that the Node be the same one, and the pass
		// goes on with the status that it has decided by.
		base := before.DeepCopy()
		base.UID = ""
		written, patch = changed.DeepCopy(), client.MergeFrom(base)
	}
	if err := p.Client.Patch(p.Ctx, written, patch); err != nil {
		p.Session.NodeInDoubt = true
		return outcome.OrFail(err)
	}
	p.Node, p.Session.NodeVersion, p.NodeConfirmed = changed, written.ResourceVersion, p.NodeConfirmed || written == changed

	switch {
	case p.Host.UID == "":
	case changed.Spec.Unschedulable && !before.Spec.Unschedulable:
		p.Event(v1.ReasonCordoned, "cordoned Node "+changed.Name)
	case before.Spec.Unschedulable && !changed.Spec.Unschedulable:
		p.Event(v1.ReasonUncordoned, "uncordoned Node "+changed.Name)
		if !p.CordonedAt.IsZero() {
			metrics.Uncordoned(p.Now.Sub(p.CordonedAt))
		}
	}
	return outcome.Next
}

// Marks are what the record has winhost say on the Node.
func (p *Pass) Marks() node.Marks {
	d := p.Record.Disruption
	marks := node.Marks{
		Owner: p.Key, Adopting: p.Adopting(),
		// A ping comes just before the cordon, whose patch then brings this label too.
		Upgrading:      d != nil && d.To != "" && !p.Deleting() && !p.Session.Call.Is(session.CallPing),
		Draining:       d != nil && d.Drain != nil && d.Stage != record.PreDrain,
		RebootRequired: p.Session.RebootRequired, Unverified: p.Record.Unverified.Taints(),
		PullingImages: len(p.Spec.Machine.Images) > 0 && !p.Record.Images.Over(),
	}
	if d.Cordoned() {
		marks.CordonedUntil = d.Deadline
	}
	if p.Record.Installed != nil {
		marks.Version = p.Record.Installed.Version
	}
	marks.DesiredVersion = cmp.Or(spec.ReleaseName(p.Spec.Version), marks.Version)
	return marks
}

// Own has a pod go when the host does.
func (p *Pass) Own(pod *corev1.Pod) *corev1.Pod {
	pod.OwnerReferences = p.Owner()
	return pod
}

// Owner refers to the host.
func (p *Pass) Owner() []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: v1.GroupVersion.String(), Kind: "WindowsHost", Name: p.Key.Name, UID: p.Host.UID}}
}

// NodeTrouble says, in the kubelet's words if it has any, why the Node is not Ready.
func (p *Pass) NodeTrouble() string {
	condition := node.ReadyCondition(p.Node)
	switch {
	case p.Node == nil:
		return "the kubelet has not registered Node " + p.Record.Node.Name
	case node.Ready(p.Node) || condition.Message == "":
		return "the kubelet has not reported yet"
	}
	return condition.Message
}

// DeleteNode deletes the host's Node, unless that is still another installer's.
func DeleteNode(p *Pass) outcome.Outcome {
	if p.Node == nil || p.Adopting() {
		return outcome.Next
	}
	if err := client.IgnoreNotFound(p.Client.Delete(p.Ctx, p.Node, client.Preconditions{UID: &p.Node.UID})); err != nil {
		return outcome.OrFail(err)
	}
	p.Event(v1.ReasonRemoved, "deleted Node "+p.Node.Name)
	p.Node = nil
	return outcome.Next
}
