package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/host/transfer"
)

// Upload is a file to put in Options.Dir.
type Upload struct {
	// Name is the file's name once it has all arrived.
	Name string
	Size int64
	// Open is called only if the host lacks the file. Upload closes the result.
	Open func() (*os.File, error)
	// Offset is where the content starts in what Open gives.
	Offset int64
}

// UploadsOf are the parts of a bundle, which open gives whole.
func UploadsOf(bundle protocol.Bundle, open func() (*os.File, error)) (uploads []Upload) {
	for _, part := range bundle.Parts() {
		uploads = append(uploads, Upload{Name: part.Name, Offset: part.Offset, Size: part.Size, Open: open})
	}
	return uploads
}

func (u Upload) open() (io.ReadCloser, error) {
	local, err := u.Open()
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(local, u.Offset, u.Size), local}, nil
}

// Pace has the connection's uploads, the agent's too, wait for a ticket's turn
// and bandwidth. The caller ends the turn. It must not be called during one.
func (c *Conn) Pace(ticket *transfer.Ticket) { c.ticket = ticket }

// file is an Upload from any source.
type file struct {
	name string
	size int64
	open func() (io.ReadCloser, error)
}

func (s *sftpSession) path(f file) string { return path.Join(s.dir, f.name) }

// Upload sends the files that the host lacks. One that is there with the right
// size is skipped; the agent checks its hash. progress, which may be nil, counts
// only what is sent, and is called by one goroutine at a time.
func (c *Conn) Upload(ctx context.Context, uploads []Upload, progress func(sent, total int64)) error {
	var files []file
	for _, u := range uploads {
		if protocol.CheckRelativePath(u.Name) != nil || strings.Contains(u.Name, "/") {
			return failure(CauseTransferFailed, "cannot upload %q to %s: it is not a plain Windows file name", u.Name, c.name)
		}
		if !slices.ContainsFunc(files, func(f file) bool { return f.name == u.Name }) {
			files = append(files, file{u.Name, u.Size, u.open})
		}
	}
	if len(files) == 0 {
		return nil
	}
	return c.during(ctx, func() *Error {
		return c.inTurn(func(job *sftpJob, s *sftpSession) *Error {
			return job.sendAll(s, files, s.lacking, progress)
		})
	})
}

// Sent is an upload's progress in words.
func Sent(sent, total int64) string {
	return fmt.Sprintf("sent %.1f of %.1f MB", float64(sent)/1e6, float64(total)/1e6)
}

// installAgent sends the agent and returns the folder that SFTP starts in. It
// replaces a file of the right size too, since that one did not work.
func (c *Conn) installAgent(progress func(sent, total int64)) (home string, err *Error) {
	err = c.inTurn(func(job *sftpJob, s *sftpSession) *Error {
		home = "the user's profile"
		if dir, err := s.RealPath("."); err == nil {
			home = printable(dir)
		}
		return job.sendAll(s, []file{c.options.Agent.file()}, slices.Clone, progress)
	})
	return home, err
}

// RemoveAgent deletes Options.Dir, which a running agent cannot do itself.
func (c *Conn) RemoveAgent(ctx context.Context) error {
	return c.during(ctx, func() *Error {
		return c.withSFTP(func(job *sftpJob, s *sftpSession) *Error {
			err := job.retry(c.options.Timeout, s.removeProfileDir)
			if err == nil {
				return nil
			}
			if _, gone := s.Lstat(s.dir); errors.Is(gone, fs.ErrNotExist) {
				return nil
			}
			return c.unlessLost(failure(CauseTransferFailed, "cannot delete %s from the user's profile on %s (%s); a file in it may be in use, and the folder can be deleted by hand",
				s.dir, c.name, sftpReason(err)))
		})
	})
}

// removeProfileDir goes on past a locked file, where RemoveAll alone would stop.
func (s *sftpSession) removeProfileDir() error {
	err := s.RemoveAll(s.dir)
	// A link in the folder's place is not followed.
	if info, statErr := s.Lstat(s.dir); statErr == nil && info.IsDir() {
		entries, _ := s.ReadDir(s.dir)
		for _, entry := range entries {
			_ = s.RemoveAll(path.Join(s.dir, entry.Name()))
		}
	}
	return err
}

// inTurn starts SFTP only once it is the host's turn to receive.
func (c *Conn) inTurn(work func(*sftpJob, *sftpSession) *Error) *Error {
	if c.ticket.Send(c.wire.ctx, 0) != nil {
		return c.lost()
	}
	return c.withSFTP(work)
}

// lacking asks about all the files in one round trip.
func (s *sftpSession) lacking(files []file) (lacking []file) {
	there := make([]bool, len(files))
	var asking errgroup.Group
	asking.SetLimit(writesInFlight)
	for i, f := range files {
		asking.Go(func() error {
			info, err := s.Stat(s.path(f))
			there[i] = err == nil && info.Mode().IsRegular() && info.Size() == f.size
			return nil
		})
	}
	_ = asking.Wait()
	for i, f := range files {
		if !there[i] {
			lacking = append(lacking, f)
		}
	}
	return lacking
}
