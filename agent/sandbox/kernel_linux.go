package sandbox

import (
	"encoding/binary"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// scopingVersion is the Landlock of Linux 6.12.
const scopingVersion = 6

func canScopeSockets() bool {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && version >= scopingVersion
}

// scopeSockets cuts this thread off from abstract sockets made outside, which
// come with the network and have no file to hide.
func scopeSockets() error {
	rules := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rules)), unsafe.Sizeof(rules), 0)
	if errno == 0 {
		defer unix.Close(int(ruleset))
		_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	}
	if errno != 0 {
		return fmt.Errorf("cannot close the abstract sockets: %w", errno)
	}
	return nil
}

// ioctlNumbers are ioctl's, in each ABI that a program may use. All are little-endian.
var ioctlNumbers = []struct {
	arch    uint32
	numbers []uint32
}{
	{unix.AUDIT_ARCH_X86_64, []uint32{16, 1<<30 | 16, 1<<30 | 514}}, // the last two are x32's
	{unix.AUDIT_ARCH_I386, []uint32{54}},
	{unix.AUDIT_ARCH_AARCH64, []uint32{29}},
	{unix.AUDIT_ARCH_ARM, []uint32{54}},
	{unix.AUDIT_ARCH_RISCV64, []uint32{29}},
}

// terminalFilter is a seccomp program that refuses to type into a terminal,
// whose next reader is the owner's shell. A new session would stop that too,
// but would cost the command its resizes and its job control.
func terminalFilter() []unix.SockFilter {
	const numberAt, archAt, requestAt = 0, 4, 24 // in struct seccomp_data
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	skip := func(value uint32, ifEqual, ifNot int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(ifEqual), Jf: uint8(ifNot)}
	}
	answer := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}
	allow, refuse := answer(unix.SECCOMP_RET_ALLOW), answer(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM))

	filter := []unix.SockFilter{load(archAt)}
	for _, abi := range ioctlNumbers {
		block := []unix.SockFilter{load(numberAt)}
		for i, number := range abi.numbers {
			block = append(block, skip(number, len(abi.numbers)-i, 0))
		}
		block = append(block, allow, load(requestAt), skip(unix.TIOCSTI, 2, 0), skip(unix.TIOCLINUX, 1, 0), allow, refuse)
		filter = append(append(filter, skip(abi.arch, 0, len(block))), block...)
	}
	return append(filter, answer(unix.SECCOMP_RET_KILL_PROCESS))
}

// filterFile holds terminalFilter for bubblewrap to read.
func filterFile() (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	if err := binary.Write(w, binary.NativeEndian, terminalFilter()); err != nil {
		_ = r.Close()
		return nil, err
	}
	return r, nil
}
