package driver

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/gate"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/machine"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/rollout"
)

// Drains. Pods are deleted only by a pool with drain.force, after a probe, and at a removal.
//
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;delete
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups=storage.k8s.io,resources=volumeattachments,verbs=list

const (
	// drainPoll is how often a pod that a disruption budget holds is asked for
	// again, and a volume looked at. Nothing tells when the budget would let it go.
	drainPoll = 2 * time.Second
	// maxGrace bounds how long force waits for a pod that it has deleted.
	maxGrace = time.Hour
	// maxDetach is when Kubernetes itself stops waiting for a volume to unmount.
	maxDetach = 6 * time.Minute
)

// draining cordons the node and evicts its pods, one round in each pass.
func draining(r *run, d *record.Disruption) progress {
	if made, wanted := stillWanted(r, d); !wanted {
		return made
	}
	if needsMachine(r, d) && d.Drain != nil && r.Node != nil && !r.Node.Spec.Unschedulable && !d.Cordoned() {
		if o := machine.ConfirmReachable(r.Pass, d.Since); o.Stops() {
			return waitFor(o)
		}
	}
	if o := cordon(r, d); o.Stops() {
		return waitFor(o)
	}
	if d.Drain != nil && !d.Drain.Done && !d.Drain.Forced && r.Rollout.Drain.Force && r.Past(d.Deadline) {
		// Deleted pods get as long again to end, or their grace periods.
		d.Drain.Forced = true
		setDeadline(r, d, r.TimeToDrain())
		r.Warn(v1.ReasonPodsDeleted, "the drain has timed out and the pool has drain.force, so the pods that are left are deleted")
	}
	left, err := evict(r, d)
	switch {
	case left == "" && err == nil:
		return readyToAct(r, d)
	case r.Past(d.Deadline) && !apiIsAway(err):
		if err != nil {
			left = err.Error()
		}
		return progress{event: disruption.Failed, cause: fmt.Sprintf("the drain did not finish in %s, so the node was uncordoned: %s", r.TimeToDrain(), left)}
	case err != nil:
		return waitFor(outcome.OrFail(err))
	}
	return waitFor(drainStatus(r, left))
}

func drainStatus(r *run, left string) outcome.Outcome {
	o := outcome.AtDraining.Working(v1.ReasonDraining, "draining node %s: %s", r.Record.Node.Name, left)
	if r.refused {
		return o.Because(v1.CauseEvictionRefused)
	}
	return o
}

// detaching keeps a machine up until its volumes have gone with their pods.
func detaching(r *run, d *record.Disruption) progress {
	if made, wanted := stillWanted(r, d); !wanted {
		return made
	}
	if o := cordon(r, d); o.Stops() {
		return waitFor(o)
	}
	if !d.Drained() {
		return progress{event: disruption.Regressed}
	}
	if r.Node == nil {
		return readyToAct(r, d)
	}
	volumes, err := node.Volumes(r.Ctx, r.Clientset, r.Node)
	switch overdue := r.Past(d.Deadline); {
	case err != nil && (!overdue || apiIsAway(err)):
		return waitFor(outcome.OrFail(err))
	case len(volumes) > 0 && !overdue:
		r.DueIn(drainPoll)
		return waitFor(drainStatus(r, "waiting for the detachment of "+rollout.Some(volumes)))
	case len(volumes) > 0:
		r.Warn(v1.ReasonDrainTimedOut, "going on with volumes still attached: "+rollout.Some(volumes))
	}
	return readyToAct(r, d)
}

// stillWanted asks again, in each pass before the machine is touched, what the
// host wants and whether the rules allow it.
func stillWanted(r *run, d *record.Disruption) (made progress, wanted bool) {
	withdrawn := progress{event: disruption.Withdrawn}
	want := disruption.Wanted(r.host)
	if d.Migrated && want != nil && want.To == d.To {
		d.Migrated, d.Kinds, d.Essence, d.NodeValues, d.Taints, d.Urgency = false, want.Kinds, want.Essence, want.NodeValues, want.Taints, want.Urgency
	}
	switch {
	case want != nil && disruption.Identity(want) == disruption.Identity(d):
		d.From, d.To, d.FromVersion, d.Version = want.From, want.To, want.FromVersion, want.Version
		d.Trials, d.Patch, d.Lasting = want.Trials, want.Patch, want.Lasting
	case want != nil || !undecided(r) || !needsMachine(r, d):
		return withdrawn, false
	case r.Past(d.Deadline) && !apiIsAway(r.prepared.Err):
		return withdrawn, false
	default:
		return waitFor(r.prepared), false
	}
	revoked, err := gate.Revoked(r.Pass, d)
	if err != nil {
		return waitFor(outcome.OrFail(err)), false
	}
	return withdrawn, !revoked
}

