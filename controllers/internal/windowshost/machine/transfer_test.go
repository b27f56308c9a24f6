package machine

import (
	"testing"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/session"
	"github.com/winhost-dev/winhost/internal/cluster/record"
)

func TestARestartDoesNotQueueAHostThatCouldNotBeReached(t *testing.T) {
	p := &pass.Pass{Session: &session.Session{}, Record: &record.Host{}, Host: &v1.WindowsHost{}, Status: &v1.WindowsHostStatus{}}
	if !expectsFiles(p) {
		t.Fatal("a new host does not wait for its turn")
	}
	if p.Conditions().Set(v1.ConditionReachable, false, v1.ReasonConnectionRefused, "refused"); expectsFiles(p) {
		t.Error("its place in the queue would hide the failure")
	}
}
