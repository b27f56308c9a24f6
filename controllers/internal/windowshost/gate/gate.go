// Package gate grants slots by the rules of internal/rollout, and keeps what a
// pool remembers: its failures, and its last good revisions.
package gate

import (
	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
)

// Ask grants a disruption its slot, or says what it waits for. The caller saves the record.
func Ask(p *pass.Pass, want *record.Disruption) outcome.Outcome {
	expedite(p, want)
	if p.NoPool.Stops() && want.Urgency != rollout.Removal && want.Urgency != rollout.Recovery {
		return p.NoPool
	}
	decision, err := reserve(p, want)
	switch {
	case err != nil:
		return outcome.OrFail(err)
	case decision.Go():
		return outcome.Next
	}
	if want.Expedited() && (decision.Reason == v1.ReasonRolloutHalted || decision.Reason == v1.ReasonWaitingForPool) {
		// Otherwise the retry that lifts the halt would send this host ahead with the canary.
		SpendExpedite(p)
	}
	if p.DueAt(decision.Until); decision.Reason == v1.ReasonWaitingForPool {
		p.RecheckInQueue()
	}
	if decision.Held && node.Ready(p.Node) && p.Record.Installed != nil && !p.Adopting() {
		return outcome.AtServing.With(outcome.Ready, decision.Reason, "node %s is Ready, and a change waits: %s", p.Node.Name, decision.Why).About(decision.Details)
	}
	p.RecheckInQueue()
	return outcome.AtWaiting.Working(decision.Reason, "%s", decision.Why).About(decision.Details)
}

func reserve(p *pass.Pass, want *record.Disruption) (rollout.Decision, error) {
	request := disruption.Request(want, Self(p), p.Revision)
	p.Grants.Lock()
	defer p.Grants.Unlock()
	// Before the others are read, so that no wake-up falls in between.
	if queue, _ := p.Queues.Place(p.Key); queue.Reason == "" || queue.Reason == v1.ReasonStaging {
		p.Enqueue(v1.ReasonWaitingForSlot)
	}
	pool, err := poolOf(p)
	if err != nil {
		return rollout.Decision{}, err
	}
	decision := rollout.Decide(pool, request, p.Now)
	if !decision.Go() {
		p.Enqueue(decision.Reason)
		return decision, nil
	}
	p.Queued = false
	want.Since, want.Observed, want.Deadline = p.Now, p.Now, p.Now.Add(p.TimeToDrain())
	want.Pool, want.WasUnavailable = spec.PoolName(p.Host), request.Host.Unavailable()
	want.Stage = disruption.FirstStage(want, &p.Rules)
	p.Record.Disruption, p.Record.Pause = want, nil
	return decision, p.Hosts.Reserve(p.Ctx, p.Key, p.Record)
}

// Revoked reports whether the grounds for a slot have gone, before anything is changed.
func Revoked(p *pass.Pass, d *record.Disruption) (bool, error) {
	self := Self(p)
	if self.Changing = false; d.WasUnavailable && !self.Unavailable() {
		// The node has recovered, so it has to ask the budget after all.
		return true, nil
	}
	if d.Stage == record.PreDrain && d.Urgency == rollout.Ordinary && !rollout.AwaitWindow(&p.Rules, p.Now).Go() {
		return true, nil
	}
	pool, err := withoutMembers(p)
	return !rollout.Revoke(pool, disruption.Request(d, self, p.Revision)).Go(), err
}

// Confirm reports whether a host that has its slot, and has not been cordoned, would be granted it now.
func Confirm(p *pass.Pass, d *record.Disruption) (bool, error) {
	self := Self(p)
	self.Changing = false
	p.Grants.Lock()
	defer p.Grants.Unlock()
	pool, err := poolOf(p)
	return rollout.Decide(pool, disruption.Request(d, self, p.Revision), p.Now).Go(), err
}
