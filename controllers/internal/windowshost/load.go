package windowshost

import (
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/gate"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/history"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/validate"
)

// load reads the record and the Node, and takes in what people have asked for since the last pass.
func load(p *pass.Pass) outcome.Outcome {
	if o := loadRecord(p); o.Stops() {
		return o
	}
	if !p.Deleting() {
		// The record may be from an earlier object of this name, whose removal was cut short.
		p.Record.Removal, p.Record.Deconfigured = "", false
	}
	s := p.Session
	generations := fmt.Sprint(p.Host.Generation, " ", p.PoolGeneration())
	edited := s.Generations != generations
	if edited {
		// An edit may be the remedy, and may excuse this host from the budget.
		s.Generations, s.LastFailure, p.WakeWaiting = generations, nil, true
	}
	if token := p.Host.Annotations[v1.AnnotationReconcileAt]; token != s.ReconcileToken {
		s.ReconcileToken, s.LastFailure, s.CheckScripts = token, nil, true
		p.InspectNow()
	}
	if p.Pool != nil && !p.NoPool.Stops() {
		if o := gate.RememberPool(p); o.Stops() {
			return o
		}
	}
	if edited {
		if o := history.NoteCommits(p); o.Stops() {
			return o
		}
	}
	return p.Run(gate.FollowMove, takeRetry, pass.LoadNode)
}

// loadRecord goes on without a damaged record if it safely can, since the
// machine may be in the middle of a switch.
func loadRecord(p *pass.Pass) outcome.Outcome {
	if hasNoRecord(p) {
		p.Record = &record.Host{}
		return outcome.Next
	}
	rec, err := p.Hosts.Get(p.Ctx, p.Key)
	p.Session.RecordRead = err == nil
	unreadable, _ := errors.AsType[*record.UnreadableError](err)
	if unreadable == nil {
		p.Record = rec
		return outcome.OrFail(err)
	}
	until, _ := validate.MaintenanceUntil(p.Host)
	orphaned := p.Deleting() && p.Spec.DeletionPolicy == v1.DeletionPolicyOrphan
	if !orphaned && (unreadable.Later || p.Deleting() || until.After(p.Now) || p.Status.HostKey == "") {
		return env.RecordProblem(err)
	}
	if rec.HostKey == nil {
		rec.HostKey = &record.Pin{Key: p.Status.HostKey, Address: validate.Endpoint(&p.Spec.Connection)}
	}
	p.Record, p.Unreadable = rec, unreadable
	return outcome.Next
}

// hasNoRecord spares a new host a request in each pass but its first. A restore from backup can bring a record at any time.
func hasNoRecord(p *pass.Pass) bool {
	rec, err := p.Hosts.Peek(p.Ctx, p.Key)
	return p.Session.RecordRead && rec == nil && err == nil &&
		apierrors.IsNotFound(p.Client.Get(p.Ctx, p.Sibling(record.KindHost.Name(p.Key.Name)), env.RecordMetadata()))
}

// takeRetry lets a host try again what it has given up on, once it or its pool is told to.
func takeRetry(p *pass.Pass) outcome.Outcome {
	rec := p.Record
	own := disruption.IsNew(p.Host, v1.AnnotationRetryAt, rec.RetryToken)
	if rec.Node == nil {
		if own {
			p.Session.LastFailure = nil
			p.InspectNow()
		}
		noteTokens(p)
		return outcome.Next
	}
	pool, err := gate.Stored(p)
	if err != nil {
		return outcome.OrFail(err)
	}
	if own {
		if o := gate.Retry(p); o.Stops() {
			return o
		}
		rec.RetryToken = p.Host.Annotations[v1.AnnotationRetryAt]
	}
	retriedSince := func(t time.Time) bool { return own || pool.RetriedAt.After(t) }
	retried := own
	if rec.Failed != nil && retriedSince(rec.Failed.At) {
		rec.Failed, retried = nil, true
	}
	if rec.Node.Restarts.Count > 0 && retriedSince(rec.Node.Restarts.Last) {
		rec.Node.Restarts = record.Restarts{}
	}
	if rec.FailedPatch != nil && !rec.Disruption.Has(record.Patching) && retriedSince(rec.FailedPatch.At) {
		rec.FailedPatch, rec.PatchAttempt, retried = nil, p.Now.UTC().Format(time.RFC3339Nano), true
	}
	if rec.Images.Over() && rec.Images.Problem != "" && retriedSince(rec.Images.Deadline) {
		rec.Images = nil
	}
	if owed := rec.Owed; owed != nil && owed.Failure != "" && rec.Disruption == nil && retriedSince(owed.FailedAt) {
		owed.Failure = ""
	}
	if rec.Pause != nil && retriedSince(rec.Pause.At) {
		rec.Pause, retried = nil, true
	}
	if rec.Reboot != nil && rec.Disruption == nil && retriedSince(rec.Reboot.Deadline.Add(-p.RebootTimeout)) {
		rec.Reboot, retried = nil, true
	}
	if retried {
		p.Session.LastFailure = nil
		p.InspectNow()
	}
	return outcome.Next
}

// noteTokens is for an object that is new to its record. Annotations that it
// comes with have stayed in Git from earlier, and ask for nothing.
func noteTokens(p *pass.Pass) {
	p.Record.RetryToken = p.Host.Annotations[v1.AnnotationRetryAt]
	gate.SpendExpedite(p)
	spendRefresh(p)
}

func spendRefresh(p *pass.Pass) {
	if p.Record.RefreshToken = p.Host.Annotations[v1.AnnotationRefreshAt]; p.Pool != nil {
		p.Record.PoolRefreshToken = p.Pool.Annotations[v1.AnnotationRefreshAt]
	}
}
