package main

import (
	"fmt"
	"strings"

	"cofre/internal/printable"
	"cofre/vault"
	"cofre/vault/kdbx"
)

// protectOff goes with every attribute that the owner is told to enter: KeePassXC 2.8 hides protected ones from cofre.
const protectOff = "leave Protect off"

// inKeePassXC is the answer to an edit that cofre cannot make over the Secret Service.
func inKeePassXC(format string, args ...any) error {
	return fmt.Errorf("nothing was changed, since these entries are edited in KeePassXC; there, %s", fmt.Sprintf(format, args...))
}

func explainAdd(draft kdbx.NewEntry, options addOptions) error {
	steps := []string{fmt.Sprintf("add an entry to the exposed group with the title %q, the user name %q and the URL %s", draft.Title, draft.UserName, draft.URL)}
	switch {
	case options.keyFile != "":
		steps = append(steps, "attach the key on its SSH Agent page, with the passphrase as the password")
	case !options.agent:
		steps = append(steps, "type its password")
	}
	if options.agent || options.keyFile != "" {
		draft.Attributes = append(draft.Attributes, vault.Attribute{Name: vault.AttrAuth, Value: string(vault.AuthKey)})
	}
	for _, attribute := range draft.Attributes {
		steps = append(steps, fmt.Sprintf("under Advanced, add the attribute %s (%s) with the value %s", attribute.Name, protectOff, attribute.Value))
	}
	return inKeePassXC("%s; then `cofre doctor NAME` tries the login", strings.Join(steps, "; "))
}

func explainSet(name string, attribute vault.Attribute) error {
	if attribute.Value == "" {
		return inKeePassXC("edit %q and, under Advanced, remove the attribute %s", name, attribute.Name)
	}
	if items := strings.Split(attribute.Value, "\n"); len(items) > 1 {
		attribute.Value = strings.Join(items, ", ") + " (one to a line)"
	}
	return inKeePassXC("edit %q and, under Advanced, %s and set the attribute %s to: %s", name, protectOff, attribute.Name, attribute.Value)
}

// explainRotation is the answer over the Secret Service, which takes a new
// password without saying whether it has reached the disk.
func explainRotation(entry *vault.Entry) error {
	word := printable.ShellWord(entry.Name)
	return fmt.Errorf("nothing was changed, since the Secret Service cannot promise that a new secret is saved; "+
		"run `cofre use FILE` with the database's file, `cofre rotate %s` and `cofre use secret-service`; "+
		"or, by hand: log in with `cofre shell %[1]s`, generate a password in that KeePassXC entry and save it, "+
		"and give it to `passwd`, with the old one from the entry's history", word)
}
