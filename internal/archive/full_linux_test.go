package archive

import (
	"bytes"
	"os"
	"runtime"
	"syscall"
	"testing"

	"cofre/dev/testrig"
)

func TestAFullDiskReplacesNothing(t *testing.T) {
	testrig.NeedRoot(t)
	source, dir := t.TempDir()+"/f", t.TempDir()
	runtime.LockOSThread() // for good, so that the thread and its mounts end with the test
	check(t, syscall.Unshare(syscall.CLONE_NEWNS))
	check(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	check(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=256k"))
	defer func() { check(t, syscall.Unmount(dir, 0)) }()

	check(t, os.WriteFile(dir+"/f", []byte("old"), 0o600))
	check(t, os.WriteFile(source, make([]byte, 1<<20), 0o600))
	found, err := Find(source, false, nil)
	check(t, err)
	var stream bytes.Buffer
	check(t, found.Pack(&stream, new(watcher)))

	wantError(t, Unpack(&stream, dir, "f", new(watcher)), dir+"/f: no space left")
	wantTree(t, dir, map[string]string{"f": oldFile})
}
