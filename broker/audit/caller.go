package audit

import (
	"os"
	"strconv"
	"strings"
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
	content, _ := os.ReadFile("/proc/" + pid + "/stat")
	stat := string(content)
	start, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	if start < 0 || end < start || len(fields) < 2 {
		return "", "0"
	}
	return stat[start+1 : end], fields[1]
}
