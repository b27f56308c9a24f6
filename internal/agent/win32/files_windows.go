package win32

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/windows"

	"github.com/winhost-dev/winhost/internal/agent"
)

const (
	shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	// theEntryItself opens folders as well as files, and a link instead of its target.
	theEntryItself = windows.FILE_FLAG_BACKUP_SEMANTICS | windows.FILE_FLAG_OPEN_REPARSE_POINT
)

type files struct{}

// extended gives path the \\?\ form, which lifts the limit of 260 characters
// and reaches names that end in a dot or a space.
func extended(path string) (string, error) {
	switch path = filepath.Clean(path); {
	case !filepath.IsAbs(path):
		return "", windows.ERROR_INVALID_NAME
	case strings.HasPrefix(path, `\\?\`):
		return path, nil
	case strings.HasPrefix(path, `\\`):
		return `\\?\UNC` + path[1:], nil
	}
	return `\\?\` + path, nil
}

func widePath(path string) (*uint16, error) {
	path, err := extended(path)
	if err != nil {
		return nil, err
	}
	return windows.UTF16PtrFromString(path)
}

func openHandle(path string, access, share, disposition, flags uint32) (windows.Handle, error) {
	name, err := widePath(path)
	if err != nil {
		return windows.InvalidHandle, err
	}
	return windows.CreateFile(name, access, share, nil, disposition, flags, 0)
}

func (files) Stat(path string) (agent.FileInfo, error) {
	info, err := stat(path)
	return info, failure("stat", path, err)
}

func stat(path string) (agent.FileInfo, error) {
	// Share modes do not apply to a handle that only reads attributes.
	handle, err := openHandle(path, windows.FILE_READ_ATTRIBUTES, shareAll, windows.OPEN_EXISTING, theEntryItself)
	if err != nil {
		return agent.FileInfo{}, err
	}
	defer release(handle)
	var data windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &data); err != nil {
		return agent.FileInfo{}, err
	}
	return fileInfo(filepath.Base(path), data.FileAttributes, data.FileSizeHigh, data.FileSizeLow, data.LastWriteTime), nil
}

func fileInfo(name string, attributes, sizeHigh, sizeLow uint32, written windows.Filetime) agent.FileInfo {
	info := agent.FileInfo{
		Name:     name,
		Modified: time.Unix(0, written.Nanoseconds()).UTC(),
		Dir:      attributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0,
		Link:     attributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0,
	}
	if !info.Dir {
		info.Size = int64(sizeHigh)<<32 | int64(sizeLow)
	}
	return info
}

func (files) ReadDir(path string) ([]agent.FileInfo, error) {
	entries, err := list(path)
	if err != nil {
		return nil, failure("list", path, err)
	}
	// NTFS brings a folder's copy of a size and time up to date only when the
	// file is closed, and a service's log never is.
	for i, entry := range entries {
		if fresh, err := stat(filepath.Join(path, entry.Name)); err == nil {
			entries[i] = fresh
		}
	}
	slices.SortFunc(entries, func(a, b agent.FileInfo) int {
		return strings.Compare(strings.ToUpper(a.Name), strings.ToUpper(b.Name))
	})
	return entries, nil
}

func list(path string) ([]agent.FileInfo, error) {
	pattern, err := widePath(filepath.Join(path, "*"))
	if err != nil {
		return nil, err
	}
	var data windows.Win32finddata
	search, err := windows.FindFirstFile(pattern, &data)
	if errors.Is(err, windows.ERROR_FILE_NOT_FOUND) {
		// The root of an empty volume lacks even "." and "..".
		_, err = stat(path)
		return nil, err
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.FindClose(search) }()

	var entries []agent.FileInfo
	for ; err == nil; err = windows.FindNextFile(search, &data) {
		if name := windows.UTF16ToString(data.FileName[:]); name != "." && name != ".." {
			entries = append(entries, fileInfo(name, data.FileAttributes, data.FileSizeHigh, data.FileSizeLow, data.LastWriteTime))
		}
	}
	if !errors.Is(err, windows.ERROR_NO_MORE_FILES) {
		return nil, err
	}
	return entries, nil
}

func (files) Open(path string) (io.ReadSeekCloser, error) {
	handle, err := openHandle(path, windows.GENERIC_READ, shareAll, windows.OPEN_EXISTING, windows.FILE_ATTRIBUTE_NORMAL)
	if err != nil {
		return nil, failure("open", path, err)
	}
	return openFile{os.NewFile(uintptr(handle), path)}, nil
}

func (f files) Checksum(path string) (string, error) {
	file, err := f.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	sum, _, err := agent.Checksum(file)
	return sum, err
}

func (files) Create(path string) (io.WriteCloser, error) {
	// Without the last flag, a dangling link would have its target created.
	handle, err := openHandle(path, windows.GENERIC_WRITE, windows.FILE_SHARE_READ, windows.CREATE_NEW,
		windows.FILE_ATTRIBUTE_NORMAL|windows.FILE_FLAG_OPEN_REPARSE_POINT)
	if err != nil {
		return nil, failure("create", path, err)
	}
	return newFile{openFile{os.NewFile(uintptr(handle), path)}}, nil
}

func (files) Truncate(path string) error {
	handle, err := openHandle(path, windows.GENERIC_WRITE, shareAll, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT)
	if err != nil {
		return failure("truncate", path, err)
	}
	defer release(handle)
	return failure("truncate", path, windows.SetEndOfFile(handle))
}

func (files) Symlink(path, name string) error {
	link, linkErr := widePath(path)
	target, targetErr := windows.UTF16PtrFromString(name)
	err := errors.Join(linkErr, targetErr)
	if err == nil {
		err = windows.CreateSymbolicLink(link, target, 0)
	}
	return failure("link", path, err)
}

func (files) Rename(oldPath, newPath string) error {
	from, fromErr := widePath(oldPath)
	to, toErr := widePath(newPath)
	err := errors.Join(fromErr, toErr)
	if err == nil {
		err = windows.MoveFileEx(from, to, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
	}
	return failure("rename", oldPath+" to "+newPath, err)
}

func (files) Remove(path string) error { return failure("remove", path, remove(path)) }

// remove uses four calls that all act on a link, never on its target.
func remove(path string) error {
	name, err := widePath(path)
	if err != nil {
		return err
	}
	attributes, err := windows.GetFileAttributes(name)
	if err != nil {
		return err
	}
	unlink := windows.DeleteFile
	if attributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		unlink = windows.RemoveDirectory
	}
	if attributes&windows.FILE_ATTRIBUTE_READONLY == 0 {
		return unlink(name)
	}
	if err := windows.SetFileAttributes(name, windows.FILE_ATTRIBUTE_NORMAL); err != nil {
		return err
	}
	if err = unlink(name); err != nil {
		_ = windows.SetFileAttributes(name, attributes)
	}
	return err
}

func (files) Lock(path string) (io.Closer, error) {
	handle, err := openHandle(path, windows.GENERIC_READ|windows.GENERIC_WRITE|windows.DELETE, 0, windows.OPEN_ALWAYS,
		windows.FILE_ATTRIBUTE_NORMAL|windows.FILE_FLAG_DELETE_ON_CLOSE|windows.FILE_FLAG_OPEN_REPARSE_POINT)
	if err != nil {
		return nil, failure("lock", path, err)
	}
	return openFile{os.NewFile(uintptr(handle), path)}, nil
}

func (files) FreeBytes(path string) (uint64, error) {
	free, err := freeBytes(path)
	return free, failure("measure the free space at", path, err)
}

func freeBytes(path string) (uint64, error) {
	info, err := stat(path)
	if err != nil {
		return 0, err
	}
	if !info.Dir {
		path = filepath.Dir(path)
	}
	folder, err := widePath(path)
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(folder, &free, nil, nil)
	return free, err
}

// openFile gives the errors of an os.File their numbers.
type openFile struct{ file *os.File }

func (f openFile) Read(p []byte) (int, error) {
	n, err := f.file.Read(p)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, failure("read", f.file.Name(), err)
}

func (f openFile) Seek(offset int64, whence int) (int64, error) {
	position, err := f.file.Seek(offset, whence)
	return position, failure("seek in", f.file.Name(), err)
}

func (f openFile) Close() error { return failure("close", f.file.Name(), f.file.Close()) }

type newFile struct{ openFile }

func (f newFile) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, failure("write", f.file.Name(), err)
}

func (f newFile) Close() error {
	return errors.Join(failure("flush", f.file.Name(), f.file.Sync()), f.openFile.Close())
}
