package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"cofre/internal/cli"
	"cofre/internal/fault"
	"cofre/internal/printable"
	"cofre/internal/secret"
	"cofre/owner/importer"
	"cofre/sshexec"
	"cofre/vault"
	"cofre/vault/kdbx"
)

// An importing is one run of cofre import.
type importing struct {
	*owner
	dryRun bool

	file   *kdbx.File // nil in a dry run with no vault
	before *vault.Catalog
	// added is by folded title, and passphrases is by key file.
	added       map[string]importer.Server
	passphrases map[string]secret.Value
	copiedKey   bool
}

func (a *app) importCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import [SOURCE...]",
		Short: "Add the servers of ~/.ssh/config, FileZilla or a CSV file",
		Long: `Add the servers in an ssh config, in FileZilla's sitemanager.xml or in a .csv file.
With no SOURCE, take ~/.ssh/config and FileZilla's list.

A CSV file has a header with host, user and password or key file, and may have
name and port. The exports of KeePassXC and Bitwarden work as they are.

It shows what it would add and asks before saving; --password-stdin counts as a
yes. It never changes an existing entry, and tries no login.`,
		Example: `  cofre import
  cofre import servers.csv --dry-run`,
	}
	m := &importing{owner: a.newOwner(command), added: make(map[string]importer.Server), passphrases: make(map[string]secret.Value)}
	m.registerYes(command, "save without asking")
	command.Flags().BoolVar(&m.dryRun, "dry-run", false, "show what would be added, and save nothing")
	command.RunE = func(command *cobra.Command, args []string) error { return m.run(command.Context(), args) }
	return command
}

func (m *importing) run(ctx context.Context, sources []string) error {
	if m.settings.IsService() {
		return inKeePassXC("import a CSV file from the Database menu and move its entries to the exposed group; " +
			"or close KeePassXC, run `cofre use FILE` with its database, import, and run `cofre use secret-service`")
	}
	lists, err := m.read(ctx, sources)
	if err != nil {
		return err
	}
	if err := m.openVault(ctx); err != nil {
		return err
	}
	if err := m.preview(lists); err != nil {
		return err
	}
	count := cli.Count(len(m.added), "server")
	switch {
	case len(m.added) == 0:
		cli.Say("there is nothing to add")
		return nil
	case m.dryRun:
		cli.Say("would add %s; nothing was saved", count)
		return nil
	}
	m.yes = m.yes || m.fromStdin // an import replaces nothing
	if m.confirm("Add "+count+", for the agent to use?") != nil {
		return errors.New("nothing was saved")
	}
	if err := m.save(m.file); err != nil {
		return err
	}
	cli.Say("added %s; no login was tried, which `cofre doctor NAME` does", count)
	m.remind(lists)
	return nil
}

func (m *importing) read(ctx context.Context, sources []string) (lists []importer.List, err error) {
	if len(sources) == 0 {
		if sources = importer.Usual(m.paths.Home); len(sources) == 0 {
			return nil, cli.Usagef("cofre import", "there is no ~/.ssh/config and no list of FileZilla's, so name a file")
		}
	}
	lists = make([]importer.List, len(sources))
	for i := 0; i < len(sources) && err == nil; i++ {
		lists[i], err = importer.Read(ctx, sources[i], m.paths.Home)
	}
	return lists, err
}

func (m *importing) openVault(ctx context.Context) (err error) {
	if _, err := m.source(); m.dryRun && errors.Is(err, errNoVault) {
		m.before = vault.NewCatalog()
		return nil
	}
	if m.file, err = m.openToAdd(ctx); err == nil {
		m.before = m.file.Catalog()
	}
	return err
}

// preview adds to the vault in memory, so that it shows just what a save would keep.
func (m *importing) preview(lists []importer.List) error {
	var text strings.Builder // held back until the last passphrase has been asked for
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, list := range lists {
		fmt.Fprintf(table, "%s:\n", printable.Line(list.Path))
		for _, server := range list.Servers {
			verdict, title := "add", server.Title
			detail, err := m.stage(server)
			if kind := fault.KindOf(err); kind == fault.Usage || kind == fault.Failed {
				return err
			} else if err != nil {
				verdict, title, detail = "skip", cmp.Or(title, "-"), err.Error()
				if server.Line > 0 {
					detail = fmt.Sprintf("line %d: %s", server.Line, detail)
				}
			}
			fmt.Fprintf(table, "  %s\t%s\t%s\n", verdict, printable.Line(title), printable.Line(detail))
		}
		if len(list.Unread) > 0 {
			fmt.Fprintf(table, "  columns left out: %s\n", printable.Line(strings.Join(list.Unread, ", ")))
		}
	}
	_ = table.Flush()
	_, err := fmt.Print(&text)
	return err
}

