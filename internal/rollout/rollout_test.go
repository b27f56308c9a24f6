package rollout

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/winhost-dev/winhost/api/v1"
)

var noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

func parse(t *testing.T, spec v1.Rollout) *Rules {
	t.Helper()
	rules, errs := Parse(&spec, field.NewPath("rollout"))
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	return &rules
}

func with(m Member, edit func(*Member)) Member { edit(&m); return m }

func TestAPercentageNeverRoundsToNothing(t *testing.T) {
	for _, tc := range []struct {
		max         string
		hosts, want int
	}{{"10%", 2, 1}, {"1%", 0, 1}, {"10%", 29, 2}, {"100%", 7, 7}, {"3", 2, 3}} {
		if got := parse(t, v1.Rollout{MaxUnavailable: new(intstr.Parse(tc.max))}).Budget(tc.hosts); got != tc.want {
			t.Errorf("%s of %d is %d, want %d", tc.max, tc.hosts, got, tc.want)
		}
	}
}

func TestEverySlipIsNamed(t *testing.T) {
	_, errs := Parse(&v1.Rollout{
		Canary: &v1.Canary{Hosts: json.RawMessage(`"win-1"`), Soak: "1 day"},
		Windows: []v1.Window{
			{Start: "0 22 * *", Duration: "1h", TimeZone: "W. Europe Standard Time"},
			{Start: "0 0 30 2 *", Duration: "1h"},
			{Start: "CRON_TZ=UTC 0 0 * * *", Duration: "1h"},
			{Start: "@every 1h", Duration: "1h"},
		},
	}, field.NewPath("rollout"))
	var got []string
	for _, err := range errs {
		got = append(got, strings.TrimPrefix(err.Field, "rollout."))
	}
	want := "canary.soak canary.hosts windows[0].timeZone windows[0].start windows[1].start windows[2].start windows[3].start"
	if strings.Join(got, " ") != want {
		t.Errorf("got %v", errs)
	}
}

var (
	oldRevision, newRevision = Trial{Kind: TrialRevision, ID: "old"}, Trial{Kind: TrialRevision, ID: "new", OldID: "new, as it was called"}
	token                    = Trial{Kind: TrialReboot, ID: "monday"}
)

func serving(name string, trial Trial, since time.Duration) Member {
	return Member{Name: name, Joined: true, NodeReady: true, Passed: []Proof{{Trial: trial, At: noon.Add(-since)}}}
}

