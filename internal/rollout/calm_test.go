package rollout

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

func TestKnowingWhichMembersAreCalmChangesNoDecision(t *testing.T) {
	random, reasons := rand.New(rand.NewPCG(5, 0)), map[v1.Reason]bool{}
	rarely := func() bool { return random.IntN(30) == 0 }
	member := func(name string) Member {
		m := serving(name, []Trial{oldRevision, newRevision}[random.IntN(2)], time.Duration(random.IntN(12))*time.Minute)
		m.Joined, m.NodeReady, m.Cordoned, m.Changing, m.Unverified, m.Excused = !rarely(), !rarely(), rarely(), rarely(), rarely(), rarely()
		m.Labels = map[string]string{"rack": fmt.Sprint(random.IntN(2))}
		return m
	}
	for range 2000 {
		rules := parse(t, v1.Rollout{
			MaxUnavailable: new(intstr.FromString("25%")),
			Canary:         &v1.Canary{Hosts: json.RawMessage([]string{`0`, `2`, `["1","3"]`}[random.IntN(3)]), Soak: "10m"},
		})
		rules.SpreadKey, rules.SpreadBudget = "rack", intstr.FromString("20%")
		request, plain := Request{Host: member("me"), Trials: []Trial{newRevision}}, Pool{Rules: rules}
		for i := range random.IntN(40) {
			plain.Others = append(plain.Others, member(fmt.Sprint(i)))
		}
		plain.Neighbours = plain.Others

		isCalm := func(m *Member) bool { return m.Calm() && !slices.Contains(rules.CanaryNames, m.Name) }
		calm, rest := filter(plain.Others, isCalm), filter(plain.Others, func(m *Member) bool { return !isCalm(m) })
		sorted := Pool{
			Rules: rules, Others: slices.Concat(calm, rest), Calm: len(calm), Neighbours: rest,
			CalmNeighbours: len(filter(calm, func(m *Member) bool { return m.Labels["rack"] == request.Host.Labels["rack"] })),
		}
		got, want := Decide(sorted, request, noon), Decide(plain, request, noon)
		if reasons[want.Reason] = true; !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v, for %+v", got, want, plain.Others)
		}
	}
	if len(reasons) != 3 {
		t.Errorf("the decisions had only the reasons %v", reasons)
	}
}

// BenchmarkGrant has a hundred hosts hold a slot, and half of the rest through.
func BenchmarkGrant(b *testing.B) {
	for _, hosts := range []int{1_000, 5_000, 50_000} {
		pool := Pool{Rules: &Rules{MaxUnavailable: intstr.FromString("20%"), CanaryCount: 1}, Calm: hosts - 100}
		for i := range hosts {
			m := serving(fmt.Sprint(i), []Trial{oldRevision, newRevision}[i%2], time.Hour)
			m.Changing = i >= pool.Calm
			pool.Others = append(pool.Others, m)
		}
		request := Request{Host: serving("me", oldRevision, time.Hour), Trials: []Trial{newRevision}}
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			for b.Loop() {
				if d := Decide(pool, request, noon); !d.Go() {
					b.Fatal(d.Why)
				}
			}
		})
	}
}
