package machine

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/references"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/validate"
)

// minNodeRecheck is the least time between inspections of a host whose Node is not Ready.
const minNodeRecheck = 20 * time.Second

// AwaitReferences keeps off a machine while there is nothing to bring it to.
func AwaitReferences(p *pass.Pass) outcome.Outcome {
	if !p.NoRelease.Stops() || p.UnderWay() {
		return outcome.Next
	}
	if p.Record.Installed != nil && (!node.Ready(p.Node) || settingsDue(p)) && !references.Access(p).Stops() {
		return outcome.Next
	}
	p.Session.Abandon()
	return p.NoRelease
}

// Inspect lets a pass go on only with a report of the host as it now is.
func Inspect(p *pass.Pass) outcome.Outcome {
	if o := references.Access(p); o.Stops() {
		return o
	}
	noticeReboot(p)
	s, d := p.Session, p.Record.Disruption
	// A report answers one set of questions. A change under way needs none of the answers.
	if asked := fmt.Sprint(scope(p), p.Cluster.APIServer, p.Planned.Version, p.Planned.PatchSet); s.Scope != asked && !d.Committed() && !s.Call.Disruptive() {
		s.Abandon()
		s.Scope, s.Seen, s.LastFailure = asked, plan.Observed{}, nil
	}
	if background := s.Call.Is(protocol.CallInspect) && p.Report() != nil; s.Call != nil && !background {
		return AwaitCall(p)
	}
	if p.Report() == nil {
		if awaitsFirstInspection(p) {
			return inspecting(p)
		}
		return startInspection(p)
	}
	// A change under way goes by the reports of its own calls, unless one has failed or it waits for a reboot.
	quiet := d.Committed() && p.Record.Reboot == nil && s.LastFailure == nil
	if s.Call == nil && !quiet && (p.Past(s.InspectAt) || rotationDue(p)) {
		// The last report stands until this one is in.
		startInspection(p)
	}
	p.Conditions().Set(v1.ConditionReachable, true, v1.ReasonSucceeded, "logged in to "+validate.Endpoint(&p.Spec.Connection))
	return outcome.Next
}

func startInspection(p *pass.Pass) outcome.Outcome {
	request := &protocol.Inspect{Tidy: true, CheckScripts: p.Session.CheckScripts && !p.UnderWay(), Azure: awaitsAzure(p)}
	p.Session.CheckScripts = false
	if !p.Ignores(v1.CheckAPIServer) && !p.Deleting() {
		request.APIServer, request.CA = p.Cluster.APIServer, p.Cluster.CA
	}
	return start(p, protocol.CallInspect, inspecting(p), inspection(p, protocol.Request{Call: protocol.CallInspect, Inspect: request}))
}

func inspecting(p *pass.Pass) outcome.Outcome {
	while := outcome.Step{Phase: v1.PhasePreparing}.Working(v1.ReasonInspecting, "inspecting %s", validate.Endpoint(&p.Spec.Connection))
	if p.StatusStillHolds() {
		while.Verdict = outcome.Unknown
	}
	return while
}

// awaitsFirstInspection reports whether a host that was serving when the
// operator started has yet to get its turn. Any sign of a change ends the wait.
func awaitsFirstInspection(p *pass.Pass) bool {
	s := p.Session
	serving := p.Conditions().Find(v1.ConditionReady).Status == metav1.ConditionTrue && p.StatusStillHolds()
	expedited := disruption.IsNew(p.Host, v1.AnnotationExpediteAt, p.Record.ExpediteToken)
	if !serving || expedited || p.Deleting() || !s.HeardAt.IsZero() || s.AskedAt.After(s.Began) {
		s.FirstInspection = p.Now
	} else if s.FirstInspection.IsZero() {
		s.FirstInspection = p.Sessions.BookFirstInspection(p.Now, p.InspectInterval)
	}
	return !p.Past(s.FirstInspection)
}

// noticeReboot looks at once at a host that has lost its overlay's endpoint, as
// each does when it boots. Its Node is Ready all the same.
func noticeReboot(p *pass.Pass) {
	if s := p.Session; p.Node != nil && s.NodeBoot != p.Node.Status.NodeInfo.BootID {
		s.NodeBoot = p.Node.Status.NodeInfo.BootID
		if report := p.Report(); report != nil && report.Facts.BootID != s.NodeBoot && report.State.Current.OverlayService() != nil {
			p.InspectNow()
		}
	}
}

// inspectIn brings the next inspection forward to that long after the last report.
func inspectIn(p *pass.Pass, d time.Duration) {
	if at := p.Session.SeenAt.Add(d); at.Before(p.Session.InspectAt) {
		p.Session.InspectAt = at
	}
	p.DueIn(max(p.Session.InspectAt.Sub(p.Now), time.Second))
}

// Pace decides, from how a pass ends, when to inspect the host again and whether to stay connected.
func Pace(p *pass.Pass, o outcome.Outcome) {
	s := p.Session
	downWithoutSlot := p.Record.Installed != nil && p.Record.Disruption == nil && !node.Ready(p.Node)
	waitsForNode := o.Reason == v1.ReasonNodeNotReady || o.Reason == v1.ReasonNodeNotRegistered || o.Reason == v1.ReasonWaitingForNodeValue ||
		downWithoutSlot && (o.Phase == v1.PhaseWaiting || o.Phase == v1.PhaseVerifying)
	switch {
	case o.Verdict == outcome.Unknown || o.Reason == v1.ReasonInspecting || o.Reason == v1.ReasonWaitingForTransfer:
	case !o.IsProblem() && !waitsForNode:
		s.UnwellSince = time.Time{}
	case s.UnwellSince.IsZero():
		s.UnwellSince = p.Now
	}
	pause := outcome.Backoff(p.Now.Sub(s.UnwellSince), maxRecheck)
	switch {
	case waitsForNode:
		// Asked for only when it is due, since most Nodes turn Ready before that.
		if pause = max(pause, minNodeRecheck); p.Past(s.SeenAt.Add(pause)) && p.Report() != nil && !p.Spec.Suspend {
			inspectIn(p, pause)
		}
	case o.Condition == v1.ConditionPreflightPassed:
		inspectIn(p, pause)
	}
	if waitsForNode || !callsSoon(p, o) {
		s.HangUp()
	}
}

// callsSoon is true in the middle of a change, and for a host that is next for a slot.
func callsSoon(p *pass.Pass, o outcome.Outcome) bool {
	switch {
	case o.Verdict != outcome.Working:
		return o.Verdict == outcome.Failed
	case p.Record.Disruption != nil:
		return true
	case o.Reason == v1.ReasonWaitingForSlot:
		_, ahead := p.Queues.Place(p.Key)
		return ahead < p.Budget()
	}
	return o.Phase != v1.PhaseWaiting && o.Reason != v1.ReasonPullingImages
}
