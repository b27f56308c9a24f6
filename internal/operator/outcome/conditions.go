package outcome

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/windows/text"
)

// MaxMessageBytes bounds a condition's message.
const MaxMessageBytes = 4096

// Conditions edits an object's conditions for one generation.
type Conditions struct {
	List       *[]metav1.Condition
	Generation int64
}

func (c Conditions) Find(kind v1.ConditionType) metav1.Condition {
	if condition := meta.FindStatusCondition(*c.List, string(kind)); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}

func (c Conditions) Set(kind v1.ConditionType, isTrue bool, reason v1.Reason, message string) {
	status := metav1.ConditionFalse
	if isTrue {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(c.List, metav1.Condition{
		Type: string(kind), Status: status, Reason: string(reason), Message: Clip(message, MaxMessageBytes), ObservedGeneration: c.Generation,
	})
}

func (c Conditions) Remove(kind v1.ConditionType) {
	// The library copies the list even when there is nothing to remove.
	if meta.FindStatusCondition(*c.List, string(kind)) != nil {
		meta.RemoveStatusCondition(c.List, string(kind))
	}
}

// Summarize derives Ready, Reconciling and Stalled, as kstatus reads them.
func (c Conditions) Summarize(o Outcome) {
	if o.Condition != "" {
		c.Set(o.Condition, false, o.Reason, o.Message)
	}
	c.Set(v1.ConditionReady, o.Verdict == Ready, o.Reason, o.Message)
	keepWhile := func(kind v1.ConditionType, holds bool) {
		if holds {
			c.Set(kind, true, o.Reason, o.Message)
		} else {
			c.Remove(kind)
		}
	}
	keepWhile(v1.ConditionStalled, o.Verdict == Stalled)
	keepWhile(v1.ConditionReconciling, o.Verdict != Stalled && o.Verdict != Ready)
	for i := range *c.List {
		(*c.List)[i].ObservedGeneration = c.Generation
	}
}

// Clip also makes a message harmless to a terminal, since it may quote a spec or a host's log.
func Clip(message string, limit int) string {
	if message = text.EscapeControls(strings.ReplaceAll(message, "\r\n", "\n")); len(message) > limit {
		message = message[:limit-len("...")] + "..."
	}
	return strings.ToValidUTF8(message, "")
}

// Cause is cut to leave room in a message for the advice that follows it.
func Cause(cause string) string { return Clip(strings.TrimRight(cause, ". \n"), MaxMessageBytes*3/4) }
