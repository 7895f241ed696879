package audit

import (
	"strconv"
	"strings"
	"syscall"
)

// Identify names a process and its parent for the audit log. Processes choose
// their own names, so nothing is decided on them.
func Identify(pid int) Caller {
	caller := Caller{PID: pid}
	var parent string
	caller.Program, parent = process(strconv.Itoa(pid))
	caller.Parent, _ = process(parent)
	return caller
}

// process reads "pid (name) state parent …", where the name may hold anything.
func process(pid string) (name, parent string) {
	stat := readStart("/proc/" + pid + "/stat")
	start, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	if start < 0 || end < start || len(fields) < 2 {
		return "", "0"
	}
	return stat[start+1 : end], fields[1]
}

// readStart returns the first bytes of a file, or none. They are enough for the fields that process reads.
// Every request waits for this function, which makes three system calls where os.ReadFile makes nine.
func readStart(path string) string {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer syscall.Close(fd)
	var start [128]byte
	n, _ := syscall.Read(fd, start[:])
	return string(start[:max(n, 0)])
}
