package windowshost

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/references"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
)

// syncNode has the Node follow the record and the spec, which is also how a
// cordon ends. It needs nothing of the machine, so it works whichever step the
// pass stopped at. The deadline of a step that is brief is not worth a patch.
func syncNode(p *pass.Pass, brief bool) outcome.Outcome {
	if p.Node == nil {
		return outcome.Next
	}
	claim, nodeSpec := p.Record.Node, &p.Spec.Node
	follows := !p.Adopting() && !p.Host.Spec.Suspend && !references.SpecProblem(p).Stops()
	withheld := node.EvictingTaints(p.Node, nodeSpec, claim)
	if d := p.Record.Disruption; d != nil {
		withheld = append(withheld, d.Taints...)
	}
	managed := claim.Managed
	if follows {
		managed = node.Follow(&corev1.Node{}, nodeSpec, managed, withheld...)
		claim.Managed = node.Union(claim.Managed, managed)
	}
	if o := p.Save(); o.Stops() {
		return o
	}
	before, marks := p.Node, p.Marks()
	if shown := node.CordonedUntil(before); brief && !marks.CordonedUntil.IsZero() && shown.After(p.Now.Add(briefStep)) {
		marks.CordonedUntil = shown
		lookAgainIfItLasts(p)
	}
	if o := p.PatchNode(func(n *corev1.Node) {
		if follows {
			node.Follow(n, nodeSpec, claim.Managed, withheld...)
		}
		node.Mark(n, marks)
	}); o.Stops() {
		return o
	}
	noteRestored(p, before)
	dropped := node.Without(node.Union(claim.Managed, record.Managed{Taints: claim.DroppedTaints}).Taints, managed.Taints)
	if claim.Managed, claim.DroppedTaints = managed, dropped; p.UpToDate() {
		claim.DroppedTaints = nil
	}
	return outcome.Next
}

// noteRestored tells of a report that was put back to what winhost had written.
func noteRestored(p *pass.Pass, before *corev1.Node) {
	s, status := p.Session, &p.Host.Status
	if was := (outcome.Conditions{List: &status.Conditions}).Find(v1.ConditionNodeReady); s.Written == nil && was.Reason != string(v1.ReasonNodeNotRegistered) {
		// What an earlier operator wrote. A Node that has just registered has had nothing written.
		s.Written, s.WrittenOn = map[string]string{v1.AnnotationVersion: status.Version}, before.UID
	}
	written := map[string]string{}
	for _, key := range []string{v1.AnnotationVersion, v1.AnnotationDesiredVersion} {
		written[key] = p.Node.Annotations[key]
		if before.Annotations[key] != written[key] && written[key] == s.Written[key] && before.UID == s.WrittenOn {
			p.Warn(v1.ReasonRestored, fmt.Sprintf("restored the Node's annotation %s from %q to %q; it is only a report, "+
				"and spec.version is what changes a host", key, before.Annotations[key], written[key]))
		}
	}
	s.Written, s.WrittenOn = written, p.Node.UID
}
