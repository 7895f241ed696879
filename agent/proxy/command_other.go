//go:build !linux

package proxy

import "syscall"

// endsWithParent does nothing, since only Linux can tie a process to its parent.
func endsWithParent() *syscall.SysProcAttr { return nil }
