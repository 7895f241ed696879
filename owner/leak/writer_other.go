//go:build !linux

package leak

import "os"

// hasWriter cannot tell without Linux's leases.
func hasWriter(*os.File) bool { return false }
