package driver

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/machine"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/rollout"
)

// Whether a DaemonSet still belongs on a node.
//
// +kubebuilder:rbac:groups=apps,resources=daemonsets,verbs=list

// verifying waits for the one bar that every disruption, and every undo, has to pass. It needs no SSH.
func verifying(r *run, d *record.Disruption) progress {
	overdue := r.Past(d.Deadline)
	switch {
	case r.Session.Call.Disruptive():
		return waitFor(machine.AwaitCall(r.Pass))
	case d.Reversing() && !d.Before.Ready:
		return progress{event: disruption.Done}
	case r.host.Work != nil && r.host.Work.Activate && !overdue:
		return progress{event: disruption.Regressed}
	}
	result := check(r, d, overdue)
	if result.trouble == "" || result.stayedDown {
		if o := pass.ConfirmNode(r.Pass); o.Stops() {
			return waitFor(o)
		}
	}
	switch {
	case result.err != nil:
		return waitFor(outcome.OrFail(result.err))
	case result.trouble == "" && r.Record.Owed != nil && !d.Reversing():
		return progress{event: disruption.HooksDue}
	case result.trouble == "":
		return progress{event: disruption.Done}
	case result.stayedDown:
		return progress{event: disruption.StayedDown, cause: result.trouble}
	case overdue:
		return progress{event: disruption.Failed, cause: fmt.Sprintf("the node was not Ready within %s: %s", r.TimeToReady(), result.trouble)}
	case !d.Reversing() && disruption.IsWithdrawn(r.host, d):
		return progress{event: disruption.Withdrawn}
	}
	return waitFor(outcome.AtVerifying.Working(v1.ReasonVerifying, "waiting for the node to be Ready%s: %s", runningOn(r, d), result.trouble))
}

func runningOn(r *run, d *record.Disruption) string {
	switch {
	case d.Reversing() && r.Adopting():
		return " on " + r.Record.Adoption.From + "'s services"
	case d.Reversing() && r.Record.Installed != nil:
		return " on release " + r.Record.Installed.Version
	case d.Version != "":
		return " on release " + d.Version
	}
	return ""
}

// checkResult has no trouble and no err if the checks have passed.
type checkResult struct {
	trouble string
	// stayedDown means that the node is no better than before the change, and no worse.
	stayedDown bool
	// err is set only while the API server is away.
	err error
}

// check asks for a report from the new kubelet process, a Ready Node, the
// DaemonSet pods that were Ready before, and the probe. With fresh it takes no
// watch's word for the pods.
func check(r *run, d *record.Disruption, fresh bool) checkResult {
	stop := node.Stop{At: d.KubeletDownAt, Heartbeat: d.LastHeartbeat}
	if !d.Reversing() {
		stop.Version = d.Before.KubeletVersion
	}
	if !node.ReportedSince(r.Node, stop) || d.Rebooted && fromEarlierBoot(r.Node, d) {
		return checkResult{trouble: r.NodeTrouble()}
	}
	for _, kind := range disruption.Kinds(d) {
		if kind.Check != nil && !d.Reversing() && r.Adopting() {
			if trouble := kind.Check(r.host, d); trouble != "" {
				return checkResult{trouble: trouble}
			}
		}
	}
	if !node.Ready(r.Node) {
		// A node that lacked only a network plugin has got worse if it now lacks something else.
		noWorse := !d.Before.Ready && (!d.Before.LacksNetwork || node.LacksNetwork(r.Node))
		return checkResult{trouble: r.NodeTrouble(), stayedDown: noWorse}
	}
	trouble, err := checkPods(r, d, fresh)
	if err != nil && !apiIsAway(err) {
		r.DueIn(drainPoll)
		return checkResult{trouble: err.Error()}
	}
	return checkResult{trouble: trouble, err: err}
}

// fromEarlierBoot knows the first boot of a disruption, and the last that it has ended.
func fromEarlierBoot(n *corev1.Node, d *record.Disruption) bool {
	boot := n.Status.NodeInfo.BootID
	return boot == d.Before.BootID || boot == d.RebootFrom && boot != ""
}

func checkPods(r *run, d *record.Disruption, fresh bool) (trouble string, err error) {
	probe := probeFor(r, d)
	if probe == nil && len(d.Before.DaemonPods) == 0 {
		return "", nil
	}
	watched := fmt.Sprint("verify ", d.Stage, probeDigest(probe), r.Node.UID, r.Node.Status.NodeInfo, r.Node.Labels, len(r.Node.Spec.Taints))
	if why := watching(r, watched); why != "" && !fresh {
		return why, nil
	}
	pods, err := listPods(r)
	if err != nil {
		return "", err
	}
	missing, err := node.MissingDaemons(r.Ctx, r.Clientset, r.Node, pods, d)
	switch {
	case err != nil:
		return "", err
	case len(missing) > 0:
		trouble = "the pod of DaemonSet " + rollout.Some(missing) + " is not Ready again"
		if d.Has(record.Tainting) && !d.Reversing() {
			trouble += ", or does not tolerate the new taint"
		}
	case probe != nil:
		if trouble, err = runProbe(r, d, probe); err != nil {
			return "", err
		}
	}
	if seen := versions(r.pods); trouble != "" {
		watchPods(r, watched, trouble, time.Time{}, func(pods []corev1.Pod) bool { return !maps.Equal(versions(pods), seen) })
	}
	return trouble, nil
}

func versions(pods []corev1.Pod) map[types.UID]string {
	byUID := make(map[types.UID]string, len(pods))
	for i := range pods {
		byUID[pods[i].UID] = pods[i].ResourceVersion
	}
	return byUID
}

// noteBaseline notes what the node has to get back to.
func noteBaseline(r *run, d *record.Disruption) error {
	d.Before = record.Baseline{At: r.Now, Ready: node.Ready(r.Node), LacksNetwork: node.LacksNetwork(r.Node)}
	if r.Node != nil {
		d.Before.KubeletVersion, d.Before.BootID = r.Node.Status.NodeInfo.KubeletVersion, r.Node.Status.NodeInfo.BootID
	}
	if d.Before.Ready && !d.Has(record.Removing) {
		pods, err := listPods(r)
		if err != nil {
			return err
		}
		d.Before.DaemonPods = node.DaemonPods(pods)
	}
	// Another change must not lower the bar that an earlier one has failed.
	u := r.Record.Unverified
	if d.Before.OwesPod = u != nil && disruption.NeedsPod(&u.Change); u.Is(record.CauseFailed) {
		for _, pod := range u.Change.Before.DaemonPods {
			if !slices.Contains(d.Before.DaemonPods, pod) {
				d.Before.DaemonPods = append(d.Before.DaemonPods, pod)
			}
		}
	}
	return nil
}
