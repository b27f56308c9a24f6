package windowshost

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/driver"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/gate"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/machine"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/references"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
)

// serve is where a host ends up when there is nothing to change on it.
func serve(p *pass.Pass) outcome.Outcome {
	if p.NoRelease.Stops() {
		return p.NoRelease
	}
	p.Session.LastFailure, p.Record.Pause = nil, nil
	if o := p.Run(machine.InitializeNode, awaitNodeValues); o.Stops() {
		return o
	}
	remarks := append([]string{"the services of release " + p.Goal.Version + " are running"}, p.Input(p.Record.Node).Remarks()...)
	if p.ClusterStale.Stops() {
		remarks = append(remarks, "no new revision starts until the cluster's facts can be read again: "+p.ClusterStale.Message)
	}
	p.Conditions().Set(v1.ConditionConfigured, true, v1.ReasonSucceeded, strings.Join(remarks, "; "))
	if failed := p.Record.Failed; failed != nil {
		gate.SpendExpedite(p)
		return outcome.AtVerifying.Stalled(v1.ReasonRolledBack, "%s: %s. To go on, change the spec, or set the annotation %s",
			describeFailure(failed, p.Goal), outcome.Cause(failed.Cause), v1.AnnotationRetryAt).About(v1.Details{Service: failed.Service})
	}
	if o := machine.PatchFailure(p); o.Stops() {
		gate.SpendExpedite(p)
		return o
	}
	if !p.UpToDate() {
		p.DueIn(pass.Recheck)
		return outcome.AtWaiting.Working(v1.ReasonChangesPending, "release %s is next", p.Desired.Version)
	}
	noteNothingPending(p)
	if o := p.Run(awaitNode, gate.NoteGood, gate.NoteGoodPatch, driver.Vouch); o.Stops() {
		return o
	}
	if id := strings.TrimSpace(p.Spec.Node.ProviderID); id != "" && cmp.Or(p.Node.Spec.ProviderID, id) != id {
		return outcome.AtVerifying.Stalled(v1.ReasonInvalidSpec, "Node %s has the provider ID %s, which Kubernetes does not let change; "+
			"correct spec.node.providerID, or delete the Node so that it registers again", p.Node.Name, p.Node.Spec.ProviderID)
	}
	o := outcome.AtServing.With(outcome.Ready, v1.ReasonSucceeded, "node %s is Ready on release %s", p.Node.Name, p.Goal.Version)
	if patched := p.Record.Patched; patched.Is(p.PatchSet) && patched.ID == "" {
		o.Reason = v1.ReasonBuildNotInPatchSet
		o.Message += fmt.Sprintf(", and is not patched, since patch set %s has nothing for build %d; add that build to it", patched.Set, patched.Build)
	}
	if node.AwaitsCloud(p.Node) {
		o.Message += ", and takes no pods until the cloud's controller lifts the taint " + node.CloudTaint +
			"; if that lasts, the cloud does not know the machine by this name, so set spec.node.providerID"
	}
	return o
}

func describeFailure(failed *record.Failed, running *protocol.Generation) string {
	switch {
	case failed.NodeValues != "":
		return "the Node's new values failed here, and the services are back on their old ones"
	case len(failed.Taints) > 0:
		return "the new NoExecute taint failed here, and has been taken off again"
	case running.Is(failed.Revision):
		return "the change to release " + failed.Version + " failed here, and could not be rolled back"
	case failed.Version == running.Version:
		return "the new settings failed here, and the host is back on its old ones"
	}
	return "release " + failed.Version + " failed here, and the host is back on " + running.Version
}

// noteNothingPending keeps a request that found nothing to do from applying to a later change.
func noteNothingPending(p *pass.Pass) {
	gate.SpendExpedite(p)
	if p.Defaults == plan.LatestDefaults {
		spendRefresh(p)
	}
	// Nobody must wait for this host to be the canary of a reboot that it will not make.
	trial := disruption.TokenTrial(p.Spec.RebootToken)
	if p.Spec.RebootToken != "" && p.Pool != nil && p.Record.Unverified == nil &&
		!slices.ContainsFunc(p.Record.Passed, func(proof rollout.Proof) bool { return trial.Is(proof.Trial) }) {
		p.Record.AddProof(rollout.Proof{Trial: trial, At: p.Now, Untried: true})
		p.WakeWaiting = true
	}
}

