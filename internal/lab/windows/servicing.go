package windows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/winhost-dev/winhost/internal/agent"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/lab/standin"
)

// installTime is how long an update takes to install, before its reboot.
const installTime = 15 * time.Second

// Codes of wusa, DISM and the Setup log.
const (
	exitAlreadyInstalled = 0x240006
	exitInvalidPackage   = 0x8007000d
	exitNotApplicable    = 0x80240017
	exitInstallerBusy    = 1618
	exitUnknownPackage   = 0x800f0805
	exitInstallersFailed = 0x800f0922
)

// servicing is the state of Windows' updates.
type servicing struct {
	installed []installedUpdate
	// adding and removing take effect in a reboot.
	adding   []installedUpdate
	removing []string
	// committing means that the coming reboot was asked to install updates.
	committing bool
	installing *Process
	setupLog   []string
	offers     []Offer
}

type installedUpdate struct {
	standin.Update
	// byAgent means that Windows Update installed it, whose updates a plain restart skips.
	byAgent bool
	// from is the revision before it.
	from uint32
}

func (u installedUpdate) packageName() string {
	return fmt.Sprintf("Package_for_RollupFix~31bf3856ad364e35~amd64~~%d.%d.1.%s", u.Build, u.Revision, strings.TrimPrefix(u.KB, "KB"))
}

func hasKB(updates []installedUpdate, kb string) bool {
	return slices.ContainsFunc(updates, func(u installedUpdate) bool { return u.KB == kb })
}

// Updates are the KBs that are in effect, in order.
func (h *Host) Updates() (kbs []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, u := range h.installed {
		kbs = append(kbs, u.KB)
	}
	return kbs
}

// PodsCanStart is false while an update that breaks them has the last word.
func (h *Host) PodsCanStart() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !slices.ContainsFunc(h.installed, func(u installedUpdate) bool { return u.BreaksPods && u.Revision == h.settings.Patch })
}

func (h *Host) applies(u standin.Update) bool {
	return u.Build == h.settings.Build && (u.Revision == 0 || u.Revision > h.settings.Patch) && (u.After == "" || hasKB(h.installed, u.After))
}

// installUpdate returns an installer's exit code.
func (p *Process) installUpdate(u standin.Update, byAgent bool) (code uint32) {
	h := p.host
	_ = p.query(func() error {
		switch {
		case h.installing != nil && !h.installing.ended:
			code = exitInstallerBusy
		case hasKB(h.installed, u.KB), hasKB(h.adding, u.KB):
			code = exitAlreadyInstalled
		case !h.applies(u):
			code = exitNotApplicable
		case u.Error != 0:
			code = u.Error
		default:
			h.installing = p
		}
		return nil
	})
	if code != 0 || !p.Sleep(installTime) {
		return code
	}
	_ = p.query(func() error {
		h.installing, h.adding = nil, append(h.adding, installedUpdate{Update: u, byAgent: byAgent})
		return nil
	})
	return exitRebootDue
}

// commitUpdates is the servicing that a boot does.
func (h *Host) commitUpdates() {
	for _, name := range h.removing {
		i := slices.IndexFunc(h.installed, func(u installedUpdate) bool { return u.packageName() == name })
		h.settings.Patch = min(h.settings.Patch, h.installed[i].from)
		h.logSetup(2, h.installed[i].KB, 5000, 0)
		h.installed = slices.Delete(h.installed, i, i+1)
	}
	adding := h.adding
	h.adding, h.removing = nil, nil
	for _, u := range adding {
		switch {
		case u.byAgent && !h.committing:
			h.adding = append(h.adding, u)
		case u.Reverts:
			h.logSetup(3, u.KB, 5112, exitInstallersFailed)
		default:
			u.from, h.settings.Patch = h.settings.Patch, max(h.settings.Patch, u.Revision)
			h.installed = append(h.installed, u)
			h.logSetup(2, u.KB, 5112, 0)
		}
	}
	h.committing = false
}

func (h *Host) logSetup(id int, kb string, state int, code uint32) {
	h.setupLog = append(h.setupLog, fmt.Sprintf(`<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>`+
		`<Provider Name='Microsoft-Windows-Servicing'/><EventID>%d</EventID><TimeCreated SystemTime='%s'/></System><UserData>`+
		`<CbsPackageChangeState xmlns='http://manifests.microsoft.com/win/2004/08/windows/setup_provider'><PackageIdentifier>%s</PackageIdentifier>`+
		`<IntendedPackageState>%d</IntendedPackageState><IntendedPackageStateTextized>Ge`+"\x84"+`ndert</IntendedPackageStateTextized>`+
		`<ErrorCode>%#x</ErrorCode></CbsPackageChangeState></UserData></Event>`, id, h.now().UTC().Format(time.RFC3339Nano), kb, state, code))
}

func wevtutil(p *Process) uint32 {
	if args := p.Args(); len(args) < 2 || args[0] != "qe" || args[1] != "Setup" || !slices.Contains(args, "/rd:true") || !slices.Contains(args, "/f:xml") {
		return say(p, uint32(agent.ErrInvalidParameter), "Ung\x81ltige Option.")
	}
	var events []string
	_ = p.query(func() error { events = slices.Clone(p.host.setupLog); return nil })
	slices.Reverse(events)
	return say(p, 0, strings.Join(events, "\r\n"))
}

// isSystem reports whether a process comes from a service, and so from no network logon.
func (p *Process) isSystem() bool { return p.serviceRun != nil }

func wusa(p *Process) uint32 {
	args := p.Args()
	if len(args) != 3 || !strings.HasSuffix(args[0], ".msu") || !slices.Equal(args[1:], []string{"/quiet", "/norestart"}) {
		return uint32(agent.ErrInvalidParameter)
	}
	if !p.isSystem() {
		return uint32(agent.ErrAccessDenied)
	}
	return p.installPackage(args[0])
}

func (p *Process) installPackage(path string) uint32 {
	file, err := p.Files().OpenFile(path, Mode{Read: true, Share: ShareRead | ShareWrite})
	if err != nil {
		return uint32(agent.ErrFileNotFound)
	}
	u, ok := standin.ReadPackage(file)
	_ = file.Close()
	if !ok {
		return exitInvalidPackage
	}
	return p.installUpdate(u, false)
}

func dismListPackages(p *Process) uint32 {
	table := "Package Identity | State | Release Type | Install Time\r\n" +
		"Package_for_ServicingStack_2692~31bf3856ad364e35~amd64~~20348.2692.1.0 | Installed | Security Update | 9/6/2024 12:02 AM\r\n"
	_ = p.query(func() error {
		for _, u := range p.host.installed {
			state := "Installed"
			if slices.Contains(p.host.removing, u.packageName()) {
				state = "Uninstall Pending"
			}
			table += u.packageName() + "   | " + state + " | Security Update | 1/9/2030 1:00 AM\r\n"
		}
		return nil
	})
	return say(p, 0, table)
}

func dismRemovePackage(p *Process, name string) uint32 {
	code := uint32(exitUnknownPackage)
	_ = p.query(func() error {
		if h := p.host; slices.ContainsFunc(h.installed, func(u installedUpdate) bool { return u.packageName() == name }) {
			h.removing, code = protocol.AppendNew(h.removing, name), exitRebootDue
		}
		return nil
	})
	return code
}
