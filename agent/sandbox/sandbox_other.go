//go:build !linux

package sandbox

import "errors"

var errNotLinux = errors.New("the sandbox needs Linux; run the agent in a container instead")

// Run refuses: bubblewrap is Linux's.
func (Sandbox) Run() (status int, err error) { return 0, errNotLinux }

// Enter refuses, as Run does.
func Enter([]string) error { return errNotLinux }

// BlockedByAppArmor reports false: AppArmor is Linux's.
func BlockedByAppArmor() bool { return false }
