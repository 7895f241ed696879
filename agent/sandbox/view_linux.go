package sandbox

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cofre/internal/paths"
)

// maxSiblings keeps the mounts of a rebuilt folder well within bubblewrap's 9000 arguments.
const maxSiblings = 1000

type kind int

const (
	readOnly kind = iota
	writable
	private // empty, writable, and gone at exit
	empty   // read-only, and holds only what is mounted in it
	link
)

type mount struct {
	kind   kind
	source string
}

// A view is the file system as the command sees it, by mount point.
type view map[string]mount

// at returns the kind of the nearest mount at or above path.
func (v view) at(path string) kind {
	for ; ; path = filepath.Dir(path) {
		if m, ok := v[path]; ok || path == "/" {
			return m.kind
		}
	}
}

// show brings back a path that lies in a folder which was emptied.
func (v view) show(path string) {
	if _, taken := v[path]; !taken && paths.Exists(path) && (v.at(path) == private || v.at(path) == empty) {
		v[path] = mount{readOnly, paths.Resolve(path)}
	}
}

// hide takes resolved paths out of sight.
func (v view) hide(secrets []string) error {
	byFolder := map[string][]string{}
	for _, path := range secrets {
		if !isFolder(path) {
			byFolder[filepath.Dir(path)] = append(byFolder[filepath.Dir(path)], filepath.Base(path))
		} else if v.at(path) == readOnly {
			v[path] = mount{kind: empty}
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		if v.at(folder) != readOnly || !paths.Exists(folder) {
			continue
		}
		if err := v.rebuildWithout(folder, byFolder[folder]); err != nil {
			return err
		}
	}
	return nil
}

// rebuildWithout rebuilds a folder without some of its files. A mount over each would
// not do: the kernel drops it when a save renames a new file into place.
func (v view) rebuildWithout(folder string, names []string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	if len(entries) > maxSiblings {
		return fmt.Errorf("cannot hide %s among more than %d other files; move it to a smaller folder",
			filepath.Join(folder, names[0]), maxSiblings)
	}
	v[folder] = mount{kind: empty}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if _, taken := v[path]; taken || entry.Type() == fs.ModeSocket || !entry.IsDir() && isCopy(entry.Name(), names) {
			continue
		}
		if target, err := os.Readlink(path); err == nil {
			v[path] = mount{link, target}
		} else if paths.Exists(path) {
			v[path] = mount{readOnly, path}
		}
	}
	return nil
}

// isCopy recognizes the named files, their backups and their temporary files.
func isCopy(name string, names []string) bool {
	return strings.Contains(strings.ToLower(name), ".kdbx") ||
		slices.ContainsFunc(names, func(hidden string) bool {
			return strings.HasPrefix(name, hidden) || strings.HasPrefix(name, "."+hidden)
		})
}

// arguments are bubblewrap's, with each folder before what is in it.
func (v view) arguments() []string {
	args := []string{"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	var last []string
	for _, path := range slices.Sorted(maps.Keys(v)) {
		switch m := v[path]; m.kind {
		case readOnly:
			args = append(args, "--ro-bind-try", m.source, path)
		case writable:
			args = append(args, "--bind", m.source, path)
		case link:
			args = append(args, "--symlink", m.source, path)
		case private:
			args = append(args, "--perms", "0700", "--tmpfs", path)
		case empty:
			args, last = append(args, "--tmpfs", path), append(last, "--remount-ro", path)
		}
	}
	return append(args, last...)
}
