package windows

import (
	"errors"
	"io/fs"

	"github.com/winhost-dev/winhost/internal/agent"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/windows/powershell"
)

// SFTPServer is the image of the process that serves an SFTP session.
const SFTPServer = System32 + `\OpenSSH\sftp-server.exe`

// install lays out a fresh disk.
func (h *Host) install() {
	h.drives = newDir()
	// The paths are constant and the disk is empty, so nothing here can fail.
	for path, acl := range map[string][]ace{
		windowsDir: systemACL, `C:\Program Files`: systemACL, `C:\Users`: systemACL, `C:\ProgramData`: driveACL,
	} {
		dir, _ := h.mkdirAll(path, agent.SIDSystem)
		dir.protect(agent.SIDSystem, acl)
	}
	for path, program := range map[string]Program{
		System32 + `\Dism.exe`: dism, System32 + `\netsh.exe`: netsh, System32 + `\shutdown.exe`: shutdown, SFTPServer: nil,
		System32 + `\wusa.exe`: wusa, System32 + `\wevtutil.exe`: wevtutil,
		protocol.Join(System32, powershell.Program): windowsPowerShell,
	} {
		file, _ := h.writeFile(path, []byte(exeMagic), agent.SIDTrustedInstaller)
		file.builtin = program
	}
}

func (h *Host) mkdirAll(path string, owner agent.SID) (*entry, error) {
	names, err := split(path)
	if err != nil {
		return nil, err
	}
	dir := h.drives.children[names[0]]
	if dir == nil {
		dir = h.add(place{dir: h.drives, name: names[0]}, newDir(), owner)
		dir.protect(agent.SIDTrustedInstaller, driveACL)
	}
	for _, name := range names[1:] {
		at, err := h.locate(protocol.Join(dir.path(), name), followLink)
		if err != nil {
			return nil, err
		}
		if dir = at.entry; dir == nil {
			dir = h.add(at, newDir(), owner)
		} else if !dir.isDir() {
			return nil, agent.ErrAlreadyExists
		}
	}
	return dir, nil
}

func (h *Host) writeFile(path string, data []byte, owner agent.SID) (*entry, error) {
	if _, err := h.mkdirAll(protocol.Dir(path), owner); err != nil {
		return nil, err
	}
	e, err := h.openEntry(path, Mode{Write: true, Create: true, Truncate: true, Share: ShareRead | ShareWrite}, owner)
	if err != nil {
		return nil, err
	}
	if err := h.resize(e, int64(len(data))); err != nil {
		return nil, err
	}
	e.content.writeAt(data, 0)
	e.content.share()
	return e, nil
}

func (h *Host) edit(op, path string, act func() error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return pathError(op, path, act())
}

func (h *Host) with(op, path string, rule linkRule, act func(*entry)) error {
	return h.edit(op, path, func() error {
		e, err := h.find(path, rule)
		if err == nil {
			act(e)
		}
		return err
	})
}

// ReadFile returns the content of path, even if the file is locked.
func (h *Host) ReadFile(path string) (data []byte, err error) {
	err = h.edit("read", path, func() error {
		e, err := h.find(path, followLink)
		if err != nil {
			return err
		}
		if e.isDir() {
			return agent.ErrAccessDenied
		}
		data = e.content.bytes()
		return nil
	})
	return data, err
}

// WriteFile writes a file as an administrator, making its folders as needed.
func (h *Host) WriteFile(path string, data []byte) error {
	return h.edit("write", path, func() error { _, err := h.writeFile(path, data, agent.SIDAdministrators); return err })
}

// Plant is WriteFile for OrdinaryUser, who owns all that it makes. It does not
// ask whether the ACLs allow that.
func (h *Host) Plant(path string, data []byte) error {
	return h.edit("plant", path, func() error { _, err := h.writeFile(path, data, OrdinaryUser); return err })
}

// MkdirAll makes a folder and those above it, and a drive if need be.
func (h *Host) MkdirAll(path string) error {
	return h.edit("mkdir", path, func() error { _, err := h.mkdirAll(path, agent.SIDAdministrators); return err })
}

// MakeProfile makes the profile folder of the user who logs in.
func (h *Host) MakeProfile(path string) error {
	return h.edit("mkdir", path, func() error {
		dir, err := h.mkdirAll(path, agent.SIDSystem)
		if err == nil {
			dir.protect(agent.SIDSystem, profileACL)
		}
		return err
	})
}

// Link makes a reparse point at path. A relative target starts at its folder.
func (h *Host) Link(path, target string) error {
	return h.edit("link", path, func() error { return h.link(path, target) })
}

func (h *Host) link(path, target string) error {
	at, err := h.locate(path, keepLink)
	if err != nil {
		return err
	}
	if at.entry != nil {
		return agent.ErrAlreadyExists
	}
	link := h.add(at, &entry{target: target}, agent.SIDAdministrators)
	end, err := h.find(path, followLink)
	link.linksDir = err == nil && end.isDir()
	return nil
}

// SetReadOnly gives a file the attribute that keeps it from being written or
// replaced.
func (h *Host) SetReadOnly(path string) error {
	return h.with("set the attributes of", path, followLink, func(e *entry) { e.readOnly = true })
}

// RemoveAll deletes path and all below it, as far as the locks allow.
func (h *Host) RemoveAll(path string) error {
	return h.edit("remove", path, func() error {
		e, err := h.find(path, keepLink)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		return h.removeTree(e)
	})
}

func (h *Host) removeTree(e *entry) error {
	var errs []error
	for _, child := range e.sorted() {
		errs = append(errs, h.removeTree(child))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return h.remove(e.path())
}

// Exists reports whether a file, folder or link has that path.
func (h *Host) Exists(path string) bool {
	return h.with("stat", path, keepLink, func(*entry) {}) == nil
}

// List returns the names in a folder, in order. A missing folder has none.
func (h *Host) List(dir string) (names []string) {
	_ = h.with("list", dir, followLink, func(e *entry) {
		for _, child := range e.sorted() {
			names = append(names, child.name)
		}
	})
	return names
}

// Walk returns the full paths of all files and links below dir, in order.
func (h *Host) Walk(dir string) (paths []string) {
	var visit func(*entry)
	visit = func(e *entry) {
		for _, child := range e.sorted() {
			if child.isDir() {
				visit(child)
			} else {
				paths = append(paths, child.path())
			}
		}
	}
	_ = h.with("walk", dir, followLink, visit)
	return paths
}

// FreeBytes is the space left. All drives draw on the same.
func (h *Host) FreeBytes() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.free()
}

// SetFreeBytes resizes the disk so that this much is left.
func (h *Host) SetFreeBytes(free int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.capacity = h.used + free
}
