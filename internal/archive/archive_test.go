package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A watcher records what an Observer is told.
type watcher struct {
	bytes.Buffer
	size    int64
	skipped []string
}

func (w *watcher) Begin(size int64) { w.size = size }
func (w *watcher) Skip(path string) { w.skipped = append(w.skipped, path) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

// wantTree compares all below dir: "mode content" for a file, "mode" for a directory, "-> target" for a link.
func wantTree(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		content, _ := os.ReadFile(path)
		got[path[len(dir)+1:]] = strings.TrimSpace(info.Mode().String() + " " + string(content))
		if target, err := os.Readlink(path); err == nil {
			got[path[len(dir)+1:]] = "-> " + target
		}
		return nil
	}))
	if !maps.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

// craft makes an archive of "name", "name/" and "name -> target". A file holds "new".
func craft(t *testing.T, entries ...string) *bytes.Buffer {
	var stream bytes.Buffer
	archive := tar.NewWriter(&stream)
	for _, name := range entries {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: 3, Mode: 0o4777}
		if name, target, ok := strings.Cut(name, " -> "); ok {
			header = &tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
		} else if strings.HasSuffix(name, "/") {
			header = &tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o777}
		}
		check(t, archive.WriteHeader(header))
		_, err := archive.Write([]byte("new")[:header.Size])
		check(t, err)
	}
	check(t, archive.Close())
	return &stream
}

const (
	newFile = "-rw------- new"
	program = "-rwxr-xr-x new"
	oldFile = "-rw------- old"
	folder  = "drwx------"
)

func TestATreeArrivesPrivateAndWhole(t *testing.T) {
	source, destination := filepath.Join(t.TempDir(), "tree"), t.TempDir()
	odd, long := "-a b\n'$(x)\\", strings.Repeat("n", 255)
	check(t, os.MkdirAll(source+"/sub/empty", 0o755))
	for _, name := range []string{"sub/" + odd, long} {
		check(t, os.WriteFile(filepath.Join(source, name), []byte("new"), 0o755))
	}
	check(t, os.Symlink("/etc", source+"/link"))
	check(t, syscall.Mkfifo(source+"/fifo", 0o600))

	_, err := Find(source, false, nil)
	wantError(t, err, "copy it with -r")
	_, err = Find(source+"/fifo", true, nil)
	wantError(t, err, "not a regular file")

	found, err := Find(source+"/", true, nil)
	check(t, err)
	for range 2 { // the second time, over the first
		var stream bytes.Buffer
		var packing, unpacking watcher
		check(t, found.Pack(&stream, &packing))
		check(t, Unpack(&stream, destination, "tree", &unpacking))
		if !slices.Equal(packing.skipped, []string{"fifo"}) || packing.Len() != 6 || unpacking.Len() != 6 || unpacking.size != -1 {
			t.Errorf("observed %+v and %+v", packing, unpacking)
		}
	}
	wantTree(t, destination, map[string]string{
		"tree": folder, "tree/sub": "drwxr-xr-x", "tree/sub/empty": "drwxr-xr-x",
		"tree/sub/" + odd: program, "tree/" + long: program, "tree/link": "-> /etc",
	})
}

func TestDestinationsFollowTheRulesOfCp(t *testing.T) {
	file, tree := []string{"x"}, []string{"x/", "x/f"}
	for _, c := range []struct {
		entries                   []string
		source, destination, want string
		refusal                   string
	}{
		{file, "a/b", "new", "new", ""},
		{file, "a/b", "file", "file", ""},
		{file, "a/b", "dir", "dir/b", ""},
		{file, "a/b", "dirlink", "dir/b", ""},
		{tree, "a/b/", "dir/", "dir/b/f", ""},
		{tree, "a/.", "dir", "dir/f", ""},
		{tree, "..", "dir", "dir/f", ""},
		{tree, "a", "new/", "new/f", ""},
		{file, "a", "new/", "", "not a directory"},
		{file, "dir", ".", "", "is a directory"},
		{file, "a", "link", "", "symbolic link"},
		{file, "a", "fifo", "", "not a regular file"},
		{file, "a", "no/such", "", "no/such: no such file"},
		{tree, "a", "file", "", "not a directory"},
		{tree, "dirlink", ".", "", "symbolic link"},
	} {
		t.Run(c.source+" to "+c.destination, func(t *testing.T) {
			t.Chdir(t.TempDir())
			check(t, errors.Join(os.Mkdir("dir", 0o700), os.WriteFile("file", nil, 0o644),
				os.Symlink("dir", "dirlink"), os.Symlink("file", "link"), syscall.Mkfifo("fifo", 0o600)))
			err := Unpack(craft(t, c.entries...), c.destination, Name(c.source), new(watcher))
			if c.refusal != "" {
				wantError(t, err, c.refusal)
			} else if content, _ := os.ReadFile(c.want); string(content) != "new" {
				t.Errorf("%s holds %q; error %v", c.want, content, err)
			}
		})
	}
}

