package disruption

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/rollout"
	"github.com/winhost-dev/winhost/internal/spec"
)

// Member is a host as a rollout sees it. h has its pool's defaults filled in.
// All else may be nil.
func Member(h *v1.WindowsHost, pool *v1.WindowsHostPool, set *v1.WindowsPatchSet, rec *record.Host, n *corev1.Node) rollout.Member {
	m := rollout.Member{
		Name: h.Name, Version: spec.ReleaseName(h.Spec.Version), PatchSet: spec.ObjectName(h.Spec.PatchSet), Revision: h.Status.Revision, Labels: h.Spec.Node.Labels,
		NodeReady: node.Ready(n), ReadySince: node.ReadyCondition(n).LastTransitionTime.Time, Cordoned: n != nil && n.Spec.Unschedulable,
	}
	if n != nil {
		m.Labels = n.Labels
	}
	m.Overrides = spec.Overrides(&h.Spec, pool)
	if rec == nil || rec.Node == nil {
		// Its record is lost, or cannot be read. A status can only make others wait.
		m.Joined, rec = h.Status.NodeName != "", &record.Host{}
	} else {
		m.Joined, m.Unverified = rec.Node.Joined, rec.Unverified.InDoubt()
	}

	d := rec.Disruption
	m.TakenOut, m.Aside = d == nil && rec.Owed != nil, h.Spec.Suspend || !h.DeletionTimestamp.IsZero()
	if m.Aside {
		m.Excused = d == nil && m.Unavailable() || d != nil && d.WasUnavailable && !m.NodeReady
	}
	m.Changing, m.Lent = d != nil && !d.Lent(), d.Lent()

	if d != nil && !d.Reversing() {
		m.Trying = append(m.Trying, d.Trials...)
	}
	if u := rec.Unverified; u != nil && !u.Change.Reversing() {
		m.Trying = append(m.Trying, u.Change.Trials...)
	}
	m.Passed = slices.Clone(rec.Passed)
	if installed := rec.Installed; installed != nil {
		if m.Runs = installed.Version; installed.Begun != "" {
			m.Trying = append(m.Trying, rollout.Trial{Kind: rollout.TrialRevision, ID: installed.Begun})
		}
		if !dropsOverride(installed, m.Overrides) {
			m.Passed = append(m.Passed, rollout.Proof{Trial: installed.Trial(), At: installed.At, Untried: installed.Untried || installed.Unchecked})
		}
	}

	if h.Spec.RebootToken != "" && rec.Installed != nil {
		m.Wants = append(m.Wants, TokenTrial(h.Spec.RebootToken))
	}
	if pool != nil && pool.Spec.Rollout.ApplyPendingReboots && meta.IsStatusConditionTrue(h.Status.Conditions, string(v1.ConditionRebootPending)) {
		// An earlier update's reboot proves nothing of this one.
		m.Passed = slices.DeleteFunc(m.Passed, func(p rollout.Proof) bool { return p.Trial.Kind == rollout.TrialUpdate })
		m.Wants = append(m.Wants, rollout.Trial{Kind: rollout.TrialUpdate})
	}
	switch m.Patched = rec.Patched.Is(set); {
	case m.Patched && (rec.Patched.ID == "" || rec.PastPatch):
		m.PatchSet = ""
	case !m.Patched && m.PatchSet != "" && rec.Installed != nil:
		m.Wants = append(m.Wants, rollout.Trial{Kind: rollout.TrialPatch})
	}
	m.Unchecked = Unchecked(rec, pool, set) != ""
	if h.Status.NewerDefaults && Refreshing(h, pool, rec) {
		m.Wants = append(m.Wants, rollout.Trial{Kind: rollout.TrialDefaults})
	}
	return m
}

// Unchecked names the release and the patch set that a node has, if it got either
// with no disruption and has yet to show that a pod starts. It is otherwise empty.
// pool and set may be nil.
func Unchecked(rec *record.Host, pool *v1.WindowsHostPool, set *v1.WindowsPatchSet) string {
	if rec.Installed == nil || pool == nil {
		return ""
	}
	state := rec.Installed.Version
	unchecked := rec.Installed.Unchecked && pool.Spec.Rollout.Probe != nil
	if rec.Patched.Is(set) && rec.Patched.ID != "" {
		state += " " + rec.Patched.ID
		unchecked = unchecked || !slices.ContainsFunc(rec.Passed, func(p rollout.Proof) bool { return p.Trial.Kind == rollout.TrialPatch && !p.Untried })
	}
	if !unchecked || rec.Vouched == state {
		return ""
	}
	return state
}

// OrphanMember is an orphan as a rollout sees it, and whether it still counts. n may be nil.
func OrphanMember(orphan record.Orphan, n *corev1.Node, now time.Time) (rollout.Member, bool) {
	if n == nil {
		return rollout.Member{}, false
	}
	return rollout.Member{Name: orphan.Node, Labels: n.Labels, Joined: true, Orphan: true, Unverified: true}, now.Before(orphan.Until) || !node.Ready(n)
}

// Refreshing reports whether a host or its pool has a refresh that has not been carried out. pool may be nil.
func Refreshing(h *v1.WindowsHost, pool *v1.WindowsHostPool, rec *record.Host) bool {
	return IsNew(h, v1.AnnotationRefreshAt, rec.RefreshToken) || pool != nil && IsNew(pool, v1.AnnotationRefreshAt, rec.PoolRefreshToken)
}

// IsNew reports whether an object has an annotation, with another value than the one that was acted on.
func IsNew(object metav1.Object, annotation, handled string) bool {
	token := object.GetAnnotations()[annotation]
	return token != "" && token != handled
}
