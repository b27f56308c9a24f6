package contract

import (
	"io"
	"slices"
	"strings"

	"github.com/winhost-dev/winhost/internal/agent"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

func fileChecks() []Check {
	return []Check{
		check("a file reads back from any offset", "", readsBack),
		check("a missing file and a missing folder have different numbers", "", missingPaths),
		check("nothing is created over what exists", "", createsOnlyOnce),
		check("names match in any case and keep their own", "", ignoresCase),
		check("a name with a wildcard is invalid", "", invalidNames),
		check("a listing agrees with Stat", "", listingAgrees),
		check("paths may be long and need not be ASCII", "", longPaths),
		check("Rename replaces a file and never a folder", "", renames),
		check("Remove takes read-only files and only empty folders", "", removes),
		check("a link is seen and removed without its target", Links, links),
		check("a link to a link follows each new target", Links, chainedLinks),
	}
}

func readsBack(t *trial) {
	path := t.write("file", "0123456789")
	t.holds(path, "0123456789")
	file := must(t.Files.Open(path))
	defer func() { _ = file.Close() }()
	offset, tail := must(file.Seek(-3, io.SeekEnd)), must(io.ReadAll(file))
	t.expect(offset == 7 && string(tail) == "789", "3 bytes from the end is offset %d and reads %q", offset, tail)
	sum := must(t.Files.Checksum(path))
	t.expect(sum == protocol.Digest([]byte("0123456789")), "the checksum is %s", sum)
	t.expect(must(t.Files.FreeBytes(t.dir)) > 0 && must(t.Files.FreeBytes(path)) > 0, "a volume that took a file has no free space")
}

func missingPaths(t *trial) {
	for path, want := range map[string]agent.Errno{t.path("none"): agent.ErrFileNotFound, t.path("none", "file"): agent.ErrPathNotFound} {
		for doing, err := range map[string]error{
			"Stat":     errorOf(t.Files.Stat(path)),
			"Open":     errorOf(t.Files.Open(path)),
			"Checksum": errorOf(t.Files.Checksum(path)),
			"Security": errorOf(t.Files.Security(path)),
			"Truncate": t.Files.Truncate(path),
			"Remove":   t.Files.Remove(path),
			"Rename":   t.Files.Rename(path, t.path("other")),
		} {
			t.refused(doing+" of "+path, err, want)
			t.expect(strings.Contains(err.Error(), path), "the error of %s does not name %s: %v", doing, path, err)
		}
	}
	t.refused("listing a missing folder", errorOf(t.Files.ReadDir(t.path("none"))), agent.ErrPathNotFound)
	t.refused("Create in a missing folder", errorOf(t.Files.Create(t.path("none", "file"))), agent.ErrPathNotFound)
	t.refused("Mkdir in a missing folder", t.Files.Mkdir(t.path("none", "folder"), agent.Inherited), agent.ErrPathNotFound)
	t.refused("Rename into a missing folder", t.Files.Rename(t.write("file", ""), t.path("none", "file")), agent.ErrPathNotFound)
}

func createsOnlyOnce(t *trial) {
	file, folder := t.write("file", "first"), t.mkdir("folder", agent.Inherited)
	t.refused("Create over a file", errorOf(t.Files.Create(file)), agent.ErrFileExists)
	t.refused("Mkdir over a folder", t.Files.Mkdir(folder, agent.Private), agent.ErrAlreadyExists)
	t.refused("Mkdir over a file", t.Files.Mkdir(file, agent.Inherited), agent.ErrAlreadyExists)
	t.holds(file, "first")
}

func ignoresCase(t *trial) {
	path := t.write("MixedCase.txt", "text")
	t.holds(strings.ToUpper(path), "text")
	t.refused("Create in another case", errorOf(t.Files.Create(t.path("mixedcase.TXT"))), agent.ErrFileExists)
	entries := must(t.Files.ReadDir(strings.ToUpper(t.dir)))
	t.expect(len(entries) == 1 && entries[0].Name == "MixedCase.txt", "the folder lists %+v; want MixedCase.txt", entries)
	t.ok(t.Files.Remove(strings.ToLower(path)))
	t.absent(path)
}

func invalidNames(t *trial) {
	for _, name := range []string{"a*b", "a?b", "a<b", "a|b"} {
		t.refused("creating "+name, errorOf(t.Files.Create(t.path(name))), agent.ErrInvalidName)
	}
}

func listingAgrees(t *trial) {
	t.write("b", "12345")
	folder := t.mkdir("A", agent.Inherited)
	t.expect(len(must(t.Files.ReadDir(folder))) == 0, "a new folder is not empty")
	t.serve("c", "-append", t.path("d.log"))

	var names []string
	for _, entry := range must(t.Files.ReadDir(t.dir)) {
		names = append(names, entry.Name)
		info := must(t.Files.Stat(t.path(entry.Name)))
		t.expect(info.Name == entry.Name && info.Size == entry.Size && info.Modified.Equal(entry.Modified) && info.Dir == entry.Dir,
			"listed as %+v, but Stat gives %+v", entry, info)
		t.expect(entry.Dir == (entry.Name == "A") && !entry.Link && !entry.Modified.IsZero(), "listed as %+v", entry)
	}
	slices.Sort(names)
	t.expect(slices.Equal(names, []string{"A", "b", "c.exe", "d.log"}), "the folder lists %q", names)
	size := must(t.Files.Stat(t.path("d.log"))).Size
	t.expect(size == int64(len(AppendedAtStart)), "an open log has size %d; want %d", size, len(AppendedAtStart))
}

func longPaths(t *trial) {
	folder := "größe 節点"
	t.mkdir(folder, agent.Inherited)
	for range 4 {
		folder += `\` + strings.Repeat("x", 100)
		t.mkdir(folder, agent.Private)
	}
	moved := t.path(folder, "nœud")
	t.ok(t.Files.Rename(t.write(folder+`\file`, "deep"), moved))
	t.holds(moved, "deep")
	t.ok(t.Files.Protect(t.path(folder)))
	must(t.Files.Security(moved))
	entries := must(t.Files.ReadDir(t.path(folder)))
	t.expect(len(entries) == 1 && entries[0].Name == "nœud", "the folder lists %+v; want nœud", entries)
}

func renames(t *trial) {
	source, target := t.write("source", "new"), t.write("target", "old")
	t.ok(t.Files.Rename(source, target))
	t.holds(target, "new")
	t.absent(source)

	folder := t.mkdir("folder", agent.Inherited)
	t.write(`folder\file`, "inside")
	t.refused("renaming a folder onto another", t.Files.Rename(folder, t.mkdir("empty", agent.Inherited)), agent.ErrAccessDenied)
	t.ok(t.Files.Rename(folder, t.path("moved")))
	t.holds(t.path("moved", "file"), "inside")
	t.absent(folder)
}

func removes(t *trial) {
	folder := t.mkdir("folder", agent.Inherited)
	file := t.write(`folder\file`, "text")
	t.run("-read-only", file)
	t.refused("removing a folder with a file in it", t.Files.Remove(folder), agent.ErrDirNotEmpty)
	t.ok(t.Files.Remove(file))
	t.ok(t.Files.Remove(folder))
	t.absent(folder)
}

func links(t *trial) {
	target, link := t.mkdir("target", agent.Inherited), t.path("link")
	file := t.write(`target\file`, "kept")
	t.run("-link", link, "-target", target)

	t.expect(must(t.Files.Stat(link)).Link, "Stat followed the link")
	for _, entry := range must(t.Files.ReadDir(t.dir)) {
		t.expect(entry.Link == (entry.Name == "link"), "listed as %+v", entry)
	}
	t.holds(protocol.Join(link, "file"), "kept")
	t.ok(t.Files.Remove(link))
	t.absent(link)
	t.holds(file, "kept")
}

func chainedLinks(t *trial) {
	t.write("first", "1")
	t.write("second", "2")
	shared, current, next := t.write("shared", "0"), t.path("current"), t.path("next")
	t.ok(t.Files.Symlink(current, "first"))
	t.refused("a link over another", t.Files.Symlink(current, "second"), agent.ErrAlreadyExists)
	t.ok(t.Files.Symlink(next, "current"))
	t.ok(t.Files.Rename(next, shared))
	t.holds(shared, "1")
	t.ok(t.Files.Symlink(next, "second"))
	t.ok(t.Files.Rename(next, current))
	t.holds(shared, "2")
	t.holds(t.path("first"), "1")
}