func TestAServersNamesCannotWriteOutside(t *testing.T) {
	for _, entries := range [][]string{
		{"../victim"},
		{"../"},
		{"OUT/victim"},
		{"t -> OUT"},
		{"t", "victim"},
		{"t/", "victim"},
		{"t/", "t/../../victim"},
		{"t/", "t/../"},
		{"./", "../victim"},
		{"./", "OUT/victim"},
		{"t/", "t/l -> OUT", "t/l/victim"},
		{"t/", "t/l -> OUT", "t/l/", "t/l/victim"},
		{"t/", "t/l/", "t/l -> OUT", "t/l/victim"},
		{"t/", "t/l -> OUT/victim", "t/l"},
		{"t/", "t/d/", "t/l -> d", "t/l/", "t/l/f"},
	} {
		t.Run(strings.Join(entries, ","), func(t *testing.T) {
			outside := t.TempDir()
			check(t, os.WriteFile(outside+"/victim", []byte("old"), 0o600))
			for i := range entries {
				entries[i] = strings.ReplaceAll(entries[i], "OUT", outside)
			}
			if Unpack(craft(t, entries...), outside+"/copy", "t", new(watcher)) == nil {
				t.Error("it was accepted")
			}
			check(t, os.RemoveAll(outside+"/copy"))
			wantTree(t, outside, map[string]string{"victim": oldFile})
		})
	}
}

func TestATruncatedArchiveReplacesNothing(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(dir+"/f", []byte("old"), 0o600))
	whole := craft(t, "f").Bytes()
	for _, size := range []int{0, 100, 512, 514, 515, 1024, 1536, len(whole) - 1} {
		if err := Unpack(bytes.NewReader(whole[:size]), dir, "f", new(watcher)); !errors.Is(err, ErrTruncated) {
			t.Errorf("%d bytes: got %v", size, err)
		}
	}
	wantTree(t, dir, map[string]string{"f": oldFile})
}

func TestATreeThatFailsLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	check(t, errors.Join(os.MkdirAll(dir+"/old/z", 0o700), os.WriteFile(dir+"/old/a", []byte("old"), 0o600)))
	whole := craft(t, "t/", "t/a", "t/d/", "t/d/b", "t/l -> a", "t/z").Bytes()
	for _, name := range []string{"old", "new"} {
		wantError(t, Unpack(bytes.NewReader(whole[:len(whole)-2048]), dir, name, new(watcher)), "cut short")
	}
	wantError(t, Unpack(bytes.NewReader(whole), dir, "old", new(watcher)), "old/z: is a directory")
	wantTree(t, dir, map[string]string{"old": folder, "old/a": oldFile, "old/z": folder})
}

func TestExcludes(t *testing.T) {
	for pattern, want := range map[string]string{
		"*.log": "a.log cache/b.log", "cache": "cache/ src/cache", "cache/": "cache/", "/cache": "cache/", "./src/cache": "src/cache",
		"www/cache": "cache/", "**/cache": "cache/ src/cache", "cache/**": "cache/b.log", "[!a].log": "cache/b.log", "www": "",
	} {
		excludes, err := ParseExcludes([]string{pattern})
		check(t, err)
		got := slices.DeleteFunc([]string{"a.log", "cache/", "cache/b.log", "src/cache"}, func(name string) bool {
			entry := Entry{Path: strings.TrimSuffix(name, "/")}
			if entry.Path != name {
				entry.Mode = fs.ModeDir
			}
			return !excludes.Match("www", entry)
		})
		if strings.Join(got, " ") != want {
			t.Errorf("%s matches %q, want %q", pattern, got, want)
		}
	}
	for _, pattern := range []string{"", "/", "[a", "a/**/b"} {
		_, err := ParseExcludes([]string{pattern})
		wantError(t, err, "--exclude")
	}
}

func TestAFileAppearsOnlyWhenCommitted(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"kept", "dropped"} {
		file, err := Create(filepath.Join(dir, name))
		check(t, err)
		_, err = file.Write([]byte("new"))
		check(t, err)
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			t.Error("it is there too soon")
		}
		if name == "kept" {
			check(t, file.Commit())
		}
		file.Close()
	}
	wantTree(t, dir, map[string]string{"kept": newFile})
}
