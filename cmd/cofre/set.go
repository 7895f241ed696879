package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cofre/internal/cli"
	"cofre/internal/fault"
	"cofre/internal/printable"
	"cofre/vault"
	"cofre/vault/kdbx"
)

func (a *app) setCommand() *cobra.Command {
	var settings strings.Builder
	for _, setting := range vault.KnownSettings() {
		fmt.Fprintf(&settings, "  %-14s %s\n", setting.Name, setting.Help)
	}
	command := &cobra.Command{
		Use:   "set NAME [SETTING] [VALUE...]",
		Short: "Show or change an entry's settings, address or password",
		Long: `Change a setting of an entry, from the next command on. With only a NAME, show them.

An empty value ("") removes the setting. A list is replaced whole, and takes one
quoted value for each item.
The entry named cofre holds the defaults for all the others.

Settings:
` + settings.String() + `  address        USER@HOST[:PORT]; the host key stays pinned, and no login is tried
  password       takes no value, and is typed at a hidden prompt
  sudo-password  the same, for sudo, where the login is by key
  pin            the same, for the entry named cofre: the PIN of cofre approve`,
		Example: `  cofre set servidor-x description "the shop's web server"
  cofre set servidor-x policy read-only
  cofre set servidor-x allow "systemctl restart nginx" "wp plugin *"
  cofre set cofre pin`,
		Args: operands(1, math.MaxInt),
	}
	o := a.newOwner(command)
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fault.WithHint(err, `a pattern goes in quotes, as in "rm -rf"`)
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 1 {
			return o.showSettings(command.Context(), args[0])
		}
		return o.set(args[0], args[1], args[2:])
	}
	return command
}

func (o *owner) showSettings(ctx context.Context, name string) error {
	opened, err := o.readOnly()
	if err != nil {
		return err
	}
	catalog, err := opened.Catalog(ctx)
	if err != nil {
		return err
	}
	entry, err := catalog.Lookup(name)
	if err != nil {
		return err
	}
	if entry.Address.Host != "" {
		fmt.Printf("%-18s %s\n", "address", printable.Line(entry.Address.String()))
	}
	for _, attribute := range entry.Attributes {
		for _, item := range vault.Items(attribute.Value) {
			fmt.Printf("%-18s %s\n", printable.Line(attribute.Name), printable.Line(item))
		}
	}
	return nil
}

func (o *owner) set(name, setting string, values []string) error {
	switch vault.Fold(setting) {
	case "pin":
		if !vault.IsDefaults(name) {
			return fault.Usage.Errorf("there is one PIN for the whole vault: run `cofre set cofre pin`")
		}
		fallthrough
	case "password":
		return o.setPassword(name, values)
	case "sudo-password":
		return o.setSudoPassword(name, values)
	case "address":
		return o.setAddress(name, values)
	case "url", "host", "port", "user", "username":
		return fault.Usage.Errorf("give the whole address: `cofre set %s address USER@HOST:PORT`", printable.ShellWord(name))
	case "title", "name":
		return fault.Usage.Errorf("an entry is renamed in KeePassXC")
	}
	attribute, settings, err := vault.NewSetting(setting, values...)
	if _, _, swapped := vault.NewSetting(name, values...); err != nil && swapped == nil {
		err = fmt.Errorf("the entry's name comes first: `cofre set %s %s …`", printable.ShellWord(setting), printable.ShellWord(name))
	}
	switch {
	case err != nil:
		return fault.Usage.Wrap(err)
	case o.settings.IsService():
		return explainSet(name, attribute)
	}
	var before []string
	err = o.edit(name, func(file *kdbx.File, entry *vault.Entry) error {
		if i := slices.IndexFunc(entry.Attributes, func(a vault.Attribute) bool { return vault.Fold(a.Name) == attribute.Name }); i >= 0 {
			before = vault.Items(entry.Attributes[i].Value)
		}
		return file.SetAttribute(entry.ID, attribute)
	})
	if rules := settings.Rules; err == nil && len(rules.Allow)+len(rules.Ask)+len(rules.Deny) > 0 {
		warnOfPatterns(attribute.Name, before, vault.Items(attribute.Value))
	}
	return err
}

