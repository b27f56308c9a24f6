package agent

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

const (
	// scanPatience is how long a virus scanner may hold a new file.
	scanPatience = 10 * time.Second
	tempSuffix   = ".tmp"
)

// poll calls done until it is true, for about as long as patience.
func (c *call) poll(patience time.Duration, done func() (bool, error)) (bool, error) {
	var pause time.Duration
	for waited := time.Duration(0); ; waited += pause {
		if ok, err := done(); ok || err != nil || waited >= patience {
			return ok, err
		}
		// A node may be cordoned meanwhile, so the answer is never much later than the event.
		pause = min(max(waited/10, 10*time.Millisecond), 250*time.Millisecond)
		if err := c.System.Sleep(c.ctx, pause); err != nil {
			return false, err
		}
	}
}

// patiently repeats a file operation while something else holds the file.
func (c *call) patiently(operation func() error) error {
	var last error
	_, err := c.poll(scanPatience, func() (bool, error) {
		last = operation()
		return !errors.Is(last, ErrAccessDenied) && !errors.Is(last, ErrSharingViolation), nil
	})
	return errors.Join(last, err)
}

func (c *call) rename(oldPath, newPath string) error {
	return c.patiently(func() error { return c.Files.Rename(oldPath, newPath) })
}

func (c *call) erase(path string) error {
	return ignoreMissing(c.patiently(func() error { return c.Files.Remove(path) }))
}

func (c *call) exists(path string) (bool, error) {
	_, err := c.Files.Stat(path)
	return err == nil, ignoreMissing(err)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (c *call) readFile(path string) ([]byte, error) {
	file, err := c.Files.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, 4*protocol.MaxMessageBytes))
}

var errDamaged = errors.New("damaged")

func (c *call) readJSON(path string, value any) error {
	data, err := c.readFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is %w (%w)", path, errDamaged, err)
	}
	return nil
}

func (c *call) writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return c.writeFile(path, data)
}

// Checksum is the SHA-256 of content, in hex, and its size.
func Checksum(content io.Reader) (sum string, size int64, err error) {
	digest := sha256.New()
	size, err = io.Copy(digest, content)
	return hex.EncodeToString(digest.Sum(nil)), size, err
}

// createFile writes a file that does not exist yet.
func (c *call) createFile(path string, content io.Reader) error {
	file, err := c.Files.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// writeFile replaces a file in one step.
func (c *call) writeFile(path string, data []byte) error {
	temp := tempName(path)
	err := c.createFile(temp, bytes.NewReader(data))
	if err == nil {
		err = c.rename(temp, path)
	}
	if err != nil {
		_ = c.Files.Remove(temp)
	}
	return err
}

func tempName(path string) string { return path + "." + randomWord() + tempSuffix }

func randomWord() string { return strings.ToLower(rand.Text()[:8]) }

// mkdirAll gives access to every folder that it has to make.
func (c *call) mkdirAll(path string, access Access) error {
	if found, err := c.exists(path); found || err != nil {
		return err
	}
	if parent := protocol.Dir(path); parent != path {
		if err := c.mkdirAll(parent, access); err != nil {
			return err
		}
	}
	return c.Files.Mkdir(path, access)
}

// removeTree deletes all that it can. It never follows a link: a pod's volume
// is one, and its target is somebody's data.
func (c *call) removeTree(path string) error {
	info, err := c.Files.Stat(path)
	if err != nil {
		return ignoreMissing(err)
	}
	if info.Dir && !info.Link {
		entries, err := c.Files.ReadDir(path)
		for _, entry := range entries {
			if childErr := c.removeTree(protocol.Join(path, entry.Name)); err == nil {
				err = childErr
			}
		}
		if err != nil {
			return err
		}
	}
	return ignoreMissing(c.Files.Remove(path))
}
