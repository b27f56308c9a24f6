// Package agent is what runs on a Windows host. Its logic sees Windows only
// through Machine, which the win32 subpackage and the lab's model both provide.
package agent

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

// Machine is the part of Windows that the agent uses. Paths are absolute, with
// backslashes. A failure that Windows reports by number wraps an Errno.
type Machine struct {
	Files     FileSystem
	Services  ServiceManager
	Processes ProcessTable
	System    System
	Network   HostNetwork
	Roots     CertificateStore
	Registry  Registry
}

// FileSystem is NTFS. Names are compared without case.
type FileSystem interface {
	// Stat does not follow a link.
	Stat(path string) (FileInfo, error)
	ReadDir(path string) ([]FileInfo, error)
	// Open follows links, and lets others go on writing, renaming and deleting.
	Open(path string) (io.ReadSeekCloser, error)
	// Checksum is the SHA-256, in hex, of what Open would give.
	Checksum(path string) (string, error)
	// Create makes a file that does not exist yet. Close flushes it to disk.
	Create(path string) (io.WriteCloser, error)
	// Truncate empties a file, even one that a Go program has open to append.
	Truncate(path string) error
	// Mkdir makes one folder, with its ACL set in the same call.
	Mkdir(path string, access Access) error
	// Protect gives an existing folder the owner and ACL of Private, and passes
	// them down to what inherits from it.
	Protect(path string) error
	// Security does not follow a link.
	Security(path string) (Security, error)
	// Symlink makes a symbolic link to a file in the same folder, given by its name.
	Symlink(path, name string) error
	// Rename moves a file or folder, and replaces a file at newPath.
	Rename(oldPath, newPath string) error
	// Remove deletes a file (read-only too), an empty folder, or a link itself.
	Remove(path string) error
	// Lock holds path open, shared with nobody, until Close or the end of the
	// process. The file goes with the lock. A held lock is ErrSharingViolation.
	Lock(path string) (io.Closer, error)
	// FreeBytes is the space left on the volume of an existing path.
	FreeBytes(path string) (uint64, error)
}

// FileInfo describes one directory entry.
type FileInfo struct {
	Name     string
	Size     int64
	Modified time.Time
	Dir      bool
	// Link is true for any reparse point: symbolic link, junction or mount.
	Link bool
}

// Access chooses the ACL of a new folder.
type Access int

const (
	// Inherited takes the parent's entries.
	Inherited Access = iota
	// Private is owned by Administrators, inherits nothing, and gives full
	// control to SYSTEM and Administrators alone.
	Private
)

// SID is a Windows security identifier. Account names are localised; SIDs are not.
type SID string

// Well-known SIDs.
const (
	SIDEveryone           SID = "S-1-1-0"
	SIDCreatorOwner       SID = "S-1-3-0"
	SIDAuthenticatedUsers SID = "S-1-5-11"
	SIDSystem             SID = "S-1-5-18"
	SIDAdministrators     SID = "S-1-5-32-544"
	SIDUsers              SID = "S-1-5-32-545"
	SIDTrustedInstaller   SID = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"
)

// Security is a file's owner and the allow entries of its ACL, inherit-only
// ones included. A null ACL is a writing Grant to Everyone.
type Security struct {
	Owner  SID
	Grants []Grant
}

// Grant is one allow entry.
type Grant struct {
	SID SID
	// Write is true for any right to add, change or delete data, or to change
	// the ACL or the owner.
	Write bool
}

// ServiceManager is the service control manager. No handle outlives a call.
type ServiceManager interface {
	Config(name string) (ServiceConfig, error)
	Status(name string) (ServiceStatus, error)
	// Create makes a service that runs in its own process as LocalSystem.
	Create(name string, config ServiceConfig) error
	// Configure replaces the whole of config; empty lists are cleared.
	Configure(name string, config ServiceConfig) error
	// SetRecovery restarts the service after each failure, crash or not, with
	// these delays. The last repeats.
	SetRecovery(name string, delays []time.Duration) error
	// Start returns when the process has contacted the manager.
	Start(name string) error
	// Stop sends the control and does not wait.
	Stop(name string) error
	// Delete marks the service for deletion.
	Delete(name string) error
	// Deleted reports whether the service is marked for deletion. One that
	// still runs looks healthy, yet nothing that depends on it can start.
	Deleted(name string) (bool, error)
	// Dependents lists the active services that need this one, directly or
	// not, in the order in which to stop them.
	Dependents(name string) ([]string, error)
}

// ServiceConfig is a service's stored configuration.
type ServiceConfig struct {
	DisplayName string
	// CommandLine is the raw line, quotes and all.
	CommandLine  string
	Start        protocol.StartType
	Dependencies []string
	// Environment holds NAME=value entries, which apply at the next start.
	Environment []string
	// Private first closes the configuration, for good, to all but SYSTEM and
	// Administrators. Config need not report it.
	Private bool
}

// ServiceStatus is what a service is doing now.
type ServiceStatus struct {
	State ServiceState
	PID   uint32
	// ExitCode is the Win32 or service-specific code of the last stop.
	ExitCode uint32
}

// ServiceState has the values of SERVICE_STOPPED and its siblings.
type ServiceState uint32

// Service states.
const (
	Stopped      ServiceState = 1
	StartPending ServiceState = 2
	StopPending  ServiceState = 3
	Running      ServiceState = 4
)

// ProcessTable finds and runs programs.
type ProcessTable interface {
	// List leaves out processes whose image cannot be read.
	List() ([]ProcessInfo, error)
	// Open pins a process, so that its ID cannot be reused. One that is gone is
	// ErrInvalidParameter.
	Open(pid uint32) (Process, error)
	// Run waits for a program, which gets none of the caller's standard
	// streams. A non-zero exit code is not an error.
	Run(ctx context.Context, program string, args ...string) (RunResult, error)
}

// ProcessInfo describes a running process.
type ProcessInfo struct {
	PID, ParentPID uint32
	// Image is the full path of the program.
	Image string
}

// Process is an open handle on a process.
type Process interface {
	// Wait reports whether the process ended within the time.
	Wait(timeout time.Duration) (bool, error)
	Terminate() error
	Close() error
}

// RunResult is how a program ended.
type RunResult struct {
	ExitCode uint32
	// Output is both streams, in the console's code page and language.
	Output []byte
}

// System is the rest of the machine.
type System interface {
	Facts() (protocol.Facts, error)
	// Executable is the path of the running agent.
	Executable() (string, error)
	// Dial opens a TCP connection from the host.
	Dial(ctx context.Context, address string) (net.Conn, error)
	// AskRuntime calls CRI's Version on a named pipe. It fails with ErrNoCRI if
	// the server there will never answer.
	AskRuntime(ctx context.Context, pipe string) error
	// Listener is the process that listens on an IPv4 TCP port, or 0 if none is known.
	Listener(port uint16) uint32
	// Restart schedules one. With installUpdates, Windows first finishes those that wait for it.
	Restart(delay time.Duration, installUpdates bool) error
	Now() time.Time
	// Sleep returns early, with the context's error, if that ends.
	Sleep(ctx context.Context, d time.Duration) error
}

// ErrNoCRI is from a containerd whose CRI plugin did not load.
var ErrNoCRI = errors.New("it runs, and serves no CRI")
