// Package history notes each disruption in its host's record: when, why, who asked, and how it ended.
package history

import (
	"errors"
	"fmt"
	"strings"

	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
)

// Begin notes how a disruption that has just got its slot came about.
func Begin(p *pass.Pass, d *record.Disruption) {
	d.Origin = record.Origin{At: p.Now, Why: clip(why(p, d)), Build: build(p), ApprovedBy: approver(p, d)}
	d.Origin.FieldManager, d.Origin.GitRevision = requester(p, d)
}

func why(p *pass.Pass, d *record.Disruption) string {
	switch {
	case d.Has(record.Removing):
		return "the WindowsHost was deleted"
	case d.Has(record.Maintaining):
		return "a maintenance was asked for"
	case p.Work == nil:
		return ""
	}
	work := *p.Work
	work.Taints, work.NewKey = d.Taints, false
	summary := work.Summary()
	switch {
	case summary == nil:
		return ""
	case work.RebootFor != "":
		return strings.Join(summary.Changes, ", ") + "; the reboot is for " + work.RebootFor
	}
	return strings.Join(summary.Changes, ", ")
}

func build(p *pass.Pass) string {
	if report := p.Report(); report != nil {
		return fmt.Sprintf("%d.%d", report.Facts.Build, report.Facts.Patch)
	}
	return ""
}

func clip(text string) string { return outcome.Clip(text, record.MaxEntryText) }

// End adds the entry of a disruption that gives up its slot.
func End(p *pass.Pass, d *record.Disruption, result record.Result) {
	e := p.Record.Entry(p.Key.Name, d, p.Now)
	if e.End, e.Result = p.Now.UTC(), result; result != record.Succeeded {
		e.Cause = clip(d.Origin.Cause)
	}
	if result == record.RolledBack && e.Cause == "" {
		e.Cause = "it was withdrawn before its checks were over"
	}
	if !d.Has(record.Removing) {
		e.To.Build = build(p)
	}
	// A change that was lost or unverified may have been taken up again.
	if last := lastOf(p, d); last != nil {
		e.OutSeconds = last.OutSeconds + record.Seconds(p.Now.Sub(last.End))
		*last = e
		return
	}
	p.Record.AddEntry(e)
}

// Recover is for a disruption that passes its checks after it has given up its slot.
func Recover(p *pass.Pass, d *record.Disruption) {
	if last := lastOf(p, d); last != nil {
		last.OutSeconds += record.Seconds(p.Now.Sub(last.End))
		last.End, last.Result = p.Now.UTC(), record.Recovered
	}
}

// lastOf is the entry of a disruption that was left unverified, or nil.
func lastOf(p *pass.Pass, d *record.Disruption) *record.Entry {
	start := p.Record.Entry(p.Key.Name, d, p.Now).Start
	for i := range p.Record.History {
		if e := &p.Record.History[i]; e.Result == record.NotVerified && e.Start.Equal(start) {
			return e
		}
	}
	return nil
}

// Retire keeps the history of a host whose record is about to be deleted.
func Retire(p *pass.Pass) outcome.Outcome {
	if d := p.Record.Disruption; d != nil {
		defer func(entries []record.Entry) { p.Record.History = entries }(p.Record.History)
		End(p, d, map[bool]record.Result{true: record.Succeeded, false: record.Abandoned}[d.Has(record.Removing)])
	}
	if len(p.Record.History) == 0 {
		return outcome.Next
	}
	_, err := p.Histories.Update(p.Ctx, p.Sibling(record.RemovedHosts), func(removed *record.History) { removed.Add(p.Record.History) })
	if _, unreadable := errors.AsType[*record.UnreadableError](err); unreadable {
		// That is no reason to hold a removal.
		return outcome.Next
	}
	return outcome.OrFail(err)
}
