package machine

import (
	"errors"
	"slices"
	"time"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/references"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/artifact"
	"github.com/winhost-dev/winhost/internal/cluster/csr"
	"github.com/winhost-dev/winhost/internal/host"
	"github.com/winhost-dev/winhost/internal/host/transfer"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
)

// signerTimeout is how long a signer may take before that is called a problem.
const signerTimeout = 30 * time.Second

// Stage puts on the host all that it lacks, and changes nothing that runs.
func Stage(p *pass.Pass) outcome.Outcome {
	s := p.Session
	if p.Work == nil || !p.Work.Stage && (!p.Work.NewKey || s.CertificateRequest != "") {
		if s.LastFailure.Of(protocol.CallStage) && s.LastFailure.Outcome.Condition == v1.ConditionReachable {
			// Only its reply was lost.
			s.LastFailure = nil
		}
		return outcome.Next
	}
	missing, o := downloadsFor(p, p.Goal, p.Work.Artifacts)
	if o.Stops() {
		return o
	}
	missing = append(missing, packagesFor(p)...)
	sources, o := p.Sources(p.Ctx, p.Key.Namespace, missing, outcome.AtStaging)
	if o.Stops() {
		p.DueIn(pass.Recheck)
		return o
	}
	request := &protocol.Stage{
		Generation: *p.Goal, NewKey: p.Work.NewKey, Hostname: p.Work.Hostname, SkipFirewall: p.Ignores(v1.CheckFirewall), Settings: joiningSettings(p),
	}
	while := outcome.AtStaging.Working(v1.ReasonStaging, "staging release %s", p.Goal.Version)
	if p.Work.StagePatch && p.Work.Patch.Search == nil {
		request.Patch = p.Work.Patch
		while.Message += " and patch set " + request.Patch.Name
	}
	if slices.ContainsFunc(missing, func(d env.Download) bool { return d.From.ByHost }) {
		request.Route = p.Input(p.Record.Node).Route()
		// Each host that has a turn gets its share.
		if limit := p.Transfers.BytesPerSecond(); limit > 0 {
			request.Route.BytesPerSecond = max(limit/int64(p.Transfers.Turns()), 1)
		}
	}
	free := p.Report().Machine.FreeBytes
	return start(p, protocol.CallStage, while, func(c *caller) (*protocol.Reply, error) {
		err := c.deliver(request, missing, sources, free)
		if failure, refused := errors.AsType[*protocol.Failure](err); refused {
			return &protocol.Reply{Failure: failure}, nil
		}
		if err == nil && len(request.Downloads) > 0 {
			// The turn lasts for as long as the host fetches.
			err = c.use(func() error { return c.ticket.Hold(c.ctx) })
			c.progress("fetching its files")
		} else {
			c.endTurn()
		}
		if err != nil {
			return nil, err
		}
		return c.ask(protocol.Request{Call: protocol.CallStage, Stage: request})
	})
}

// packagesFor finds in their patch set the packages that the host lacks.
func packagesFor(p *pass.Pass) []env.Download {
	if len(p.Work.Packages) == 0 {
		return nil
	}
	return env.Packages(slices.DeleteFunc(artifact.Packages(&p.PatchFrom.Spec), func(d artifact.Download) bool {
		return !slices.ContainsFunc(p.Work.Packages, func(lacking protocol.Package) bool { return lacking.SHA256 == d.SHA256 })
	}))
}

// downloadsFor finds artifacts of a generation in its release, which for a repair is not the spec's.
func downloadsFor(p *pass.Pass, g *protocol.Generation, folders []string) ([]env.Download, outcome.Outcome) {
	all := p.Downloads
	if len(folders) > 0 && (p.Release == nil || p.Release.Name != g.Version) {
		_, all, _ = references.Release(p, g.Version)
	}
	found := slices.DeleteFunc(slices.Clone(all), func(d env.Download) bool { return !slices.Contains(folders, d.Folder()) })
	if len(found) < len(folders) {
		return nil, outcome.AtStaging.Stalled(v1.ReasonHostError,
			"files of release %s are missing from the machine, and no WindowsRelease of that name has them; create it again", g.Version)
	}
	return found, outcome.Next
}

// deliver sends each download, or has the request name it for the host to fetch.
// It has every file verified before it sends the first. free is the room on Windows' drive.
func (c *caller) deliver(request *protocol.Stage, downloads []env.Download, sources []artifact.Source, free uint64) error {
	var uploads []host.Upload
	var packageBytes int64
	// A whole pool may be waiting for one download.
	conn := c.conn
	slow := time.AfterFunc(transfer.IdleLimit, func() {
		if conn != nil {
			_ = conn.Close()
		}
	})
	defer slow.Stop()
	for i, source := range sources {
		folder := ""
		if !source.Package {
			folder = downloads[i].Folder()
		}
		if downloads[i].From.ByHost {
			request.Downloads = append(request.Downloads, protocol.Download{
				Artifact: folder, Name: source.Name, URL: source.URL, SHA256: source.SHA256, Authorization: source.Access.Authorization(), CA: string(source.Access.CA),
			})
			continue
		}
		c.progress("downloading " + source.Name)
		cached, err := c.env.Artifacts.Fetch(c.ctx, source)
		if err != nil {
			return err
		}
		defer cached.Release()
		bundle := protocol.Bundle{Artifact: folder, SHA256: cached.SHA256, Size: cached.Size}
		if uploads = append(uploads, host.UploadsOf(bundle, cached.Open)...); source.Package {
			request.Packages, packageBytes = append(request.Packages, bundle), packageBytes+bundle.Size
		} else {
			request.Bundles = append(request.Bundles, bundle)
		}
	}
	slow.Stop()
	c.progress("")
	// A package is on the disk twice for a moment, and a full disk would have the kubelet evict pods.
	if failure := protocol.CheckPatchRoom(free, 2*packageBytes); failure != nil && packageBytes > 0 && !request.Patch.IgnoreDisk {
		return failure
	}
	return c.use(func() error { return c.conn.Upload(c.ctx, uploads, c.uploading("")) })
}

// Certify has the cluster sign the key that Stage made on the host.
func Certify(p *pass.Pass) outcome.Outcome {
	if p.Work == nil || !p.Work.NewKey {
		p.Session.CertificateRequest = ""
		return outcome.Next
	}
	issuance, err := csr.RequestCertificate(p.Ctx, p.Clientset, p.Client, p.Key, p.Goal.NodeName, p.Session.CertificateRequest)
	switch {
	case err != nil:
		return outcome.OrFail(err)
	case issuance.Refusal != "":
		return outcome.AtStaging.Stalled(v1.ReasonCertificateNotIssued, "%s", issuance.Refusal).About(v1.Details{CertificateRequest: issuance.Name})
	case issuance.Certificate != "":
		p.Certificate = issuance.Certificate
		return outcome.Next
	case p.Past(issuance.Since.Add(signerTimeout)):
		return outcome.AtStaging.Troubled(v1.ReasonCertificateNotIssued, "CertificateSigningRequest %s is approved and nothing signs it; "+
			"the cluster needs a signer for kubernetes.io/kube-apiserver-client-kubelet, which some managed clusters lack", issuance.Name).
			About(v1.Details{CertificateRequest: issuance.Name})
	}
	return outcome.AtStaging.Working(v1.ReasonStaging, "waiting for the cluster to sign CertificateSigningRequest %s", issuance.Name)
}
