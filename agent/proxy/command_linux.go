package proxy

import "syscall"

// endsWithParent has the kernel end the command if cofre run is killed, and so cannot do that itself.
func endsWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
