//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// peakMemory is the most that the running operator has had resident, in MB.
func (f *fleet) peakMemory() float64 {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", f.Operator.PID())))), "VmHWM:")
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) * 1024 / 1e6
}

// processorTime is in seconds, by program. This process is the simulated hosts.
type processorTime map[string]float64

func processorTimes() processorTime {
	const ticksPerSecond = 100
	times, self := processorTime{}, strconv.Itoa(os.Getpid())
	for _, path := range must(filepath.Glob("/proc/[0-9]*/stat")) {
		stat, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		pid, rest, _ := strings.Cut(string(stat), " (")
		name, rest, _ := strings.Cut(rest, ") ")
		fields := strings.Fields(rest)
		if pid == self {
			name = "simulated hosts"
		} else if fields[1] != self {
			continue
		}
		times[name] += (must(strconv.ParseFloat(fields[11], 64)) + must(strconv.ParseFloat(fields[12], 64))) / ticksPerSecond
	}
	return times
}

// since is what has been used from then until now.
func (before processorTime) since() processorTime {
	used := processorTimes()
	for name := range used {
		used[name] -= before[name]
	}
	return used
}

// operator goes by the name that Linux has cut to 15 bytes.
func (t processorTime) operator() float64 { return t["winhost-operato"] }

func (t processorTime) controlPlane() float64 {
	return t["kube-apiserver"] + t["etcd"] + t["kube-controller"]
}

func (t processorTime) hosts() float64 { return t["simulated hosts"] }

func (t processorTime) String() string {
	return fmt.Sprintf("control plane %.1f s, simulated hosts %.1f s, operator %.1f s", t.controlPlane(), t.hosts(), t.operator())
}