func TestDecisions(t *testing.T) {
	old, soaked, fresh := serving("a", oldRevision, time.Hour), serving("a", newRevision, time.Hour), serving("a", newRevision, time.Minute)
	busy := with(old, func(m *Member) { m.Changing, m.Trying = true, []Trial{newRevision} })
	down := with(old, func(m *Member) { m.NodeReady = false })
	stayedDown := with(soaked, func(m *Member) { m.NodeReady, m.Unverified, m.Trying = false, true, []Trial{newRevision} })
	all := new(intstr.FromString("100%"))
	canary := func(hosts string) v1.Rollout {
		return v1.Rollout{MaxUnavailable: all, Canary: &v1.Canary{Hosts: json.RawMessage(hosts), Soak: "10m"}}
	}
	closed := []v1.Window{{Start: "0 22 * * *", Duration: "2h"}}
	me := serving("me", oldRevision, time.Hour)
	meDown := with(me, func(m *Member) { m.NodeReady = false })
	upgrade, fromDown := Request{Host: me, Trials: []Trial{newRevision}}, Request{Host: meDown, Trials: []Trial{newRevision}}
	expedited, reboot := Request{Host: me, Trials: upgrade.Trials, Urgency: Expedited}, Request{Host: me, Trials: []Trial{token}}
	removal, repair := Request{Host: me, Urgency: Removal}, Request{Host: meDown, Urgency: Recovery}

	for name, tc := range map[string]struct {
		spec    v1.Rollout
		request Request
		other   Member
		want    v1.Reason
	}{
		"one at a time":                 {v1.Rollout{}, upgrade, busy, v1.ReasonWaitingForSlot},
		"a NotReady node counts":        {v1.Rollout{}, upgrade, down, v1.ReasonWaitingForSlot},
		"so does a cordoned one":        {v1.Rollout{}, upgrade, with(old, func(m *Member) { m.Cordoned = true }), v1.ReasonWaitingForSlot},
		"and an unreadable one":         {v1.Rollout{}, upgrade, with(old, func(m *Member) { m.Unreadable = true }), v1.ReasonWaitingForSlot},
		"and an unverified one":         {v1.Rollout{}, upgrade, with(old, func(m *Member) { m.Unverified = true }), v1.ReasonWaitingForSlot},
		"unless it is excused":          {v1.Rollout{}, upgrade, with(down, func(m *Member) { m.Excused = true }), ""},
		"or has never joined":           {v1.Rollout{}, upgrade, with(down, func(m *Member) { m.Joined = false }), ""},
		"a NotReady node needs no room": {v1.Rollout{}, fromDown, down, ""},
		"but waits for another change":  {v1.Rollout{}, fromDown, busy, v1.ReasonWaitingForSlot},
		"and for the window":            {v1.Rollout{Windows: closed}, fromDown, old, v1.ReasonOutsideWindow},
		"and for the canary":            {canary(`1`), fromDown, fresh, v1.ReasonWaitingForCanary},
		"its repair waits for neither":  {v1.Rollout{Paused: true, Windows: closed}, repair, with(old, func(m *Member) { m.Lent = true }), ""},
		"paused holds a reboot":         {v1.Rollout{Paused: true}, reboot, old, v1.ReasonPaused},
		"a window holds a reboot":       {v1.Rollout{Windows: closed}, reboot, old, v1.ReasonOutsideWindow},
		"neither holds a removal":       {v1.Rollout{Paused: true, Windows: closed}, removal, old, ""},
		"the budget does":               {v1.Rollout{}, removal, busy, v1.ReasonWaitingForSlot},
		"expedite skips the window":     {v1.Rollout{Windows: closed}, expedited, old, ""},
		"and the canary":                {canary(`["a"]`), expedited, old, ""},
		"but not a pause":               {v1.Rollout{Paused: true}, expedited, old, v1.ReasonPaused},
		"nor the budget":                {v1.Rollout{}, expedited, down, v1.ReasonWaitingForSlot},

		"the first to ask is the canary":      {canary(`1`), upgrade, old, ""},
		"the second waits for it":             {canary(`1`), upgrade, busy, v1.ReasonWaitingForCanary},
		"or joins it":                         {canary(`2`), upgrade, busy, ""},
		"a canary soaks":                      {canary(`1`), upgrade, fresh, v1.ReasonWaitingForCanary},
		"and then the rest go":                {canary(`1`), upgrade, soaked, ""},
		"not if it has gone down since":       {canary(`1`), upgrade, with(soaked, func(m *Member) { m.NodeReady = false }), v1.ReasonWaitingForCanary},
		"one that stayed down is replaced":    {canary(`1`), upgrade, stayedDown, ""},
		"but not by another that is down":     {canary(`1`), fromDown, stayedDown, v1.ReasonWaitingForCanary},
		"a named canary goes first":           {canary(`["a"]`), upgrade, old, v1.ReasonWaitingForCanary},
		"it waits for nobody":                 {canary(`[" ME ", "a"]`), upgrade, old, ""},
		"a misspelt one holds the pool":       {canary(`["b"]`), upgrade, soaked, v1.ReasonWaitingForCanary},
		"one on another release does not":     {canary(`["a"]`), upgrade, with(old, func(m *Member) { m.Version = "1.0.0" }), ""},
		"a lone reboot has no canary":         {canary(`["a"]`), reboot, old, ""},
		"a pool-wide one has":                 {canary(`["a"]`), reboot, with(old, func(m *Member) { m.Wants = []Trial{token} }), v1.ReasonWaitingForCanary},
		"no canaries means no wait for one":   {canary(`0`), upgrade, busy, ""},
		"an empty list means no wait for one": {canary(`[]`), upgrade, busy, ""},
	} {
		if got := Decide(Pool{Rules: parse(t, tc.spec), Others: []Member{tc.other}}, tc.request, noon); got.Reason != tc.want || got.Go() != (got.Why == "") {
			t.Errorf("%s: got %+v, want %q", name, got, tc.want)
		}
	}
	if got := Decide(Pool{Rules: parse(t, canary(`1`)), Others: []Member{fresh}}, upgrade, noon); !got.Until.Equal(noon.Add(9 * time.Minute)) {
		t.Errorf("the soak ends at %s", got.Until)
	}
	pinned := []Member{with(old, func(m *Member) { m.Version = "1.0.0" }), with(busy, func(m *Member) { m.Name = "b" })}
	if got := Decide(Pool{Rules: parse(t, canary(`["a"]`)), Others: pinned}, upgrade, noon); got.Reason != v1.ReasonWaitingForCanary {
		t.Errorf("with its named canary on another release the pool has none: %+v", got)
	}
}