// stage describes the entry that it has added. An error is the reason to skip
// the server, unless it is a fault.Usage or fault.Failed from a prompt.
func (m *importing) stage(server importer.Server) (string, error) {
	_, twice := m.added[vault.Fold(server.Title)]
	switch {
	case server.Problem != nil:
		return "", server.Problem
	case m.before.Taken(server.Title):
		return "", errors.New("the vault has an entry of that name, which stays as it is")
	case twice:
		return "", errors.New("an earlier server has that name")
	case server.Jump != nil && !m.holds(server.Jump):
		return "", fmt.Errorf("its jump host %q was skipped, and no entry of that name has its address", server.Jump.Title)
	}
	draft, login, err := m.draft(server)
	if err != nil {
		return "", err
	}
	if server.Jump != nil {
		draft.Attributes = append(draft.Attributes, vault.Attribute{Name: vault.AttrJump, Value: server.Jump.Title})
		login += ", through " + server.Jump.Title
	}
	if m.file != nil {
		if err := m.file.Add(draft); err != nil {
			return "", err
		}
	}
	m.added[vault.Fold(server.Title)] = server
	m.copiedKey = m.copiedKey || !draft.Key.Empty()
	return server.Address.String() + ", by " + login, nil
}

// holds reports whether the server's title leads to that server, and not to a namesake.
func (m *importing) holds(server *importer.Server) bool {
	if entry, err := m.before.Find(server.Title); err == nil {
		return entry.Address == server.Address
	}
	added, ok := m.added[vault.Fold(server.Title)]
	return ok && added.Address == server.Address
}

// draft also tells how the entry logs in.
func (m *importing) draft(server importer.Server) (draft kdbx.NewEntry, login string, err error) {
	// A user name is no part of the URL here, since it may hold anything.
	if draft, err = draftEntry(server.Title, "user@"+server.Address.HostPort(), addOptions{}); err != nil {
		return draft, "", err
	}
	draft.UserName, draft.Password = server.Address.User, server.Password
	for _, file := range server.KeyFiles {
		key, err := readKey(file)
		if unreadable, ok := errors.AsType[*fs.PathError](err); ok { // what names no file may be a password
			err = fmt.Errorf("its key file cannot be read: %w", unreadable.Err)
		}
		if err != nil && server.OrAgent {
			continue
		} else if err != nil {
			return draft, "", err
		}
		if !m.dryRun && sshexec.CheckKey(key, draft.Password) != nil {
			if draft.Password, err = m.passphrase(file, key); err != nil || draft.Password.Empty() {
				return draft, "ssh-agent", err
			}
		}
		draft.Key, draft.KeyName = key, filepath.Base(file)
		return draft, "the key " + file, nil
	}
	if draft.Password.Empty() {
		return draft, "ssh-agent", nil
	}
	return draft, "password", nil
}

// passphrase asks once for each key. It is empty if the owner leaves the key to ssh-agent.
func (m *importing) passphrase(file string, key secret.Value) (secret.Value, error) {
	if known, ok := m.passphrases[file]; ok {
		return known, nil
	}
	isWrong := func(err error) bool { return errors.Is(err, sshexec.ErrPassphrase) }
	err := m.retry("passphrase of "+file+" (none to use ssh-agent)", isWrong, sshexec.ErrPassphrase, func(typed secret.Value) error {
		if !typed.Empty() && sshexec.CheckKey(key, typed) != nil {
			return fault.Failed.Errorf("%s: %w; nothing was saved", file, sshexec.ErrPassphrase)
		}
		m.passphrases[file] = typed
		return nil
	})
	return m.passphrases[file], err
}

func (m *importing) remind(lists []importer.List) {
	if m.copiedKey {
		cli.Say("the keys were copied, and their files are still where an agent can use them")
	}
	for _, list := range lists {
		if slices.ContainsFunc(list.Servers, func(s importer.Server) bool { return !s.Password.Empty() }) {
			cli.Say("%s still holds the passwords, where an agent can read them; remove them from it once the logins work", list.Path)
		}
	}
}
