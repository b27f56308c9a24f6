//go:build upgrade

package upgrade

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/winhost-dev/winhost/internal/lab/labtest"
)

// bridgedAgent is the program that testdata/agent becomes.
const bridgedAgent = "bridged-agent"

// release is the last release, built.
type release struct {
	labtest.Release
	agentExe []byte
}

func buildRelease(t *testing.T) *release {
	t.Helper()
	built := labtest.BuildLastRelease(t, map[string]fs.FS{bridgedAgent: os.DirFS("testdata/agent")})
	agentExe, err := os.ReadFile(filepath.Join(built.BinDir, "winhost-agent.exe"))
	if err != nil {
		t.Fatal(err)
	}
	return &release{built, agentExe}
}
