package windows

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/winhost-dev/winhost/internal/agent"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

// Win32 errors that the agent has no name for.
const (
	errNotSameDevice    agent.Errno = 17
	errLineTooLong      agent.Errno = 206
	errNotADirectory    agent.Errno = 267
	errInvalidControl   agent.Errno = 1052
	errCircular         agent.Errno = 1059
	errNotAService      agent.Errno = 1063
	errDuplicateDisplay agent.Errno = 1078
	errShuttingDown     agent.Errno = 1115
	errLinkLoop         agent.Errno = 1921
	errHostUnreachable  agent.Errno = 10065
)

const maxLinkDepth = 63

// entry is a file, folder or link.
type entry struct {
	name     string
	parent   *entry
	modified time.Time
	// children is nil for all but a folder.
	children map[string]*entry
	content  *content
	// target is where a link leads, and linksDir whether that was a folder.
	target   string
	linksDir bool
	readOnly bool
	// builtin is set on a program that comes with Windows.
	builtin Program

	owner     agent.SID
	acl       []ace
	protected bool

	handles []*File
	// runs counts the processes that have this file as their image.
	runs int
}

func fold(name string) string { return strings.ToUpper(name) }

func (e *entry) isDir() bool { return e.children != nil }

func (e *entry) size() int64 {
	if e.content == nil {
		return 0
	}
	return e.content.size()
}

func (e *entry) info() agent.FileInfo {
	return agent.FileInfo{Name: e.name, Size: e.size(), Modified: e.modified, Dir: e.isDir() || e.linksDir, Link: e.target != ""}
}

func (e *entry) isDrive() bool { return e.parent != nil && e.parent.name == "" }

