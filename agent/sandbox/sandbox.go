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