// undecided reports whether the host is only busy with a short call, so that what it wants is not known.
func undecided(r *run) bool {
	call := r.Session.Call
	return r.prepared.Err != nil || r.prepared.Stops() && !r.prepared.IsProblem() && call != nil && !call.Is(protocol.CallStage)
}

// readyToAct ends a stage once the first call could be made at once, and notes how the node stands.
func readyToAct(r *run, d *record.Disruption) progress {
	if next, _ := disruption.Next(d, disruption.Done); next.Stage != record.Acting {
		return progress{event: disruption.Done}
	}
	if needsMachine(r, d) || r.Session.Call.Disruptive() {
		if o := r.Run(machine.AwaitIdle, machine.ConfirmWMCO); o.IsProblem() {
			return progress{event: disruption.Withdrawn}
		} else if o.Stops() {
			return waitFor(o)
		}
	}
	if o := pass.ConfirmNode(r.Pass); o.Stops() {
		return waitFor(o)
	}
	if err := noteBaseline(r, d); err != nil {
		return waitFor(outcome.OrFail(err))
	}
	return progress{event: disruption.Done}
}

// cordon keeps the node cordoned, whoever lifts that. The patch that cordons it also marks the cordon as winhost's.
func cordon(r *run, d *record.Disruption) outcome.Outcome {
	if d.Drain == nil || r.Node == nil {
		return outcome.Next
	}
	if r.Node.Spec.Unschedulable && !d.Drain.Done {
		// No pod is evicted on the cache's word for the cordon.
		if o := pass.ConfirmNode(r.Pass); o.Stops() {
			return o
		}
	}
	if !r.Node.Spec.Unschedulable {
		// Pods may have come meanwhile.
		d.Drain.Done, d.Drain.NewestPod = false, time.Time{}
		r.Session.StopWatching()
		marks := r.Marks()
		marks.CordonedUntil = d.Deadline
		if o := r.Run((*pass.Pass).Save, func(p *pass.Pass) outcome.Outcome {
			return p.PatchNode(func(n *corev1.Node) { node.Mark(n, marks) })
		}); o.Stops() {
			return o
		}
	}
	if node.OwnCordon(r.Node) && !d.Cordoned() {
		d.Drain.CordonedAt = cmp.Or(r.CordonedAt, r.Now)
	}
	return outcome.Next
}

// evict is one round of a drain. It names the pods that are left, or is empty once the drain is done.
func evict(r *run, d *record.Disruption) (left string, err error) {
	drain := d.Drain
	if drain == nil || drain.Done {
		return "", nil
	}
	if r.Node == nil {
		drain.Done = true
		return "", nil
	}
	watched := fmt.Sprint("drain ", drain.Forced, node.ReadyCondition(r.Node).Status)
	if why := watching(r, watched); why != "" && !r.Past(d.Deadline) {
		return why, nil
	}
	if r.evicted != "" {
		return r.evicted, nil
	}
	pods, err := listPods(r)
	if err != nil {
		return "", err
	}
	pods = node.Evictable(pods)
	if drain.NewestPod.IsZero() && len(pods) > 0 {
		drain.NewestPod = slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }).CreationTimestamp.Time
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return pod.CreationTimestamp.After(drain.NewestPod) || pod.Namespace == r.Key.Namespace && pod.Name == d.Probe
	})
	remaining := node.Evict(r.Ctx, r.Clientset, r.Node, pods, drain.Forced, r.Now)

	if limit := d.Since.Add(2*r.TimeToDrain() + maxGrace); drain.Forced && d.Stage == record.Draining && len(remaining.Blocked) == 0 && !remaining.None() {
		if d.Deadline = slices.MinFunc([]time.Time{remaining.GraceEnds.Add(drainPoll), limit}, time.Time.Compare); r.Past(d.Deadline) {
			remaining = node.Remaining{}
		}
	}
	// A node that is down serves nobody, and its repair waits for no pod.
	if remaining.None() || d.Urgency == rollout.Recovery {
		drain.Done = true
		return "", nil
	}
	if r.refused = len(remaining.Blocked) > 0; r.refused {
		r.DueIn(drainPoll)
	} else {
		watchPods(r, watched, remaining.String(), remaining.GraceEnds, remaining.Ended)
	}
	r.evicted = remaining.String()
	return r.evicted, nil
}
