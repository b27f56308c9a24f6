package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

// settingStale stands for a setting that is partly applied, or was tampered with.
const settingStale = "stale"

// applied is the record of one setting. It is not in the state file, which
// reports repeat.
type applied struct {
	// Digest is empty until all of the setting is in place.
	Digest string `json:"digest,omitempty"`
	// Files are digests by path.
	Files map[string]string `json:"files,omitempty"`
	// Roots are the digests of the setting's certificates, and AddedRoots of
	// those that the store lacked. Only what winhost added is ever removed.
	Roots           []string `json:"roots,omitempty"`
	AddedRoots      []string `json:"addedRoots,omitempty"`
	AddedExclusions []string `json:"addedExclusions,omitempty"`
	Port            int      `json:"port,omitempty"`
}

func (c *call) loadSettings() error {
	err := c.readJSON(c.layout.Settings(), &c.settings)
	if errors.Is(err, errDamaged) {
		return fmt.Errorf("%w; delete it, and winhost applies the settings again", err)
	}
	return ignoreMissing(err)
}

func (c *call) saveSettings() error {
	if len(c.settings) == 0 {
		return c.erase(c.layout.Settings())
	}
	return c.writeJSON(c.layout.Settings(), c.settings)
}

func (c *call) configureSettings(request *protocol.Configure) error {
	if c.root != rootTrusted {
		return failf(protocol.FailNotOurs, "winhost has installed nothing in %s", c.layout.Root)
	}
	if err := c.checkOwner(request.NodeName); err != nil {
		return err
	}
	return c.applySettings(request.Settings)
}

// applySettings goes on after a failure, so that one setting holds up no other.
func (c *call) applySettings(settings protocol.Settings) error {
	var errs []error
	var failed []protocol.SettingName
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		c.progress("applying the %s", name)
		if err := c.applySetting(name, settings[name]); err != nil {
			errs, failed = append(errs, fmt.Errorf("%s: %w", name, err)), append(failed, name)
		}
	}
	if err := errors.Join(errs...); errors.Is(err, ErrDiskFull) {
		return err
	} else if err != nil {
		return &protocol.Failure{Code: protocol.FailSetting, Message: errs[0].Error(), Setting: failed[0], Step: asFailure(errs[0]).Code}
	}
	return nil
}

func (c *call) withdrawSettings() error {
	none := protocol.Settings{}
	for name := range c.settings {
		none[name] = protocol.Setting{}
	}
	return c.applySettings(none)
}

// applySetting records each thing before it adds it, so that a call that is cut
// short leaves nothing that a later one cannot take away.
func (c *call) applySetting(name protocol.SettingName, want protocol.Setting) error {
	if c.settings == nil {
		c.settings = map[protocol.SettingName]*applied{}
	}
	have := c.settings[name]
	if have == nil {
		have = &applied{}
		c.settings[name] = have
	}
	have.Digest = ""
	for _, step := range []func(*applied, protocol.Setting) error{c.applyFiles, c.applyRoots, c.applyExclusions} {
		if err := step(have, want); err != nil {
			return err
		}
	}
	if err := c.applyPort(name, have, want.Port); err != nil {
		return err
	}
	if whole, err := c.intact(have); err != nil {
		return err
	} else if !whole {
		return errors.New("something on the machine undid it at once")
	}
	if have.Digest = want.Digest(); have.Digest == "" {
		delete(c.settings, name)
	}
	return c.saveSettings()
}

func (c *call) applyFiles(have *applied, want protocol.Setting) error {
	files := map[string]string{}
	maps.Copy(files, want.Files)
	if want.SelfSigned != "" {
		var err error
		if files[want.SelfSigned], err = c.selfSigned(); err != nil {
			return err
		}
	}
	if have.Files == nil {
		have.Files = map[string]string{}
	}
	for path, content := range files {
		if protocol.CheckAbsolutePath(path) != nil || !protocol.Within(path, c.layout.Config()) {
			return fmt.Errorf("%s is not a file in %s", path, c.layout.Config())
		}
		have.Files[path] = protocol.Digest([]byte(content))
	}
	if err := c.saveSettings(); err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(have.Files)) {
		content, wanted := files[path]
		if own := c.state.Installed().File(path); !wanted && own != nil {
			content, wanted = own.Content, true
		}
		var err error
		if !wanted {
			err = c.erase(path)
			// containerd takes even an empty folder for a registry's settings.
			_ = c.Files.Remove(protocol.Dir(path))
		} else if err = c.mkdirAll(protocol.Dir(path), Private); err == nil {
			err = c.writeFile(path, []byte(content))
		}
		if err != nil {
			return err
		}
	}
	maps.DeleteFunc(have.Files, func(path, _ string) bool { _, kept := files[path]; return !kept })
	return nil
}

func (c *call) applyPort(name protocol.SettingName, have *applied, port int) error {
	rule := "winhost-" + string(name)
	if port == 0 {
		if have.Port == 0 {
			return nil
		}
		err := c.closePort(rule)
		if err == nil {
			have.Port = 0
		}
		return err
	}
	have.Port = port
	if err := c.saveSettings(); err != nil {
		return err
	}
	return c.openPort(rule, port)
}

// overridden reports whether a setting has a file, which generations then leave alone.
func (c *call) overridden(path string) bool {
	for _, setting := range c.settings {
		if protocol.ContainsFold(slices.Collect(maps.Keys(setting.Files)), path) {
			return true
		}
	}
	return false
}

// intact looks at what is quick to look at: the files and the root store.
func (c *call) intact(setting *applied) (bool, error) {
	for path, digest := range setting.Files {
		sum, err := c.Files.Checksum(path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && sum != digest {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	if len(setting.Roots) == 0 {
		return true, nil
	}
	stored, err := c.storedRoots()
	return !slices.ContainsFunc(setting.Roots, func(digest string) bool { return stored[digest] == nil }), err
}

// settingDigests reports a setting that cannot be checked as stale: applying
// it again then names the cause, and the rest of the report is not lost.
func (c *call) settingDigests() map[protocol.SettingName]string {
	digests := map[protocol.SettingName]string{}
	for name, setting := range c.settings {
		digests[name] = settingStale
		if whole, err := c.intact(setting); err == nil && whole && setting.Digest != "" {
			digests[name] = setting.Digest
		}
	}
	return digests
}
