package machine

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/plan"
	"github.com/winhost-dev/winhost/internal/spec"
)

// noteInstalled copies what the host runs into its record, for passes that have no report.
func noteInstalled(p *pass.Pass) {
	rec, current := p.Record, p.Report().State.Current
	if current == nil {
		rec.Installed = nil
		return
	}
	if old := rec.Installed; old == nil || !current.Is(old.Revision) || old.Essence == "" {
		essence := plan.Essence(current)
		if old == nil || !current.Is(old.Revision) && old.Essence != essence {
			rec.Installed, p.WakeWaiting = &record.Installed{At: p.Now, Unchecked: old == nil && !current.Is(rec.Verified)}, true
		}
		rec.Installed.Version, rec.Installed.Revision, rec.Installed.Essence = current.Version, current.Revision, essence
	}

	// The essence decides, so that a canary keeps its place while the rest is written.
	installed, revision := rec.Installed, p.PoolRevision
	if !p.UpToDate() && (p.Desired == nil || plan.Essence(p.Desired) != installed.Essence) {
		return
	}
	installed.Overrides = sets.List(spec.Overrides(p.Planned, p.PlannedPool))
	switch {
	case len(current.Held) > 0:
		// A canary proves nothing of a service that it has not started.
		installed.Begun = revision.ID
	case installed.Begun != "":
		installed.PoolRevision, installed.Begun, installed.At, p.WakeWaiting = revision.ID, "", p.Now, true
	default:
		installed.Untried = installed.Untried || installed.PoolRevision != "" && revision.ID != "" && !revision.Is(installed.Trial())
		installed.PoolRevision = revision.ID
	}
}
