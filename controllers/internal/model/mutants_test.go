package model

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var runMutants = flag.Bool("model.mutants", false, "take each rule out of the operator in turn, and see that the model notices")

const (
	checkout    = "../../.."
	hostPackage = "controllers/internal/windowshost/"
)

// mutants each take one rule out of the operator, by replacing some of its source.
var mutants = []struct {
	promise        int
	rule           string
	file, old, new string
}{
	{1, "a NoExecute taint is withheld", hostPackage + "node.go", "node.EvictingTaints(p.Node, nodeSpec, claim)", "[]corev1.Taint{}"},
	{2, "a node that is down waits too", "internal/rollout/rollout.go", "if request.Urgency == Ordinary {", "if request.Urgency == Ordinary && request.Host.NodeReady {"},
	{3, "pods are checked", hostPackage + "driver/verify.go", "if probe == nil && len(d.Before.DaemonPods) == 0 {", "if !d.Has(record.Upgrading) || probe == nil && len(d.Before.DaemonPods) == 0 {"},
	{3, "a pod starts after a patch", "internal/disruption/patch.go", "NeedsPod: true,", ""},
	{5, "a patch has a trial", "internal/disruption/patch.go", "h.try(d, PatchTrial(h.Work.Patch.ID))", "_ = h"},
	{4, "a person's cordon counts", "internal/rollout/rollout.go", "|| m.Cordoned ||", "||"},
	{4, "a percentage is of joined nodes", "internal/rollout/budget.go", "scaled(limit, joined)", "scaled(limit, calm+len(members)+1)"},
	{5, "failures halt a pool", "internal/rollout/trial.go", "if halted || len(hosts) > pool.Rules.MaxFailures {", "if halted && len(hosts) == 0 {"},
	{5, "a join gets the last good revision", hostPackage + "references/lastgood.go", "if !p.ForJoin || p.Pool == nil {", "if p.Record != nil {"},
	{6, "a new client CA restarts nothing", "internal/plan/kubelet.go", `"clientCAFile": in.configPath(clientCAFile)`, `"clientCAFile": in.configPath(protocol.Digest([]byte(in.Cluster.ClientCA)))`},
	{7, "records are written against their version", "internal/cluster/record/configmap.go", "ResourceVersion: e.version, ", ""},
	{7, "a call checks the lease", hostPackage + "machine/caller.go", "return c.env.Leading()", "return nil"},
	{8, "absence is credited", hostPackage + "driver/deadline.go", "r.Presence.Away(last, r.Now, usual)", "time.Duration(0)"},
	{9, "a cordon is put back", hostPackage + "driver/drain.go", "d.Drain.Done, d.Drain.NewestPod = false, time.Time{}", "if d.Committed() {\nd.Drain.CordonedAt = time.Time{}\nreturn outcome.Next\n}"},
	{10, "force keeps the grace period", "internal/cluster/node/drain.go", "*metav1.NewPreconditionDeleteOptions(string(pod.UID))", "*metav1.NewDeleteOptions(0)"},
	{12, "a revision needs approval", "internal/rollout/approval.go", "return !r.ManualApproval ||", "return r.Soak >= 0 ||"},
	{12, "earlier pools go first", "internal/rollout/rollout.go", "d = AwaitEarlier(pool, request, now)", "d = Decision{}"},
	{12, "a rack has a budget", "internal/rollout/rollout.go", "return awaitSpread(pool, request.Host)", "return Decision{}"},
	{12, "a gate holds the drain", hostPackage + "driver/hooks.go", "if d.Drain == nil || len(", "if d.Drain != nil || len("},
	{10, "volumes detach first", hostPackage + "driver/drain.go", "len(volumes) > 0 && !overdue", "false"},
}

// Without -model.mutants this only checks that each mutant still applies.
func TestTheModelFailsWithoutEachRule(t *testing.T) {
	for _, m := range mutants {
		t.Run(fmt.Sprint(m.promise, " ", m.rule), func(t *testing.T) {
			path, err := filepath.Abs(filepath.Join(checkout, m.file))
			source, readErr := os.ReadFile(path)
			if err != nil || readErr != nil || strings.Count(string(source), m.old) != 1 {
				t.Fatalf("%s does not have %q once: %v", m.file, m.old, errors.Join(err, readErr))
			}
			if !*runMutants {
				return
			}
			mutated, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
			replace, err := json.Marshal(map[string]any{"Replace": map[string]string{path: mutated}})
			if err := errors.Join(err, os.WriteFile(overlay, replace, 0o600), os.WriteFile(mutated, []byte(strings.Replace(string(source), m.old, m.new, 1)), 0o600)); err != nil {
				t.Fatal(err)
			}
			output, _ := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-failfast", "-skip", "TestTheModelFails", ".",
				"-model.sequences=1000", fmt.Sprint("-model.promises=", m.promise)).CombinedOutput()
			if !strings.Contains(string(output), fmt.Sprintf("promise %d (", m.promise)) {
				t.Errorf("the model did not find the promise broken:\n%s", output[:min(len(output), 2000)])
			}
		})
	}
}