func TestACanaryProvesNothingOfThePoolsSettingsThatItOverrides(t *testing.T) {
	rules := parse(t, v1.Rollout{Canary: &v1.Canary{Hosts: json.RawMessage(`["a"]`), Soak: "10m"}})
	overriding := func(m Member, settings ...string) Member {
		m.Overrides = sets.New(settings...)
		return m
	}
	canary, old := overriding(serving("a", newRevision, time.Hour), "x"), serving("b", oldRevision, time.Hour)
	changing := with(old, func(m *Member) { m.Changing, m.Trying = true, []Trial{newRevision} })
	soaking, soaked := serving("b", newRevision, time.Minute), serving("b", newRevision, time.Hour)
	for name, tc := range map[string]struct {
		overrides []string
		other     Member
		waits     bool
	}{
		"the first host without overrides goes":     {nil, old, false},
		"the next waits for it":                     {nil, changing, true},
		"and for its soak":                          {nil, soaking, true},
		"and then goes":                             {nil, soaked, false},
		"one like the canary waits for no other":    {[]string{"x"}, soaking, false},
		"nor does one that overrides more":          {[]string{"x", "y"}, soaking, false},
		"nor is one like the canary waited for":     {nil, overriding(changing, "x"), false},
		"the first that overrides another goes":     {[]string{"y"}, overriding(old, "y"), false},
		"the next like it waits":                    {[]string{"y"}, overriding(changing, "y"), true},
		"and then goes too":                         {[]string{"y"}, overriding(soaked, "y"), false},
		"one that overrides a third waits its turn": {[]string{"z"}, overriding(soaking, "y"), true},
		"and is then the first of its kind":         {[]string{"z"}, overriding(soaked, "y"), false},
	} {
		request := Request{Host: overriding(Member{Name: "me", Joined: true, NodeReady: true}, tc.overrides...), Trials: []Trial{newRevision}}
		if got := AwaitCanaries(Pool{Rules: rules, Others: []Member{canary, tc.other}}, request, noon); got.Go() == tc.waits {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	for _, other := range []Member{old, overriding(old, "y"), overriding(old, "x")} {
		if got := Proven(Pool{Rules: rules, Others: []Member{canary, other}}, "", "", newRevision, false, noon); got.Go() != other.Overrides.Has("x") {
			t.Errorf("beside %+v: got %+v", other, got)
		}
	}
}

func TestARevisionThatEveryHostOverridesHasNotPassed(t *testing.T) {
	rules := parse(t, v1.Rollout{Canary: &v1.Canary{Hosts: json.RawMessage(`1`)}})
	joined := with(serving("a", newRevision, time.Hour), func(m *Member) { m.Passed[0].Untried = true })
	unchanged := with(joined, func(m *Member) { m.Name, m.Overrides = "b", sets.New("x") })
	for name, tc := range map[string]struct {
		members       []Member
		first, proven bool
	}{
		"it has changed no host":         {[]Member{unchanged}, false, false},
		"a host has joined on all of it": {[]Member{unchanged, joined}, false, true},
		"it is the pool's first":         {[]Member{unchanged}, true, true},
	} {
		if got := Proven(Pool{Rules: rules, Others: tc.members}, "", "", newRevision, tc.first, noon); got.Go() != tc.proven {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestFailuresHaltTheirTrial(t *testing.T) {
	on := func(node string, trial Trial) Failure { return Failure{Trial: trial, Host: node, Node: node} }
	for name, tc := range map[string]struct {
		allowed  int
		failures []Failure
		trial    Trial
		halted   bool
	}{
		"a failure halts":                     {0, []Failure{on("a", newRevision)}, newRevision, true},
		"unless it is allowed for":            {1, []Failure{on("a", newRevision)}, newRevision, false},
		"a larger allowance lifts no halt":    {5, []Failure{{Trial: newRevision, Node: "a", Halted: true}}, newRevision, true},
		"a node counts once":                  {1, []Failure{on("a", newRevision), on("a", newRevision)}, newRevision, false},
		"an earlier release's failure counts": {0, []Failure{on("a", Trial{Kind: TrialRevision, ID: newRevision.OldID})}, newRevision, true},
		"another revision goes on":            {0, []Failure{on("a", newRevision)}, oldRevision, false},
		"a revision's does not hold a reboot": {0, []Failure{on("a", newRevision)}, token, false},
		"a reboot's holds one with any token": {0, []Failure{on("a", token)}, Trial{Kind: TrialReboot, ID: "tuesday"}, true},
	} {
		for _, urgency := range []Urgency{Ordinary, Expedited, Recovery} {
			request := Request{Host: serving("me", oldRevision, 0), Trials: []Trial{tc.trial}, Urgency: urgency}
			if got := Decide(Pool{Rules: &Rules{MaxFailures: tc.allowed}, Failures: tc.failures}, request, noon); (got.Reason == v1.ReasonRolloutHalted) != tc.halted {
				t.Errorf("%s, %q: got %+v", name, urgency, got)
			}
		}
	}
}

func TestAPercentageIsOfTheNodesThatCanServe(t *testing.T) {
	others := []Member{with(serving("a", oldRevision, 0), func(m *Member) { m.Changing = true }), serving("b", oldRevision, 0), serving("c", oldRevision, 0)}
	for range 6 {
		others = append(others, Member{Name: "never joined"}, Member{Name: "dead", Joined: true, Excused: true})
	}
	if got := Decide(Pool{Rules: &Rules{MaxUnavailable: intstr.FromString("25%")}, Others: others}, Request{Host: serving("me", oldRevision, 0)}, noon); got.Go() {
		t.Error("a second of four nodes may go")
	}
}

func TestAnyOrderOfRequestsKeepsTheBudgetAndFinishes(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		members := make([]Member, 1+random.IntN(12))
		for i := range members {
			members[i] = serving(fmt.Sprint("win-", i), oldRevision, time.Hour)
		}
		budget, canaries := 1+random.IntN(4), random.IntN(4)
		rules := &Rules{MaxUnavailable: intstr.FromInt(budget), CanaryCount: canaries}
		for done, turns := 0, 0; done < len(members); turns++ {
			i := random.IntN(len(members))
			pool := Pool{Rules: rules, Others: slices.Concat(members[:i], members[i+1:])}
			switch m := &members[i]; {
			case m.Changing:
				*m = serving(m.Name, newRevision, 0)
				done++
			case m.proof(oldRevision) != nil && Decide(pool, Request{Host: *m, Trials: []Trial{newRevision}}, noon).Go():
				m.Changing, m.Trying = true, []Trial{newRevision}
			}
			holding := len(names(members, func(m Member) bool { return m.Changing }))
			if holding > budget || done < canaries && done+holding > canaries || turns > 10000 {
				t.Fatalf("seed %d: budget %d, %d canaries, after %d turns: %+v", seed, budget, canaries, turns, members)
			}
		}
	}
}

func TestDetailsNameNoMoreThanTheMessage(t *testing.T) {
	for size, want := range map[int]string{
		5:         "[{0 HostChanging} {1 HostNotReady} {2 HostCordoned}]",
		largePool: "[{1 HostNotReady} {2 HostCordoned}]",
	} {
		pool := Pool{Rules: &Rules{}}
		for i := range size {
			pool.Others = append(pool.Others, serving(fmt.Sprint(i), oldRevision, time.Hour))
		}
		pool.Others[0].Changing, pool.Others[1].NodeReady, pool.Others[2].Cordoned = true, false, true
		pool.Others[3] = Member{Name: "orphan", Joined: true, Orphan: true, Unverified: true}
		got := Decide(pool, Request{Host: serving("me", oldRevision, time.Hour)}, noon).Details
		if fmt.Sprint(got.Hosts) != want || got.Cause != v1.CauseOrphanedNode || got.NodeName != "orphan" {
			t.Errorf("among %d: %+v", size, got)
		}
	}
}
