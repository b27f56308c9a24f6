package job

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

func TestAPanicEndsOnlyItsJob(t *testing.T) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer queue.ShutDown()
	var runner Runner
	if err := runner.Source().Start(t.Context(), queue); err != nil {
		t.Fatal(err)
	}
	key := types.NamespacedName{Name: "win-1"}
	started := Start(&runner, key, func(context.Context, func(Progress)) int { panic("a bad reply") })
	if woken, _ := queue.Get(); woken.NamespacedName != key || !started.Finished() {
		t.Fatalf("woke %v, finished %t", woken, started.Finished())
	}
	if started.Panic == nil || !strings.Contains(started.Panic.Error(), "a bad reply") {
		t.Errorf("got %v", started.Panic)
	}
}

// A pass that replaces one watch with another would otherwise bring the next pass itself.
func TestAJobThatIsCancelledBringsNoPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
		defer queue.ShutDown()
		runner := Runner{ctx: t.Context(), queue: queue}
		started := Start(&runner, types.NamespacedName{Name: "win-1"}, func(ctx context.Context, _ func(Progress)) error {
			<-ctx.Done()
			return ctx.Err()
		})
		started.Cancel()
		if synctest.Wait(); !started.Finished() || runner.Backlog() > 0 {
			t.Errorf("finished %t, with %d passes due", started.Finished(), runner.Backlog())
		}
	})
}

func TestBytesAreShownOnlyWithNewWords(t *testing.T) {
	p := progress{wake: func() {}}
	for sent, want := range []int64{0, 0, 2} {
		p.latest = Progress{Text: strconv.Itoa(sent / 2), Upload: &v1.Upload{SentBytes: int64(sent)}}
		p.show()
		if got := p.get().Upload.SentBytes; got != want {
			t.Errorf("after %d bytes it shows %d", sent, got)
		}
	}
}
