//go:build !linux

package client

// widen does nothing: only Linux has F_SETPIPE_SZ.
func widen(uintptr) {}
