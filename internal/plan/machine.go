package plan

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	textencoding "golang.org/x/text/encoding/unicode"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/spec"
	"github.com/winhost-dev/winhost/internal/windows/powershell"
)

const defaultMachineScriptTimeout = 10 * time.Minute

var needs = map[v1.Needs]protocol.Needs{v1.NeedsDrain: protocol.NeedsDrain, v1.NeedsReboot: protocol.NeedsReboot}

var registryTypes = map[string]protocol.RegistryType{
	"dword": protocol.RegDWORD, "qword": protocol.RegQWORD, "binary": protocol.RegBinary,
	"string": protocol.RegString, "sz": protocol.RegString,
	"expandstring": protocol.RegExpandString, "expand_sz": protocol.RegExpandString,
	"multistring": protocol.RegMultiString, "multi_sz": protocol.RegMultiString,
}

// RegistryType reads the name of a type.
func RegistryType(name string) (protocol.RegistryType, error) {
	if kind, known := registryTypes[strings.TrimPrefix(spec.ObjectName(name), "reg_")]; known {
		return kind, nil
	}
	return 0, errors.New("must be DWORD, QWORD, String, ExpandString, MultiString or Binary")
}

// RegistryData is a value's text as Windows stores it.
func RegistryData(kind protocol.RegistryType, text string) ([]byte, error) {
	switch kind {
	case protocol.RegDWORD, protocol.RegQWORD:
		size := map[protocol.RegistryType]int{protocol.RegDWORD: 4, protocol.RegQWORD: 8}[kind]
		// A leading zero does not mean octal here.
		digits, isHex := strings.CutPrefix(spec.ObjectName(text), "0x")
		number, err := strconv.ParseUint(digits, map[bool]int{false: 10, true: 16}[isHex], size*8)
		if err != nil {
			return nil, fmt.Errorf("must be a number of %d bits with no sign, such as 80 or 0x50", size*8)
		}
		return binary.LittleEndian.AppendUint64(nil, number)[:size], nil
	case protocol.RegBinary:
		data, err := hex.DecodeString(strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), ""))
		if err != nil {
			return nil, errors.New("must be bytes in hex, such as 01 00 ff")
		}
		return data, nil
	case protocol.RegMultiString, protocol.RegString, protocol.RegExpandString:
	}
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("cannot hold a NUL")
	}
	if kind == protocol.RegMultiString {
		// An empty item would end the list.
		items := strings.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' })
		text = strings.Join(append(items, ""), "\x00")
	}
	return textencoding.UTF16(textencoding.LittleEndian, textencoding.IgnoreBOM).NewEncoder().Bytes([]byte(text + "\x00"))
}

// Registry is in order of name, so that the order of a list changes no revision. machine may be nil.
func Registry(machine *v1.MachineSpec) (values []protocol.RegistryValue, err error) {
	for _, given := range spec.Registry(cmp.Or(machine, &v1.MachineSpec{})) {
		v := protocol.RegistryValue{Needs: needs[given.Needs]}
		v.Name = strings.TrimSpace(given.Name)
		if v.Key, err = spec.RegistryKey(given.Key); err == nil {
			v.Type, err = RegistryType(given.Type)
		}
		if err == nil {
			v.Data, err = RegistryData(v.Type, given.Value)
		}
		if err != nil {
			return nil, fmt.Errorf("registry value %s: %w", given.Name, err)
		}
		for _, build := range slices.Sorted(slices.Values(given.Builds)) {
			v.Builds = append(v.Builds, uint32(build))
		}
		values = append(values, v)
	}
	slices.SortFunc(values, func(a, b protocol.RegistryValue) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Name, b.Name), slices.Compare(a.Builds, b.Builds))
	})
	return values, nil
}

func (in *Input) addMachine(g *protocol.Generation) (err error) {
	if g.Registry, err = Registry(in.Machine); err != nil || in.Machine == nil {
		return err
	}
	for _, given := range in.Machine.Scripts {
		script := protocol.MachineScript{
			Check: strings.TrimPrefix(given.Check, powershell.BOM), Apply: strings.TrimPrefix(given.Apply, powershell.BOM),
			Environment: map[string]string{}, SecretEnvironment: map[string]string{},
		}
		for _, variable := range given.Env {
			if from := variable.ValueFrom; from != nil {
				script.SecretEnvironment[variable.Name] = in.ScriptValues[from.SecretKeyRef].id(in.Cluster.ID)
			} else {
				script.Environment[variable.Name] = variable.Value
			}
		}
		code, _ := json.Marshal(script) // Strings and maps of them always marshal.
		timeout, err := spec.Duration(given.Timeout)
		if err != nil {
			return fmt.Errorf("script %s: its timeout %w", given.Name, err)
		}
		script.Name, script.Digest = strings.TrimSpace(given.Name), protocol.Digest(code)[:16]
		script.Needs, script.Timeout = needs[given.Needs], cmp.Or(timeout, defaultMachineScriptTimeout)
		g.Scripts = append(g.Scripts, script)
	}
	return nil
}

// MachineWork is what Windows itself lacks of a generation.
type MachineWork struct {
	// Set and Restore are registry values, and Scripts those that are not known to pass their checks.
	Set, Restore, Scripts []string
	// Needs is the most that any of them may need.
	Needs protocol.Needs
}

// Empty reports whether there is nothing to do.
func (m MachineWork) Empty() bool { return len(m.Set)+len(m.Restore)+len(m.Scripts) == 0 }

func (m MachineWork) String() string { return strings.Join(m.changes(), ", ") }

func (m MachineWork) changes() (changes []string) {
	for i, names := range [][]string{m.Restore, m.Set, m.Scripts} {
		for _, name := range names {
			changes = append(changes, []string{"restore ", "set ", "run script "}[i]+name)
		}
	}
	return changes
}

// AddMachine adds the registry values and the scripts. It comes after AddReboots.
func (w *Work) AddMachine(report *protocol.Report, want *protocol.Generation) {
	have, m, values := &report.Machine, &w.Machine, want.ValuesFor(report.Facts.Build)
	for _, changed := range have.Changed {
		if !slices.ContainsFunc(values, func(v protocol.RegistryValue) bool { return v.Is(changed.RegistryName) }) {
			m.Restore, m.Needs = append(m.Restore, changed.String()), max(m.Needs, changed.Needs)
		}
	}
	for _, v := range values {
		if !slices.Contains(have.Values, v.Digest()) {
			m.Set, m.Needs = append(m.Set, v.String()), max(m.Needs, v.Needs)
		}
	}
	for _, script := range want.Scripts {
		if !slices.Contains(have.Scripts, script.Digest) {
			m.Scripts, m.Needs = append(m.Scripts, script.Name), max(m.Needs, script.Needs)
		}
	}
	w.NeedsDrain = w.NeedsDrain || report.State.Current != nil && m.Needs > protocol.NeedsNothing
	w.AddMachineReboot(report)
}

// AddMachineReboot adds the one that values and scripts which have been applied still need.
func (w *Work) AddMachineReboot(report *protocol.Report) {
	if report.Machine.RebootDue {
		w.addReboot("a registry value or a script")
	}
	w.NeedsDrain = w.NeedsDrain || report.State.Current != nil && w.Reboot
}

func (w *Work) addReboot(cause string) {
	if !w.Reboot {
		w.Reboot, w.RebootFor = true, cause
	}
}

// WillReboot reports whether the work has a reboot, now or once its first steps are done.
func (w *Work) WillReboot() bool {
	return w.Reboot || w.Patch != nil || w.Machine.Needs == protocol.NeedsReboot
}
