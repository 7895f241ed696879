package edit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cofre/internal/fault"
	"cofre/internal/printable"
	"cofre/vault"
)

// Set changes a setting of an entry, or its address or a password.
func (s Session) Set(name, setting string, values []string) error {
	switch vault.Fold(setting) {
	case "pin":
		if !vault.IsDefaults(name) {
			return fault.Usage.Errorf("there is one PIN for the whole vault: run `cofre set cofre pin`")
		}
		fallthrough
	case "password":
		return s.setPassword(name, values)
	case "sudo-password":
		return s.setSudoPassword(name, values)
	case "address":
		return s.setAddress(name, values)
	case "url", "host", "port", "user", "username":
		return fault.Usage.Errorf("give the whole address: `cofre set %s address USER@HOST:PORT`", printable.ShellWord(name))
	case "title", "name":
		return fault.Usage.Errorf("an entry is renamed in KeePassXC")
	}
	attribute, settings, err := vault.NewSetting(setting, values...)
	if _, _, swapped := vault.NewSetting(name, values...); err != nil && swapped == nil {
		err = fmt.Errorf("the entry's name comes first: `cofre set %s %s …`", printable.ShellWord(setting), printable.ShellWord(name))
	}
	if err != nil {
		return fault.Usage.Wrap(err)
	}
	var before []string
	err = s.change(name, true, setByHand(name, attribute), func(editor vault.Editor, entry *vault.Entry) error {
		if i := slices.IndexFunc(entry.Attributes, func(a vault.Attribute) bool { return vault.Fold(a.Name) == attribute.Name }); i >= 0 {
			before = vault.Items(entry.Attributes[i].Value)
		}
		return editor.SetAttribute(entry.ID, attribute)
	})
	if rules := settings.Rules; err == nil && len(rules.Allow)+len(rules.Ask)+len(rules.Deny) > 0 {
		s.warnOfPatterns(attribute.Name, before, vault.Items(attribute.Value))
	}
	return err
}

// warnOfPatterns warns if the owner may have meant to add to a list, or has forgotten the quotes.
func (s Session) warnOfPatterns(setting string, before, now []string) {
	if dropped := slices.DeleteFunc(before, func(old string) bool { return slices.Contains(now, old) }); len(dropped) > 0 {
		s.Prompt.Say("%s is replaced whole, so it no longer has %s", setting, printable.Quoted(dropped))
	}
	if len(now) > 1 && !strings.Contains(strings.Join(now, ""), " ") {
		s.Prompt.Say("%s now has %d patterns, %s; if that was one command, set it again in quotes", setting, len(now), printable.Quoted(now))
	}
}

func (s Session) setAddress(name string, values []string) error {
	address, err := vault.ParseAddress(strings.Join(values, " "), "")
	switch {
	case len(values) != 1:
		return fault.Usage.Errorf("address takes one value, USER@HOST[:PORT]")
	case vault.IsDefaults(name):
		return fault.Usage.Errorf("the entry named cofre holds the defaults, and has no address")
	case err != nil:
		return fault.Usage.Errorf("cannot use that address: %w", err)
	}
	byHand := InKeePassXC("change the user name and the URL of %q", name)
	return s.change(name, true, byHand, func(editor vault.Editor, entry *vault.Entry) error {
		return editor.SetAddress(entry.ID, address.User, "ssh://"+address.HostPort())
	})
}

var errPasswordArgument = fault.Usage.New(
	"a password is typed at a hidden prompt, never as an argument", "this one may now be in the shell's history")

func (s Session) setPassword(name string, values []string) error {
	if len(values) > 0 {
		return errPasswordArgument
	}
	what, byHand := "new password of "+name, InKeePassXC("change the password of %q", name)
	if vault.IsDefaults(name) {
		what, byHand = "new approval PIN", InKeePassXC("make the PIN the password of an entry named cofre, in the exposed group")
	}
	return s.change(name, true, byHand, func(editor vault.Editor, entry *vault.Entry) error {
		password, err := s.Prompt.NewSecret(what)
		if err != nil {
			return err
		}
		return editor.SetPassword(entry.ID, password)
	})
}

// setSudoPassword keeps the password in an entry of its own, since beside a key a password is the passphrase.
func (s Session) setSudoPassword(name string, values []string) error {
	if len(values) > 0 {
		return errPasswordArgument
	}
	byHand := InKeePassXC("add an entry with that password and no URL, and give %q the attribute %s with its title; %s", name, vault.AttrSudoFrom, protectOff)
	return s.change(name, true, byHand, func(editor vault.Editor, entry *vault.Entry) error {
		password, err := s.Prompt.NewSecret("password for sudo on " + entry.Name)
		if err != nil {
			return err
		}
		title := entry.Name + " sudo"
		switch holder, missing := editor.Catalog().Lookup(title); {
		case missing != nil:
			err = editor.Add(vault.NewEntry{Title: title, Password: password})
		case holder.IsServer():
			err = fmt.Errorf("nothing was changed, since it would be kept in %q, and that is a server", title)
		default:
			err = editor.SetPassword(holder.ID, password)
		}
		return cmp.Or(err, editor.SetAttribute(entry.ID, vault.Attribute{Name: vault.AttrSudoFrom, Value: title}))
	})
}

func setByHand(name string, attribute vault.Attribute) error {
	if attribute.Value == "" {
		return InKeePassXC("edit %q and, under Advanced, remove the attribute %s", name, attribute.Name)
	}
	if items := strings.Split(attribute.Value, "\n"); len(items) > 1 {
		attribute.Value = strings.Join(items, ", ") + " (one to a line)"
	}
	return InKeePassXC("edit %q and, under Advanced, %s and set the attribute %s to: %s", name, protectOff, attribute.Name, attribute.Value)
}
