// Package windows is an in-memory model of a Windows Server machine, behind
// agent.Machine. It is strict where Windows is: files in use are locked, ACLs
// are inherited, services take time to stop, and a reboot ends everything.
//
// An idle Host runs no goroutine or timer of its own, and equal files share
// their memory across hosts, so that one process can hold thousands.
package windows

import (
	"sync"
	"time"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

// Well-known folders.
const (
	windowsDir = `C:\Windows`
	// System32 holds the built-in programs.
	System32 = windowsDir + `\System32`
)

// Options are the things about a Host that never change.
type Options struct {
	// Name is the first host name, in any case.
	Name string
	// IP is reported as the default address, and never dialled.
	IP string
	// Load chooses the program that an exe's content stands for. Content for
	// which it returns nil is not a Windows program. It must not call the Host.
	Load func(content []byte) Program
}

// Settings are the things about a Host that a test may change at any time.
type Settings struct {
	Build, Patch uint32
	Elevated     bool
	// ClockSkew is added to the real time.
	ClockSkew time.Duration
	// Speed is how many times faster than real the host's waits pass.
	Speed int
	// RebootDelay is how long a reboot keeps the host down, before Speed.
	RebootDelay time.Duration
	// RebootLoop keeps a newly enabled feature waiting for one more reboot.
	RebootLoop bool
	// PendingReboot names other parts of Windows that want a reboot. A boot
	// clears it.
	PendingReboot []string
	// Offline makes every connection from the host fail.
	Offline bool
	// AzureCompute is the JSON that Azure's metadata service has of the machine, if it is there.
	AzureCompute string
	// ReportLauncherPID gives a service the ID of the process that was started
	// for it, rather than of the descendant that contacted the manager.
	ReportLauncherPID bool
}

// Host is one machine. Its methods are safe for concurrent use.
type Host struct {
	options Options
	// running counts the goroutines that Close waits for.
	running sync.WaitGroup

	mu       sync.Mutex
	settings Settings
	hook     Hook

	drives         *entry
	capacity, used int64

	processes map[uint32]*Process
	lastPID   uint32
	images    []string
	pipes     map[string]*Process

	services map[string]*service
	starts   map[string]int64

	features   map[string]FeatureState
	firewall   []FirewallRule
	hns        networking
	scripts    []knownScript
	roots      [][]byte
	exclusions []string

	// nextName is the host name from the next boot on.
	name, nextName string

	// registry has values by key, both in capitals.
	registry map[string]map[string]protocol.RegistryContent
	// agentImage is the checksum of the last program that was launched as the agent.
	agentImage string

	power
	servicing
}

// New returns a running Server 2022 host with the Containers feature on.
func New(options Options) *Host {
	h := &Host{
		options:   options,
		name:      options.Name,
		nextName:  options.Name,
		settings:  Settings{Build: 20348, Patch: 2700, Elevated: true, Speed: 20, RebootDelay: 20 * time.Second},
		capacity:  200 << 30,
		processes: map[uint32]*Process{},
		lastPID:   1000,
		pipes:     map[string]*Process{},
		services:  map[string]*service{},
		starts:    map[string]int64{},
		features:  map[string]FeatureState{},
	}
	h.features[Containers] = FeatureOn
	h.scripts = append(h.scripts, knownScript{"-MpPreference", defender}, knownScript{"Rename-Computer", renameComputer},
		knownScript{"Microsoft.Update.Session", updateAgent}, knownScript{"('$false')", Returns("False")}, knownScript{".IsSystem", isSystem})
	h.install()
	h.boot()
	return h
}

// Settings returns the current settings.
func (h *Host) Settings() Settings {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.settings
}

// Configure changes the settings. change must not call the Host.
func (h *Host) Configure(change func(*Settings)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.settings)
}

// Close switches the host off for good, and waits for its programs to return.
func (h *Host) Close() {
	h.mu.Lock()
	h.closed = true
	h.halt()
	h.mu.Unlock()
	h.running.Wait()
}

// Now is the time by the host's clock.
func (h *Host) Now() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.now()
}

func (h *Host) now() time.Time { return time.Now().Add(h.settings.ClockSkew) }

// scaled is the real length of one of the host's waits.
func (h *Host) scaled(d time.Duration) time.Duration {
	return d / time.Duration(max(h.settings.Speed, 1))
}

// timer starts one of the host's waits. The caller does not hold the lock.
func (h *Host) timer(d time.Duration) *time.Timer {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.NewTimer(h.scaled(d))
}
