package plan

import (
	"slices"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

// Defaults is an edition of what winhost generates where a spec is silent. An
// edition never changes once it is released, so that a host can keep it.
type Defaults int

// The editions, newest first.
const (
	LatestDefaults Defaults = iota
	// firstDefaults lack the kubelet's memory threshold and reserve of storage, let
	// kube-log-runner rotate, give the shim by its path, do not require containerd's
	// CRI, and leave it its own timeout for pulls.
	firstDefaults
)

// History is what decides a host's edition of the defaults.
type History struct {
	// Revisions are those that it runs, is on its way to, or has failed on.
	Revisions []string
	// Current is an Outline of what it runs, if that is known.
	Current *protocol.Generation
	// Refresh means that someone has asked for the latest edition.
	Refresh bool
}

// Takes reports whether a host takes a generation without a look at older editions of the defaults.
func (h History) Takes(g *protocol.Generation) bool {
	isNew := len(h.Revisions) == 0 && h.Current == nil
	return isNew || h.Refresh || slices.Contains(h.Revisions, g.Revision) || h.Current.Is(g.Revision)
}

// DesiredFor is Desired for a host that an earlier winhost may have installed.
// The host keeps its edition of the defaults until a change restarts its kubelet
// anyway, so that a newer winhost is never the cause of a drain. It sets in.Defaults.
func DesiredFor(in *Input, history History) (*protocol.Generation, error) {
	var editions []*protocol.Generation
	for in.Defaults = LatestDefaults; in.Defaults <= firstDefaults; in.Defaults++ {
		g, err := Desired(in)
		if err != nil || history.Takes(g) {
			return g, err
		}
		editions = append(editions, g)
	}
	sparesKubelet := func(g *protocol.Generation) bool {
		return !slices.Contains(protocol.Diff(&protocol.State{Current: history.Current}, protocol.Drift{}, Outline(g)).Restart, protocol.KubeletService)
	}
	in.Defaults = Defaults(max(slices.IndexFunc(editions, sparesKubelet), int(LatestDefaults)))
	return editions[in.Defaults], nil
}

// DefaultServices are those that a release has unless it replaces them, by name.
func DefaultServices() map[string]v1.Service {
	byName := map[string]v1.Service{}
	for _, service := range definitions(&v1.WindowsReleaseSpec{}, LatestDefaults) {
		byName[service.Name] = service
	}
	return byName
}
