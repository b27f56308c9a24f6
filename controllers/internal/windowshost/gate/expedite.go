package gate

import (
	"cmp"
	"strings"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/rollout"
)

// FollowExpedite ties a new token to what the spec asks for. The host may be
// hours from asking for a slot, as in the queue for files.
func FollowExpedite(p *pass.Pass) outcome.Outcome {
	tieExpedite(p, &p.Record.ExpeditedRevision, p.Revision+" "+p.Spec.RebootToken)
	return outcome.Next
}

// expedite ties it to the disruption as well, once that is known.
func expedite(p *pass.Pass, want *record.Disruption) {
	if want.Urgency == rollout.Ordinary && tieExpedite(p, &p.Record.Expedited, disruption.Identity(want)) {
		want.Urgency = rollout.Expedited
	}
}

// tieExpedite reports whether there is a token for a change. One that was noted
// for another lapses, so that a later change does not get past the canary on it.
func tieExpedite(p *pass.Pass, noted *string, change string) bool {
	if !disruption.IsNew(p.Host, v1.AnnotationExpediteAt, p.Record.ExpediteToken) {
		return false
	}
	token := p.Host.Annotations[v1.AnnotationExpediteAt] + " for "
	if !strings.HasPrefix(*noted, token) {
		*noted = token + change
	}
	if *noted != token+change {
		SpendExpedite(p)
		return false
	}
	return true
}

// SpendExpedite has the present expedite token count as used.
func SpendExpedite(p *pass.Pass) {
	rec := p.Record
	rec.ExpediteToken, rec.Expedited, rec.ExpeditedRevision = cmp.Or(p.Host.Annotations[v1.AnnotationExpediteAt], rec.ExpediteToken), "", ""
}
