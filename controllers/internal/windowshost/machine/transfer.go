package machine

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/session"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/waitqueue"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/host/transfer"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/spec"
)

// The order in which hosts are sent files. A host that stages for a slot ranks
// by the number of rounds of slots ahead of it, from rankNext on.
const (
	// rankDisrupted is a node that is cordoned or down meanwhile.
	rankDisrupted transfer.Rank = iota
	rankNext
	rankJoin
	// rankAgent is for a machine that turns out to lack only the agent.
	rankAgent
	// rankHeld is added while the pool is paused or outside its window.
	rankHeld transfer.Rank = 1 << 20
)

// rank is the place of a call's uploads among those of other hosts.
func rank(p *pass.Pass, call *session.Call) transfer.Rank {
	joined := p.Record.Node != nil && p.Record.Node.Joined
	switch {
	case p.Record.Disruption != nil || joined && !node.Ready(p.Node):
		return rankDisrupted
	case !call.Stages:
		return rankAgent
	case !joined:
		return rankJoin
	}
	rank := rankNext
	if canaries := p.Rules.CanaryNames; !slices.Contains(canaries, p.Key.Name) {
		rank += transfer.Rank(p.Session.Round + min(len(canaries), 1))
	}
	if open, _ := p.Rules.NextWindow(p.Now); !open || p.Rules.Paused {
		rank += rankHeld
	}
	return rank
}

// expectsFiles reports whether an inspection is the first step towards an upload.
// It then waits for its turn before it connects. A node that is down is looked at
// at once, and a machine that has failed must not take turns from those that work.
func expectsFiles(p *pass.Pass) bool {
	// Status remembers a failure over a restart, and the queue must not hide it.
	failed := p.Session.LastFailure != nil || p.Conditions().Find(v1.ConditionReachable).Status == metav1.ConditionFalse
	switch {
	case p.Report() != nil || failed || p.Record.Disruption != nil || p.Record.Unverified != nil || p.Deleting():
		return false
	case p.Record.Node == nil:
		return true
	case !node.Ready(p.Node):
		return false
	}
	// Status is only a report, and here it decides no more than the order.
	has := plan.Decode[plan.Holdings](p.Status.Outline.Installed)
	lacks := func(folder string) bool { return !slices.Contains(has.Artifacts, folder) }
	return has != nil && p.Desired != nil && slices.ContainsFunc(p.Desired.Artifacts, lacks) ||
		p.PatchPending() && p.PatchSet != nil && len(p.PatchSet.Spec.Builds) > 0
}

// queueUploads gives a call its place. One that is sure to need a turn asks for it at once.
func queueUploads(p *pass.Pass, call *session.Call, c *caller) {
	s := p.Session
	if call.Is(protocol.CallStage) {
		call.Stages, c.needsTurn = true, len(p.Work.Artifacts)+len(p.Work.Packages) > 0
	} else if call.Is(protocol.CallInspect) && expectsFiles(p) {
		call.Stages, c.needsTurn, c.backlog = true, true, p.Jobs.Backlog
	}
	if queue, _ := p.Queues.Place(p.Key); call.Stages && queue.Reason != v1.ReasonStaging {
		ahead := p.Queues.Count(func(k waitqueue.Key) bool { return k.Namespace == p.Key.Namespace && k.Pool == spec.PoolName(p.Host) })
		s.Round = ahead / p.Budget()
	}
	if call.Stages {
		p.Enqueue(v1.ReasonStaging)
	}
	if s.Ticket == nil {
		s.Ticket = p.Transfers.Ticket(rank(p, call))
	} else {
		s.Ticket.SetRank(rank(p, call))
	}
	c.ticket = s.Ticket
	if !c.needsTurn {
		c.ticket.Rest()
		return
	}
	c.ticket.Keep(transfer.IdleLimit)
	if c.isFarBack(c.ticket.Ask()) {
		s.HangUp()
	}
}

// isFarBack is false for the hosts that get the next turns, which stay connected.
func (c *caller) isFarBack(place int) bool { return place > c.env.Transfers.Turns() }

// awaitTransfer stops for a call that waits for its turn. A host far back looks up its
// place less often, or a queue would cost writes by the square of its length.
func awaitTransfer(p *pass.Pass, call *session.Call) outcome.Outcome {
	const minInterval = 3 * time.Second
	place := p.Session.Ticket.Place()
	if place == 0 || call.While.Verdict == outcome.Unknown && p.Conditions().Find(v1.ConditionReady).Status == metav1.ConditionTrue {
		return outcome.Next
	}
	if p.Past(call.PlaceUntil) {
		call.Place, call.PlaceUntil = place, p.Now.Add(max(time.Duration(place)*time.Second, minInterval))
		p.DueAt(call.PlaceUntil)
	}
	limits := fmt.Sprint("--max-transfers is ", p.Transfers.Turns())
	if rate := p.Transfers.BytesPerSecond(); rate > 0 {
		limits += ", --max-bandwidth is " + resource.NewQuantity(rate, resource.DecimalSI).String()
	}
	at := outcome.Step{Phase: call.While.Phase, Condition: call.While.Condition}
	return at.Working(v1.ReasonWaitingForTransfer, "number %d in the queue to be sent its files (%s)", call.Place, limits).About(v1.Details{Place: int32(call.Place)})
}