// warnOfPatterns speaks where a list may not be what was meant: added to, or given with its quotes forgotten.
func warnOfPatterns(setting string, before, now []string) {
	if dropped := slices.DeleteFunc(before, func(old string) bool { return slices.Contains(now, old) }); len(dropped) > 0 {
		cli.Say("%s is replaced whole, so it no longer has %s", setting, quoted(dropped))
	}
	if len(now) > 1 && !strings.Contains(strings.Join(now, ""), " ") {
		cli.Say("%s now has %d patterns, %s; if that was one command, set it again in quotes", setting, len(now), quoted(now))
	}
}

func (o *owner) setAddress(name string, values []string) error {
	address, err := vault.ParseAddress(strings.Join(values, " "), "")
	switch {
	case len(values) != 1:
		return fault.Usage.Errorf("address takes one value, USER@HOST[:PORT]")
	case vault.IsDefaults(name):
		return fault.Usage.Errorf("the entry named cofre holds the defaults, and has no address")
	case err != nil:
		return fault.Usage.Errorf("cannot use that address: %w", err)
	case o.settings.IsService():
		return inKeePassXC("change the user name and the URL of %q", name)
	}
	return o.edit(name, func(file *kdbx.File, entry *vault.Entry) error {
		return file.SetAddress(entry.ID, address.User, "ssh://"+address.HostPort())
	})
}

var errPasswordArgument = fault.Usage.Errorf(
	"a password is typed at a hidden prompt, never as an argument; this one may now be in the shell's history")

func (o *owner) setPassword(name string, values []string) error {
	what := "new password of " + name
	switch {
	case len(values) > 0:
		return errPasswordArgument
	case o.settings.IsService() && vault.IsDefaults(name):
		return inKeePassXC("make the PIN the password of an entry named cofre, in the exposed group")
	case o.settings.IsService():
		return inKeePassXC("change the password of %q", name)
	case vault.IsDefaults(name):
		what = "new approval PIN"
	}
	return o.edit(name, func(file *kdbx.File, entry *vault.Entry) error {
		password, err := o.newSecret(what)
		if err != nil {
			return err
		}
		return file.SetPassword(entry.ID, password)
	})
}

// setSudoPassword keeps it in an entry of its own, since beside a key a password is the passphrase.
func (o *owner) setSudoPassword(name string, values []string) error {
	switch {
	case len(values) > 0:
		return errPasswordArgument
	case o.settings.IsService():
		return inKeePassXC("add an entry with that password and no URL, and give %q the attribute %s with its title; %s", name, vault.AttrSudoFrom, protectOff)
	}
	return o.edit(name, func(file *kdbx.File, entry *vault.Entry) error {
		password, err := o.newSecret("password for sudo on " + entry.Name)
		if err != nil {
			return err
		}
		title := entry.Name + " sudo"
		switch holder, missing := file.Catalog().Lookup(title); {
		case missing != nil:
			err = file.Add(kdbx.NewEntry{Title: title, Password: password})
		case holder.IsServer():
			err = fmt.Errorf("nothing was changed, since it would be kept in %q, and that is a server", title)
		default:
			err = file.SetPassword(holder.ID, password)
		}
		return cmp.Or(err, file.SetAttribute(entry.ID, vault.Attribute{Name: vault.AttrSudoFrom, Value: title}))
	})
}

// edit changes one entry and saves. The defaults entry is made when it is first needed.
func (o *owner) edit(name string, change func(*kdbx.File, *vault.Entry) error) error {
	file, err := o.open()
	if err != nil {
		return err
	}
	if vault.IsDefaults(name) && !file.Catalog().Taken(name) {
		if err := file.Add(kdbx.NewEntry{Title: vault.DefaultsTitle}); err != nil {
			return err
		}
	}
	entry, err := o.lookup(file, name)
	if err != nil {
		return err
	}
	return o.saveIfWhole(file, func() error { return change(file, entry) })
}
