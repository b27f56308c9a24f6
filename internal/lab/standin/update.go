package standin

import (
	"encoding/json"
	"io"
)

// Update is a Windows update as a simulated host takes it.
type Update struct {
	KB string `json:"kb"`
	// Build is the Windows that it is for, and Revision the one that it brings, if any.
	Build    uint32 `json:"build"`
	Revision uint32 `json:"revision,omitempty"`
	// After is a KB that must be installed, and in effect, first.
	After string `json:"after,omitempty"`
	// Error is what its installer ends with.
	Error uint32 `json:"error,omitempty"`
	// Reverts has Windows undo it in the reboot.
	Reverts bool `json:"reverts,omitempty"`
	// BreaksPods lets no pod start until it is uninstalled or superseded.
	BreaksPods bool `json:"breaksPods,omitempty"`
}

// packageMagic starts a cabinet, which an .msu is too.
const packageMagic = "MSCF"

// Package is the file of an update, padded to at least that size.
func (u Update) Package(size int) []byte {
	data, _ := json.Marshal(u) // Strings, numbers and booleans always marshal.
	data = append([]byte(packageMagic), data...)
	return append(data, make([]byte, max(size-len(data), 0))...)
}

// ReadPackage is the reverse of Package.
func ReadPackage(content io.Reader) (u Update, ok bool) {
	magic := make([]byte, len(packageMagic))
	_, _ = io.ReadFull(content, magic)
	return u, string(magic) == packageMagic && json.NewDecoder(content).Decode(&u) == nil
}