func (e *entry) path() string {
	if e.isDrive() {
		return e.name + `\`
	}
	return protocol.Join(e.parent.path(), e.name)
}

func (e *entry) inside(dir *entry) bool {
	return e == dir || e.parent != nil && e.parent.inside(dir)
}

func (e *entry) sorted() []*entry {
	children := make([]*entry, 0, len(e.children))
	for _, child := range e.children {
		children = append(children, child)
	}
	slices.SortFunc(children, func(a, b *entry) int { return strings.Compare(fold(a.name), fold(b.name)) })
	return children
}

// inUse reports whether e, or anything below it, is open or running.
func (e *entry) inUse() bool {
	return e.runs > 0 || len(e.handles) > 0 || slices.ContainsFunc(e.sorted(), (*entry).inUse)
}

// pinned reports whether an open handle forbids renaming and deleting e.
func (e *entry) pinned() bool {
	return slices.ContainsFunc(e.handles, func(f *File) bool { return f.mode.Share&ShareDelete == 0 })
}

var (
	absolute   = regexp.MustCompile(`^[A-Za-z]:\\`)
	deviceName = regexp.MustCompile(`(?i)^(con|prn|aux|nul|(com|lpt)[1-9]) *(\.|$)`)
)

// split returns the drive and the names in path, as Win32 normalises them.
func split(path string) ([]string, error) {
	path = strings.ReplaceAll(path, "/", `\`)
	if !absolute.MatchString(path) {
		return nil, agent.ErrInvalidName
	}
	names := []string{fold(path[:2])}
	for name := range strings.SplitSeq(path[3:], `\`) {
		if name == ".." {
			names = names[:max(len(names)-1, 1)]
		}
		if name = strings.TrimRight(name, ". "); name == "" {
			continue
		}
		if len([]rune(name)) > 255 || strings.ContainsFunc(name, forbidden) || deviceName.MatchString(name) {
			return nil, agent.ErrInvalidName
		}
		names = append(names, name)
	}
	return names, nil
}

func forbidden(r rune) bool { return r < ' ' || strings.ContainsRune(`<>:"|?*`, r) }

// place is a name in a folder, and what has that name, if anything.
type place struct {
	dir   *entry
	name  string
	entry *entry
}

type linkRule bool

const (
	followLink linkRule = true
	keepLink   linkRule = false
)

// locate resolves path. Links on the way are always followed; rule is for the
// last name.
func (h *Host) locate(path string, rule linkRule) (place, error) {
	for range maxLinkDepth {
		names, err := split(path)
		if err != nil {
			return place{}, err
		}
		at, rest := h.descend(names)
		switch {
		case at.entry != nil && at.entry.target != "" && (len(rest) > 0 || rule == followLink):
			path = protocol.Join(at.entry.target, rest...)
			if !absolute.MatchString(path) {
				path = protocol.Join(at.dir.path(), path)
			}
		case len(rest) > 0, at.entry == nil && at.dir == h.drives:
			return place{}, agent.ErrPathNotFound
		default:
			return at, nil
		}
	}
	return place{}, errLinkLoop
}

// descend goes down names for as long as they are plain folders.
func (h *Host) descend(names []string) (at place, rest []string) {
	for dir := h.drives; ; dir, names = at.entry, names[1:] {
		at = place{dir: dir, name: names[0], entry: dir.children[fold(names[0])]}
		if len(names) == 1 || at.entry == nil || !at.entry.isDir() {
			return at, names[1:]
		}
	}
}

func (h *Host) find(path string, rule linkRule) (*entry, error) {
	at, err := h.locate(path, rule)
	if err == nil && at.entry == nil {
		err = agent.ErrFileNotFound
	}
	return at.entry, err
}

// add puts a new entry at an empty place, with the ACL that it inherits there.
func (h *Host) add(at place, e *entry, owner agent.SID) *entry {
	e.name, e.parent, e.modified, e.owner = at.name, at.dir, h.now(), owner
	e.acl = e.inheritance()
	at.dir.children[fold(at.name)] = e
	return e
}

func newDir() *entry  { return &entry{children: map[string]*entry{}} }
func newFile() *entry { return &entry{content: &content{}} }

func (h *Host) unlink(e *entry) {
	if e.linked() {
		delete(e.parent.children, fold(e.name))
		h.used -= e.size()
	}
}

func (e *entry) linked() bool { return e.parent.children[fold(e.name)] == e }

func (h *Host) free() int64 { return max(h.capacity-h.used, 0) }

func (h *Host) resize(e *entry, size int64) error {
	growth := size - e.size()
	if growth > h.free() {
		return agent.ErrDiskFull
	}
	if e.linked() {
		h.used += growth
	}
	e.content.resize(size)
	e.modified = h.now()
	return nil
}

func (h *Host) remove(path string) error {
	e, err := h.find(path, keepLink)
	switch {
	case err != nil:
		return err
	case e.pinned():
		return agent.ErrSharingViolation
	case e.runs > 0, e.isDrive():
		return agent.ErrAccessDenied
	case len(e.children) > 0:
		return agent.ErrDirNotEmpty
	}
	h.unlink(e)
	return nil
}

// rename leaves the ACL as it was, as a move within a volume does.
func (h *Host) rename(oldPath, newPath string) error {
	e, err := h.find(oldPath, keepLink)
	if err != nil {
		return err
	}
	to, err := h.locate(newPath, keepLink)
	replaces := to.entry != nil && to.entry != e
	switch {
	case err != nil:
		return err
	case e.pinned(), to.dir.inside(e):
		return agent.ErrSharingViolation
	case e.isDrive(), e.isDir() && e.inUse(), replaces && (to.entry.info().Dir || to.entry.readOnly || to.entry.inUse()):
		return agent.ErrAccessDenied
	case e.path()[0] != to.dir.path()[0]:
		return errNotSameDevice
	}
	if replaces {
		h.unlink(to.entry)
	}
	delete(e.parent.children, fold(e.name))
	e.name, e.parent = to.name, to.dir
	to.dir.children[fold(to.name)] = e
	return nil
}
