package e2e

import (
	"os"
	"testing"

	"cofre/dev/testrig"
)

func TestKillingRunEndsItsCommand(t *testing.T) {
	cmd, pid := newAPIUser(t).startRun(`echo $$; exec sleep 60`)
	must(t, cmd.Process.Kill())
	wantExit(t, cmd, -1)
	testrig.Eventually(t, "the command ends", func() bool {
		arguments, _ := os.ReadFile("/proc/" + pid + "/cmdline") // empty for a zombie
		return len(arguments) == 0
	})
}
