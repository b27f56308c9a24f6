package windows

import (
	"io"
	"io/fs"
	"slices"

	"github.com/winhost-dev/winhost/internal/agent"
)

// Share is what an open file lets others do.
type Share uint8

// The share modes of CreateFile.
const (
	ShareRead Share = 1 << iota
	ShareWrite
	ShareDelete
)

// Mode says how to open a file.
type Mode struct {
	Read, Write bool
	// Append makes every Write go to the end.
	Append bool
	// Create makes a file that is missing, and New refuses one that is not.
	Create, New bool
	Truncate    bool
	Share       Share
}

// GoAppend is how a Go program opens its log: others can read and empty the
// file, but not rename or delete it.
var GoAppend = Mode{Write: true, Append: true, Create: true, Share: ShareRead | ShareWrite}

// allows reports whether a handle opened with m can coexist with other's access.
func (m Mode) allows(other Mode) bool {
	return (!other.Read || m.Share&ShareRead != 0) && (!other.Write || m.Share&ShareWrite != 0)
}

// File is an open handle. It is closed when its process ends.
type File struct {
	owner         *Process
	entry         *entry
	mode          Mode
	offset        int64
	closed        bool
	deleteOnClose bool
}

// openEntry applies the rules of CreateFile.
func (h *Host) openEntry(path string, mode Mode, owner agent.SID) (*entry, error) {
	at, err := h.locate(path, linkRule(!mode.New))
	e := at.entry
	switch {
	case err != nil:
		return nil, err
	case e == nil && !mode.Create:
		return nil, agent.ErrFileNotFound
	case e == nil:
		return h.add(at, newFile(), owner), nil
	case e.isDir():
		return nil, agent.ErrAccessDenied
	case mode.New:
		return nil, agent.ErrFileExists
	case e.readOnly && mode.Write:
		return nil, agent.ErrAccessDenied
	case e.runs > 0 && mode.Write,
		slices.ContainsFunc(e.handles, func(f *File) bool { return !f.mode.allows(mode) || !mode.allows(f.mode) }):
		return nil, agent.ErrSharingViolation
	case mode.Truncate:
		return e, h.resize(e, 0)
	}
	return e, nil
}

func (p *Process) open(path string, mode Mode) (*File, error) {
	e, err := p.host.openEntry(path, mode, agent.SIDAdministrators)
	if err != nil {
		return nil, err
	}
	return p.attach(e, mode), nil
}

func (p *Process) attach(e *entry, mode Mode) *File {
	f := &File{owner: p, entry: e, mode: mode}
	e.handles, p.files = append(e.handles, f), append(p.files, f)
	return f
}

func (f *File) use(op string, allowed bool, act func() error) error {
	return f.owner.query(func() error {
		err := error(agent.ErrAccessDenied)
		if f.closed {
			err = fs.ErrClosed
		} else if allowed {
			err = act()
		}
		if err == nil {
			return nil
		}
		return pathError(op, f.entry.path(), err)
	})
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(b []byte, offset int64) (n int, err error) {
	err = f.use("read", f.mode.Read && offset >= 0, func() error {
		n = f.entry.content.readAt(b, offset)
		return nil
	})
	if err == nil && n < len(b) {
		err = io.EOF
	}
	return n, err
}

// Read implements io.Reader.
func (f *File) Read(b []byte) (n int, err error) {
	err = f.use("read", f.mode.Read, func() error {
		n = f.entry.content.readAt(b, f.offset)
		f.offset += int64(n)
		return nil
	})
	if err == nil && n == 0 && len(b) > 0 {
		err = io.EOF
	}
	return n, err
}

// Seek implements io.Seeker.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	err := f.use("seek", true, func() error {
		switch whence {
		case io.SeekCurrent:
			offset += f.offset
		case io.SeekEnd:
			offset += f.entry.size()
		}
		if offset < 0 {
			return agent.ErrInvalidParameter
		}
		f.offset = offset
		return nil
	})
	return offset, err
}

// WriteAt implements io.WriterAt. A write past the end leaves a hole of zeros.
func (f *File) WriteAt(b []byte, offset int64) (int, error) {
	if err := f.use("write", f.mode.Write && offset >= 0, func() error { return f.put(b, offset) }); err != nil {
		return 0, err
	}
	return len(b), nil
}

// Write implements io.Writer.
func (f *File) Write(b []byte) (n int, err error) {
	err = f.use("write", f.mode.Write, func() error {
		if f.mode.Append {
			f.offset = f.entry.size()
		}
		if err := f.put(b, f.offset); err != nil {
			return err
		}
		n = len(b)
		f.offset += int64(n)
		return nil
	})
	return n, err
}

func (f *File) put(b []byte, offset int64) error {
	if err := f.owner.host.resize(f.entry, max(f.entry.size(), offset+int64(len(b)))); err != nil {
		return err
	}
	f.entry.content.writeAt(b, offset)
	return nil
}

// Close implements io.Closer.
func (f *File) Close() error {
	return f.use("close", true, func() error { f.release(); return nil })
}

func (f *File) release() {
	same := func(other *File) bool { return other == f }
	f.closed = true
	f.entry.handles = slices.DeleteFunc(f.entry.handles, same)
	f.owner.files = slices.DeleteFunc(f.owner.files, same)
	if f.deleteOnClose {
		f.owner.host.unlink(f.entry)
	} else if f.mode.Write && !f.mode.Append {
		f.entry.content.share()
	}
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
