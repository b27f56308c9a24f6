package machine

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/session"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/host"
	"github.com/winhost-dev/winhost/internal/operator/metrics"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/validate"
)

// Collect takes in the result of a call that has ended.
func Collect(p *pass.Pass) outcome.Outcome {
	s, call := p.Session, p.Session.Call
	if call == nil || !call.Job.Finished() {
		return outcome.Next
	}
	result := call.Job.Result
	if call.Job.Panic != nil {
		result.Reply = &protocol.Reply{Failure: &protocol.Failure{Code: protocol.FailOther, Message: call.Job.Panic.Error()}}
	}
	s.Call, s.Conn = nil, result.Conn
	if s.Conn != nil {
		pinKeys(p, s.Conn)
	}
	if result.Err == nil {
		s.HeardAt = result.Ended
	}
	if call.Kind != session.CallPing || result.Err != nil {
		takeReport(p, call, result)
	}

	problem := callProblem(call.While, result)
	if _, isSSH := errors.AsType[*host.Error](result.Err); isSSH {
		metrics.SSHFailed(problem.Reason)
	}
	// A bug of winhost's says nothing of the change.
	if result.Reply != nil && call.Job.Panic == nil {
		problem = takeReply(p, call.Kind, result.Reply, problem)
	}
	if call.Repairs && call.Kind != protocol.CallInspect {
		s.RepairFailed = problem.Stops()
	}
	switch {
	case problem.Stops():
		noteFailure(p, call, problem)
	case s.LastFailure.Of(call.Kind) || s.LastFailure.Of(session.CallPing):
		s.LastFailure = nil
	case s.LastFailure.Of(protocol.CallJob) || s.LastFailure.Of(session.CallChange):
		// A job goes on without its call, and may well have ended since.
		if s.LastFailure.Outcome.Condition == v1.ConditionReachable {
			s.LastFailure = nil
		}
	}
	return outcome.Next
}

func noteFailure(p *pass.Pass, call *session.Call, problem outcome.Outcome) {
	failure := &session.Failure{Outcome: problem, Kind: call.Kind, Since: p.Now}
	if last := p.Session.LastFailure; last != nil {
		failure.Since, failure.Interrupted = last.Since, last.Interrupted
	}
	limit := maxRecheck
	if problem.Condition == v1.ConditionReachable {
		if call.Kind != protocol.CallInspect {
			failure.Interrupted = call.While.Message
		}
		if failure.Interrupted != "" {
			failure.Outcome.Message += " (the last step was " + failure.Interrupted + ")"
		}
		// A host that has just come up should not wait long.
		if problem.Verdict == outcome.Troubled && problem.Reason != v1.ReasonAgentCannotRun {
			limit = pass.Recheck
		}
	}
	failure.RetryAt = call.Began.Add(outcome.Backoff(p.Now.Sub(failure.Since), limit))
	p.Session.LastFailure = failure
}

// takeReport replaces what is known of the host. After a call with no reply
// that is nothing, unless the call never left the operator.
func takeReport(p *pass.Pass, call *session.Call, result session.Result) {
	s := p.Session
	if result.Reply == nil && isDownloadError(result.Err) {
		return
	}
	if result.Reply == nil || result.Reply.Report == nil {
		s.Seen = plan.Observed{}
		return
	}
	report := result.Reply.Report
	session.ShareFiles(report.State.Current, report.State.Previous, report.State.Pending)
	s.Seen.Report, s.Seen.ClockSkew = report, report.Now.Sub(result.Ended)
	// The jitter spreads a fleet's inspections, and never lengthens the interval.
	s.SeenAt, s.InspectAt = result.Ended, result.Ended.Add(wait.Jitter(p.InspectInterval*4/5, 0.25))
	if s.AskedAt.After(call.Began) {
		s.InspectAt = p.Now
	}
	if call.Kind == protocol.CallInspect {
		s.Seen.APIServerProblem, s.Seen.Updates, s.RepairFailed = result.Reply.APIServerProblem, result.Reply.Updates, false
		s.Seen.Azure = result.Reply.Azure
	}
	s.CertificateEnd.Store(certificateEnd(report.Identity))
}

func certificateEnd(identity *protocol.Identity) *time.Time {
	if identity == nil {
		return nil
	}
	chain, err := cert.ParseCertsPEM([]byte(identity.Certificate))
	if err != nil {
		return nil
	}
	return new(chain[0].NotAfter)
}

// takeReply acts on what only a reply says, and returns the problem that remains.
func takeReply(p *pass.Pass, kind protocol.Call, reply *protocol.Reply, problem outcome.Outcome) outcome.Outcome {
	switch {
	case kind == protocol.CallStage && reply.CertificateRequest != "":
		p.Session.CertificateRequest = reply.CertificateRequest
	case kind == protocol.CallActivate, kind == protocol.CallConclude && p.Record.Disruption.Reversing():
		return takeActivation(p, reply, problem)
	case kind == protocol.CallRemove:
		if p.Record.Deconfigured = reply.Failure == nil; len(reply.Leftovers) > 0 {
			p.Warn(v1.ReasonRemoved, fmt.Sprintf("these could not be deleted from the machine: %v", reply.Leftovers))
		}
	}
	return problem
}

// pinKeys records the keys of a first login.
func pinKeys(p *pass.Pass, conn env.Conn) {
	key := host.FormatHostKey(conn.HostKey())
	if p.Record.HostKey == nil && len(p.Spec.HostKeys) == 0 {
		p.Event(v1.ReasonHostKeyPinned, "pinned the machine's host key: "+key)
	}
	// A key from the spec is recorded too, so that emptying the list opens no door.
	p.Record.HostKey = &record.Pin{Key: key, Address: validate.Endpoint(&p.Spec.Connection)}
	if key := conn.BastionKey(); key != nil && p.Spec.Bastion != nil {
		p.Record.BastionKey = &record.Pin{Key: host.FormatHostKey(key), Address: validate.Endpoint(p.Spec.Bastion)}
	}
}