// awaitNodeValues calls for a person if they do not come in time. The services
// start whenever they do.
func awaitNodeValues(p *pass.Pass) outcome.Outcome {
	if len(p.Waits) == 0 || p.Node == nil || p.Record.Failed != nil || !p.UpToDate() {
		return outcome.Next
	}
	at := outcome.Step{Phase: v1.PhaseVerifying, Condition: v1.ConditionConfigured}
	o := at.Working(v1.ReasonWaitingForNodeValue, "on Node %s, %s", p.Node.Name, plan.DescribeWaits(p.Waits)).About(plan.WaitDetails(p.Waits))
	if p.Past(p.Record.Installed.At.Add(p.TimeToReady())) {
		o.Verdict = outcome.Stalled
	}
	return o
}

// awaitNode calls for a person if a new node has not become Ready in time.
func awaitNode(p *pass.Pass) outcome.Outcome {
	if node.Ready(p.Node) {
		return outcome.Next
	}
	reason, advice := v1.ReasonNodeNotReady, "check the machine"
	switch {
	case p.Node == nil:
		reason, advice = v1.ReasonNodeNotRegistered, "see "+protocol.Join(protocol.LogDir, "kubelet", "kubelet.log")+" on the machine"
	case node.LacksNetwork(p.Node):
		advice = "install a network plugin that runs on Windows"
	case !p.Record.Node.Joined:
		advice = "check the machine, or set another version if release " + p.Record.Installed.Version + " is at fault"
	}
	o := outcome.AtVerifying.Troubled(reason, "node %s is not Ready: %s; %s", p.Record.Node.Name, p.NodeTrouble(), advice)
	if node.LacksNetwork(p.Node) {
		o = o.Because(v1.CauseNoNetworkPlugin)
	}
	if !p.Record.Node.Joined {
		if o.Verdict = outcome.Working; p.Past(p.Record.Installed.At.Add(p.TimeToReady())) {
			o.Verdict = outcome.Stalled
		}
	}
	return o
}

// observeIfPaused ends the pass before anything but status is written.
func observeIfPaused(p *pass.Pass) outcome.Outcome {
	if !p.Paused {
		return outcome.Next
	}
	p.Plan = pass.Plan{Planned: p.Spec, PlannedPool: p.Pool}
	if o := references.Resolve(p); o.Stops() {
		return o
	}
	return observe(p, v1.ReasonPaused, "the operator runs with --paused").Because(v1.CauseOperatorPaused)
}

// observe reports from the record and the Node alone.
func observe(p *pass.Pass, reason v1.Reason, why string) outcome.Outcome {
	rec := p.Record
	if rec.Installed == nil || !node.Ready(p.Node) || p.Deleting() || rec.Disruption != nil || rec.Unverified != nil {
		return outcome.AtWaiting.Troubled(reason, "winhost leaves the host as it is while %s", why)
	}
	followed := p.Node.DeepCopy()
	node.Follow(followed, &p.Spec.Node, rec.Node.Managed)
	if !p.UpToDate() || p.PatchPending() || !equality.Semantic.DeepEqual(followed, p.Node) {
		o := outcome.AtServing.With(outcome.Ready, reason, "node %s is Ready on release %s, and any change waits while %s", p.Node.Name, rec.Installed.Version, why)
		if failed := lastFailure(p); failed != nil {
			o.Message += ". The last one that was tried here failed: " + outcome.Cause(failed.Cause)
		}
		return o
	}
	return outcome.AtServing.With(outcome.Ready, v1.ReasonSucceeded, "node %s is Ready on release %s, and is left alone while %s", p.Node.Name, rec.Installed.Version, why)
}

// lastFailure leaves out that of a patch set which the spec no longer names.
func lastFailure(p *pass.Pass) *record.Failed {
	if patch := p.Record.FailedPatch; patch != nil && patch.Version == spec.ObjectName(p.Spec.PatchSet) {
		return cmp.Or(p.Record.Failed, patch)
	}
	return p.Record.Failed
}
