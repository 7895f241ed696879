package e2e

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cofre/dev/testrig"
)

func TestAnAPIAtATerminal(t *testing.T) {
	t.Parallel()
	u, api := newUser(t), startMirror(t)
	u.writeVault()
	add := func(answer string) *terminal {
		term := atTerminal(t, u.command("cofre", "add", "dns", api.URL))
		term.answer("[y/N] ", answer)
		wantText(t, term.screen.String(), api.key())
		return term
	}
	add("\n").exits(1)
	term := add("y\n")
	term.answer("Master password: ", master+"\n")
	term.answer("Token of dns: ", typedToken+"\n")
	if term.exits(0); strings.Contains(term.screen.String(), typedToken) || u.storedPassword("dns") != typedToken {
		t.Errorf("the token shows, or was not stored:\n%s", term.screen)
	}

	term = atTerminal(t, u.command("cofre", "shell", "dns"))
	term.answer("Master password: ", master+"\n")
	term.exits(253)
	testrig.Eventually(t, "the refusal shows", func() bool { return strings.Contains(term.screen.String(), "it is an API, not an SSH server") })
}

func TestAnAPIThatTheRootsVouchForIsNotPinned(t *testing.T) {
	t.Parallel()
	u, api := newUser(t), startMirror(t)
	roots := filepath.Join(u.paths.Home, "roots.pem")
	must(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw}), 0o600))
	u.env = append(u.env, "SSL_CERT_FILE="+roots)
	u.writeVault()
	wantText(t, u.asOwner(0, "add dns "+api.URL+` --http "header X-Key"`, typedToken), "certificate is trusted")
	wantText(t, u.asOwner(0, "trust dns --yes"), "needs no pin")
	wantText(t, u.asOwner(0, "doctor dns"), "token as header X-Key, no pinned certificate")
	u.unlock()
	u.asAgent(0, "cofre http dns /zones")
}
