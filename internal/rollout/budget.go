package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

// largePool is the size from which a waiting host does not name those that hold
// a slot. Each turn would otherwise rewrite the status of every host.
const largePool = 20

// awaitBudget limits both the hosts that are being changed and the nodes that
// are unavailable. A node that is unavailable already adds nothing to the second.
// calm is how many more members there are. where is empty for a pool's own budget.
func awaitBudget(limit intstr.IntOrString, calm int, members []Member, host Member, where string) Decision {
	joined, changing, unavailable := calm, 0, 0
	if host.counts() {
		joined++
	}
	for i := range members {
		m := &members[i]
		if m.Changing {
			changing++
		}
		if m.counts() {
			if joined++; m.Unavailable() {
				unavailable++
			}
		}
	}
	budget := scaled(limit, joined)
	needsRoom := !host.Unavailable()
	if changing < budget && (!needsRoom || unavailable < budget) {
		return Decision{}
	}

	var details v1.Details
	why := []string{fmt.Sprintf("at most %d%s may be unavailable at a time", budget, where)}
	switch isBusy := func(m Member) bool { return m.Changing || m.Lent && needsRoom }; {
	case !slices.ContainsFunc(members, isBusy):
	case calm+len(members) >= largePool:
		why = append(why, "winhost is working on other hosts, which the pool's status names")
	default:
		busy := names(members, isBusy)
		why = append(why, "winhost is working on "+Some(busy))
		details.Hosts = others(v1.CauseHostChanging, busy)
	}
	if needsRoom {
		why = append(why, describeOutages(members, &details)...)
	}
	return Decision{Reason: v1.ReasonWaitingForSlot, Why: strings.Join(why, "; "), Details: details}
}

// awaitSpread applies the budget of the host's rack or zone.
func awaitSpread(pool Pool, host Member) Decision {
	key := pool.Rules.SpreadKey
	if key == "" {
		return Decision{}
	}
	value, labelled := host.Labels[key]
	where := fmt.Sprintf(" with %s=%s", key, value)
	if !labelled {
		where = " without the label " + key
	}
	alike := filter(pool.Neighbours, func(m *Member) bool {
		theirs, has := m.Labels[key]
		return theirs == value && has == labelled
	})
	d := awaitBudget(pool.Rules.SpreadBudget, pool.CalmNeighbours, alike, host, where+", in any pool,")
	if !d.Go() {
		d.Details.Cause = cmp.Or(d.Details.Cause, v1.CauseSpread)
	}
	return d
}

// outages are the ways of being unavailable without a slot. A member is named
// under the first that applies.
var outages = []struct {
	applies func(Member) bool
	format  string
	cause   v1.Cause
}{
	{func(m Member) bool { return m.Orphan }, "Node %s lost its WindowsHost in the middle of a change (apply that again, or delete the Node)", v1.CauseOrphanedNode},
	{func(m Member) bool { return m.Unreadable }, "the record of %s cannot be read", v1.CauseHostRecordUnreadable},
	{func(m Member) bool { return !m.NodeReady }, "the Node of %s is not Ready (repair it, expedite a change that it waits for, or suspend or delete its WindowsHost)", v1.CauseHostNotReady},
	{func(m Member) bool { return m.Unverified }, "%s has not passed the checks after its last change", v1.CauseHostUnverified},
	{func(m Member) bool { return m.TakenOut }, "%s has yet to pass its postReady hooks", v1.CauseHostTakenOut},
	{func(m Member) bool { return m.Cordoned }, "the Node of %s is cordoned (uncordon it, or suspend its WindowsHost)", v1.CauseHostCordoned},
}

// describeOutages also adds those that it names to details.
func describeOutages(members []Member, details *v1.Details) (descriptions []string) {
	left := filter(members, func(m *Member) bool { return m.counts() && m.Unavailable() && !m.Changing && !m.Lent })
	for _, outage := range outages {
		if affected := names(left, outage.applies); len(affected) > 0 {
			descriptions = append(descriptions, fmt.Sprintf(outage.format, Some(affected)))
			if outage.cause == v1.CauseOrphanedNode {
				details.Cause, details.NodeName = outage.cause, slices.Min(affected)
			} else {
				details.Hosts = append(details.Hosts, others(outage.cause, affected)...)
			}
			left = slices.DeleteFunc(left, outage.applies)
		}
	}
	return descriptions
}
