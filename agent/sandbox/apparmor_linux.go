package sandbox

import (
	"os"
	"os/exec"
	"strings"
)

// restrictionSetting is 1 where only programs with an AppArmor profile may use a user namespace, as on Ubuntu 24.04.
const restrictionSetting = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"

// BlockedByAppArmor reports whether AppArmor keeps bubblewrap from making a sandbox.
func BlockedByAppArmor() bool { return blockedByAppArmor(restrictionSetting) }

func blockedByAppArmor(setting string) bool {
	if value, _ := os.ReadFile(setting); strings.TrimSpace(string(value)) != "1" {
		return false
	}
	// Only root can list the profiles, so a trial tells whether bubblewrap has one.
	// It fails at "setting up uid map" or at "creating new namespace".
	output, err := exec.Command("bwrap", "--unshare-user", "--ro-bind", "/", "/", "true").CombinedOutput()
	return err != nil && strings.Contains(string(output), "Permission denied")
}
