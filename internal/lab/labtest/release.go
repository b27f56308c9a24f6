package labtest

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/winhost-dev/winhost/internal/lab/controlplane"
)

// LastRelease is its commit.
const LastRelease = "2ff7f2c2c7a4aa87407cc242ba882a64c89ed749"

// Release is the last release, built. Its fields are for lab.Options.
type Release struct {
	BinDir    string
	Manifests fs.FS
}

// BuildLastRelease keeps the programs in .testbin, so that they are linked once.
// extra is the source of more programs to build with them, by name.
func BuildLastRelease(t testing.TB, extra map[string]fs.FS) Release {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root, ok := controlplane.Checkout()
	if !ok {
		t.Fatal("the test is not in a winhost checkout")
	}
	if _, err := run(root, nil, "git", "cat-file", "-e", LastRelease+"^{commit}"); err != nil {
		end := t.Skipf
		if os.Getenv("CI") == "true" {
			end = t.Fatalf
		}
		end("the last release, commit %.7s, is not in this checkout's history; use a full clone, or run `git fetch --unshallow`: %v", LastRelease, err)
	}
	unpack := func(tree string, paths ...string) string {
		data, err := run(root, nil, "git", append([]string{"archive", "--format=zip", tree}, paths...)...)
		must(err)
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		must(err)
		dir := t.TempDir()
		must(os.CopyFS(dir, archive))
		return dir
	}
	source := unpack(LastRelease)
	programs := []string{"./cmd/winhost-operator"}
	for name, files := range extra {
		must(os.CopyFS(filepath.Join(source, "cmd", name), files))
		programs = append(programs, "./cmd/"+name)
	}

	r := Release{BinDir: filepath.Join(root, ".testbin", LastRelease[:7]), Manifests: os.DirFS(unpack(LastRelease+":config", "crd", "rbac"))}
	// These are the flags of lab.BuildPrograms, so that the two share compiled packages.
	build := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", r.BinDir + string(filepath.Separator)}
	_, err := run(source, []string{"CGO_ENABLED=0"}, "go", append(build, programs...)...)
	must(err)
	_, err = run(source, []string{"CGO_ENABLED=0", "GOOS=windows", "GOARCH=amd64"}, "go", append(build, "./cmd/winhost-agent")...)
	must(err)
	return r
}

func run(dir string, env []string, program string, args ...string) ([]byte, error) {
	command := exec.Command(program, args...)
	command.Dir, command.Env = dir, slices.Concat(os.Environ(), env)
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s", command, err, exit.Stderr)
	}
	return output, err
}
