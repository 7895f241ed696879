// Package sandbox runs a command under bubblewrap, where it can use cofre's
// socket and the network, but can neither read the owner's secrets nor change
// the programs that handle them. Where a writable folder would break that, it
// refuses to start.
package sandbox

import (
	"cofre/internal/config"
	"cofre/internal/paths"
)

// EnterFlag makes `cofre sandbox` call Enter.
const EnterFlag = "enter"

// Variable is set inside, only so that commands can say why they would not work there.
const Variable = "COFRE_SANDBOX"

// AppArmorProblem and AppArmorRemedy are what to tell the user if BlockedByAppArmor.
// The profile lets bubblewrap use a user namespace, and keeps the restriction for every other program.
const (
	AppArmorProblem = "AppArmor does not let bubblewrap use a user namespace"
	AppArmorRemedy  = "install Ubuntu's profile for /usr/bin/bwrap: `sudo apt install apparmor-profiles && " +
		"sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && " +
		"sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
)

// A Sandbox is what to run, and for whom.
type Sandbox struct {
	Paths paths.Paths
	Vault config.Choice
	// Writable are folders to open besides the current one and the agents' state.
	Writable []string
	Command  []string
	// Warn is told of each protection that this machine cannot give.
	Warn func(format string, args ...any)
}
