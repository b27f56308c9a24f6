//go:build bench

package bench

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	runs      = flag.Int("runs", 3, "How often each timing is taken.")
	largeRuns = flag.Int("large-runs", 1, "The same for the large fleet, which takes several minutes a run.")
	large     = flag.Int("hosts", 1000, "The size of the large fleet. The small one is a tenth of it.")
	largest   = flag.Int("largest", 5000, "The size of the largest fleet, or 0 for none.")
	limit     = flag.Duration("limit", 30*time.Minute, "When a join or a rollout of the largest fleet is given up.")
	profile   = flag.String("pprof", "0", "Where the operator serves its profiler, such as 127.0.0.1:6060.")
	plotFile  = flag.String("plot", "", "Where to write the plot of time and memory against fleet size.")
)

func TestMain(m *testing.M) {
	if flag.Parse(); *runs < 1 || *largeRuns < 1 || *large < 10 {
		fmt.Fprintln(os.Stderr, "-runs and -large-runs must be at least 1, and -hosts at least 10")
		os.Exit(2)
	}
	// This process is the simulated hosts, whose garbage is no part of what is measured.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(6 << 30)
	code := m.Run()
	if flagSet("test.bench") && code == 0 && len(table) == 0 {
		fmt.Fprintln(os.Stderr, "Nothing was measured. BENCH is Upload, Cordon, Fleet, LargeRelease, LargePatch, SilentNeighbours, HostileFiles or LargeInventory.")
		code = 2
	}
	printTable()
	os.Exit(code)
}

func flagSet(name string) (set bool) {
	flag.Visit(func(f *flag.Flag) { set = set || f.Name == name })
	return set
}

// row is one line of the table. A target that is missed is printed, and fails nothing.
type row struct {
	order                     int
	measure, target, measured string
	met                       bool
}

var table []row

func report(order int, measure, target string, met bool, format string, args ...any) {
	table = append(table, row{order, measure, target, fmt.Sprintf(format, args...), met})
}

func printTable() {
	if len(table) == 0 {
		return
	}
	slices.SortStableFunc(table, func(a, b row) int { return cmp.Compare(a.order, b.order) })
	fmt.Print("\nThe hosts are simulated. Timings are the median, then the lowest and the highest.\n\n| Measure | Target | Measured | Met |\n|---|---|---|---|\n")
	for _, r := range table {
		fmt.Printf("| %s | %s | %s | %s |\n", r.measure, r.target, r.measured, map[bool]string{true: "yes", false: "**no**"}[r.met])
	}
}

// samples are repeats of one measurement.
type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[len(s)/2] + sorted[(len(s)-1)/2]) / 2
}

// text gives the median with its unit, and the spread.
func (s samples) text(decimals int, unit string) string {
	median := strings.TrimSpace(fmt.Sprintf("%.*f %s", decimals, s.median(), unit))
	if len(s) == 1 {
		return median
	}
	return fmt.Sprintf("%s (%.*f to %.*f)", median, decimals, slices.Min(s), decimals, slices.Max(s))
}

func timed(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
