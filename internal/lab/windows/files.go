package windows

import (
	"errors"
	"io"

	"github.com/winhost-dev/winhost/internal/agent"
)

// Files is the file system as one process sees it. It is an agent.FileSystem,
// whose documentation applies.
type Files struct{ c caller }

// Files returns the process's view of the file system, which no Hook sees.
func (p *Process) Files() Files { return Files{caller{Process: p}} }

func (f Files) look(op, path string, rule linkRule, act func(*entry) error) error {
	return pathError(op, path, f.c.query(func() error {
		e, err := f.c.host.find(path, rule)
		if err != nil {
			return err
		}
		return act(e)
	}))
}

// Stat describes path, without following a link.
func (f Files) Stat(path string) (info agent.FileInfo, err error) {
	err = f.look("stat", path, keepLink, func(e *entry) error { info = e.info(); return nil })
	return info, err
}

// ReadDir lists a folder in the order of its names.
func (f Files) ReadDir(path string) (infos []agent.FileInfo, err error) {
	err = f.look("list", path, followLink, func(e *entry) error {
		if !e.isDir() {
			return errNotADirectory
		}
		for _, child := range e.sorted() {
			infos = append(infos, child.info())
		}
		return nil
	})
	if errors.Is(err, agent.ErrFileNotFound) {
		err = pathError("list", path, agent.ErrPathNotFound)
	}
	return infos, err
}

// Security returns the owner and ACL of path.
func (f Files) Security(path string) (security agent.Security, err error) {
	err = f.look("read the ACL of", path, keepLink, func(e *entry) error { security = e.security(); return nil })
	return security, err
}

// FreeBytes is the space left on the disk.
func (f Files) FreeBytes(path string) (free uint64, err error) {
	err = f.look("measure", path, followLink, func(*entry) error { free = uint64(f.c.host.free()); return nil })
	return free, err
}

// OpenFile opens path in any mode.
func (f Files) OpenFile(path string, mode Mode) (file *File, err error) {
	err = f.c.query(func() error { file, err = f.c.open(path, mode); return err })
	return file, pathError("open", path, err)
}

// Open opens path for reading, and denies others nothing.
func (f Files) Open(path string) (io.ReadSeekCloser, error) {
	file, err := f.OpenFile(path, Mode{Read: true, Share: ShareRead | ShareWrite | ShareDelete})
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Checksum reads path as Open does.
func (f Files) Checksum(path string) (sum string, err error) {
	file, err := f.OpenFile(path, Mode{Read: true, Share: ShareRead | ShareWrite | ShareDelete})
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	err = file.use("read", true, func() error { sum = file.entry.content.checksum(); return nil })
	return sum, err
}

// ReadFile returns the content of path.
func (f Files) ReadFile(path string) ([]byte, error) {
	file, err := f.OpenFile(path, Mode{Read: true, Share: ShareRead | ShareWrite})
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(file)
}

// Create makes a file that does not exist yet.
func (f Files) Create(path string) (io.WriteCloser, error) {
	if err := f.c.announce(OpCreate, path); err != nil {
		return nil, pathError("create", path, err)
	}
	file, err := f.OpenFile(path, Mode{Write: true, Create: true, New: true, Share: ShareRead | ShareWrite})
	if err != nil {
		return nil, err
	}
	return &createdFile{file: file, c: f.c, path: path}, nil
}

// createdFile shows the hook the steps of writing a file.
type createdFile struct {
	file    *File
	c       caller
	path    string
	written bool
}

func (w *createdFile) Write(b []byte) (int, error) {
	if !w.written {
		if err := w.c.announce(OpWrite, w.path); err != nil {
			return 0, pathError("write", w.path, err)
		}
		w.written = true
	}
	return w.file.Write(b)
}

func (w *createdFile) Close() error {
	flushErr := w.c.announce(OpFlush, w.path)
	if err := w.file.Close(); err != nil {
		return err
	}
	return pathError("flush", w.path, flushErr)
}

// Truncate empties a file.
func (f Files) Truncate(path string) error {
	return pathError("truncate", path, f.c.change(OpTruncate, path, func() error {
		mode := Mode{Write: true, Truncate: true, Share: ShareRead | ShareWrite | ShareDelete}
		_, err := f.c.host.openEntry(path, mode, agent.SIDAdministrators)
		return err
	}))
}

// Symlink makes a link to a file.
func (f Files) Symlink(path, name string) error {
	return pathError("link", path, f.c.change(OpCreate, path, func() error { return f.c.host.link(path, name) }))
}

// Mkdir makes one folder.
func (f Files) Mkdir(path string, access agent.Access) error {
	return pathError("mkdir", path, f.c.change(OpMkdir, path, func() error {
		at, err := f.c.host.locate(path, keepLink)
		switch {
		case err != nil:
			return err
		case at.entry != nil && at.entry.isDrive():
			return agent.ErrAccessDenied
		case at.entry != nil:
			return agent.ErrAlreadyExists
		}
		if dir := f.c.host.add(at, newDir(), agent.SIDAdministrators); access == agent.Private {
			dir.protect(agent.SIDAdministrators, privateACL)
		}
		return nil
	}))
}

// Protect gives a folder the private ACL. What is in it keeps its owner.
func (f Files) Protect(path string) error {
	if err := f.c.announce(OpProtect, path); err != nil {
		return pathError("protect", path, err)
	}
	return f.look("protect", path, keepLink, func(e *entry) error {
		e.protect(agent.SIDAdministrators, privateACL)
		return nil
	})
}

// Rename moves a file or folder, and replaces a file that is not in use.
func (f Files) Rename(oldPath, newPath string) error {
	return pathError("rename", oldPath+" to "+newPath,
		f.c.change(OpRename, newPath, func() error { return f.c.host.rename(oldPath, newPath) }))
}

// Remove deletes a file, an empty folder or a link.
func (f Files) Remove(path string) error {
	return pathError("remove", path, f.c.change(OpRemove, path, func() error { return f.c.host.remove(path) }))
}

// Lock holds path, shared with nobody, and deletes it on release.
func (f Files) Lock(path string) (io.Closer, error) {
	var file *File
	err := f.c.change(OpLock, path, func() (err error) {
		if file, err = f.c.open(path, Mode{Read: true, Write: true, Create: true}); err == nil {
			file.deleteOnClose = true
		}
		return err
	})
	if err != nil {
		return nil, pathError("lock", path, err)
	}
	return file, nil
}
