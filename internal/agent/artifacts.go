package agent

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

// manifestSuffix names the list of an artifact's files, beside its folder. It
// is written last and deleted first, so a folder without one is not whole.
const manifestSuffix = ".json"

type manifestEntry struct {
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

func (c *call) artifactDir(artifact string) string {
	return protocol.Join(c.layout.Artifacts(), artifact)
}

// wholeArtifacts lists the folders whose files are as they were unpacked.
func (c *call) wholeArtifacts() ([]string, error) {
	entries, err := c.Files.ReadDir(c.layout.Artifacts())
	var whole []string
	for _, entry := range entries {
		if entry.Dir && c.whole(entry.Name) {
			whole = append(whole, entry.Name)
		}
	}
	return whole, ignoreMissing(err)
}

// whole goes by size and time: hashing hundreds of megabytes at every call
// would cost more than the rest of it.
func (c *call) whole(artifact string) bool {
	var manifest []manifestEntry
	data, err := c.readFile(c.artifactDir(artifact) + manifestSuffix)
	if err != nil || json.Unmarshal(data, &manifest) != nil {
		return false
	}
	return !slices.ContainsFunc(manifest, func(entry manifestEntry) bool {
		info, err := c.Files.Stat(protocol.Join(c.artifactDir(artifact), entry.Path))
		return err != nil || info.Size != entry.Size || !info.Modified.Equal(entry.Modified)
	})
}

// install verifies an upload and unpacks it into its artifact's folder.
func (c *call) install(bundle protocol.Bundle) error {
	if err := errors.Join(protocol.CheckRelativePath(bundle.Artifact), protocol.CheckRelativePath(bundle.UploadName())); err != nil {
		return failf(protocol.FailBadRequest, "%v", err)
	}
	if c.whole(bundle.Artifact) {
		return nil
	}
	c.progress("unpacking %s", bundle.Artifact)
	upload := c.openBundle(bundle)
	sum, size, err := Checksum(upload)
	upload.close()
	if errors.Is(err, fs.ErrNotExist) {
		return failf(protocol.FailBadUpload, "the upload of %s is not in %s; if sshd gives SFTP another folder than commands, undo that",
			bundle.Artifact, c.home)
	}
	if err != nil {
		return err
	}
	if sum != bundle.SHA256 || size != bundle.Size {
		return errors.Join(failf(protocol.FailBadUpload, "the upload of %s arrived damaged and will be sent again", bundle.Artifact),
			c.eraseBundle(bundle))
	}
	upload = c.openBundle(bundle)
	defer upload.close()
	return c.unpackArtifact(bundle.Artifact, upload)
}

func (c *call) unpackArtifact(artifact string, bundle io.Reader) error {
	dir := c.artifactDir(artifact)
	temp := tempName(dir)
	defer func() { _ = c.removeTree(temp) }()
	paths, err := c.unpack(bundle, temp)
	if err == nil {
		err = c.publish(temp, dir, paths)
	}
	if err != nil {
		return fmt.Errorf("unpacking %s: %w", artifact, err)
	}
	return nil
}

func (c *call) unpack(bundle io.Reader, dir string) (paths []string, err error) {
	stream, err := zstd.NewReader(bundle, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	if err != nil {
		return nil, err
	}
	defer stream.Close()

	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return paths, nil
		}
		if err == nil {
			err = errors.Join(c.ctx.Err(), protocol.CheckRelativePath(header.Name))
		}
		if err == nil && header.Typeflag != tar.TypeReg {
			err = fmt.Errorf("%q is not a regular file", header.Name)
		}
		if err != nil {
			return nil, err
		}
		path := protocol.Join(dir, header.Name)
		if err := c.mkdirAll(protocol.Dir(path), Inherited); err != nil {
			return nil, err
		}
		if err := c.createFile(path, archive); err != nil {
			return nil, err
		}
		paths = append(paths, header.Name)
	}
}

// publish moves unpacked files into place and writes their manifest.
func (c *call) publish(temp, dir string, paths []string) error {
	damaged, err := c.exists(dir)
	if err == nil && !damaged {
		err = c.rename(temp, dir)
	}
	if err != nil {
		return err
	}
	manifest := make([]manifestEntry, len(paths))
	for i, path := range paths {
		if damaged {
			if err := c.mend(protocol.Join(temp, path), protocol.Join(dir, path)); err != nil {
				return err
			}
		}
		info, err := c.Files.Stat(protocol.Join(dir, path))
		if err != nil {
			return err
		}
		manifest[i] = manifestEntry{Path: path, Size: info.Size, Modified: info.Modified}
	}
	data, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	return c.writeFile(dir+manifestSuffix, data)
}

// mend puts a good file in the place of one that may be running. Windows lets
// such a file be renamed, though not overwritten, nor its folder moved.
func (c *call) mend(good, path string) error {
	want, err := c.Files.Checksum(good)
	if err != nil {
		return err
	}
	have, err := c.Files.Checksum(path)
	if err == nil && have == want {
		return nil
	}
	aside := tempName(path)
	if err := ignoreMissing(c.rename(path, aside)); err != nil {
		return err
	}
	_ = c.removeTree(aside)
	if err := c.mkdirAll(protocol.Dir(path), Inherited); err != nil {
		return err
	}
	return c.rename(good, path)
}

// programs are the executables on a service's command line: the first word,
// and any later one among the artifacts, as a log runner's child is.
func (c *call) programs(service *protocol.Service) []string {
	var programs []string
	for i, arg := range service.Command {
		fixed := service.Recipe == nil || !protocol.Placeholder.MatchString(arg)
		if i == 0 || fixed && protocol.Within(arg, c.layout.Artifacts()) && strings.HasSuffix(strings.ToLower(arg), ".exe") {
			programs = append(programs, arg)
		}
	}
	return programs
}

// checkInstallable finds what would stop g's services from starting.
func (c *call) checkInstallable(g *protocol.Generation) error {
	for _, artifact := range g.Artifacts {
		if !c.whole(artifact) {
			return failf(protocol.FailBadUpload, "artifact %s is missing or damaged on the host", artifact)
		}
	}
	all := &protocol.Generation{Services: g.AllServices()}
	for _, service := range all.Services {
		if len(service.Command) == 0 {
			return failf(protocol.FailBadRequest, "service %s has no command", service.Name)
		}
		for _, program := range c.programs(&service) {
			if info, err := c.Files.Stat(program); err != nil || info.Dir {
				return failf(protocol.FailNoProgram, "service %s runs %s, which is not there; check the paths inside the artifacts of release %s",
					service.Name, program, g.Version)
			}
		}
		for _, name := range service.Dependencies {
			if _, err := c.Services.Status(name); all.Service(name) == nil && errors.Is(err, ErrNoSuchService) {
				return failf(protocol.FailNoProgram, "service %s depends on %s, which is neither in release %s nor on the host",
					service.Name, name, g.Version)
			}
		}
	}
	return c.checkRecipes(g)
}
