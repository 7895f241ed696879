package kdbx

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	kp "github.com/tobischo/gokeepasslib/v3"

	"cofre/internal/secret"
)

// TestPromise6OtherProgramsVaults reads the vaults that manifest.tsv lists in
// the folder $COFRE_TEST_VAULTS. Their licence keeps them out of this project.
func TestPromise6OtherProgramsVaults(t *testing.T) {
	dir := os.Getenv("COFRE_TEST_VAULTS")
	if dir == "" {
		t.Skip("COFRE_TEST_VAULTS is not set")
	}
	lines := strings.Split(strings.TrimRight(string(read(t, filepath.Join(dir, "manifest.tsv"))), "\n"), "\n")
	for _, line := range lines[1:] {
		row := make(map[string]string)
		for i, cell := range strings.Split(line, "\t") {
			if !slices.Contains([]string{"-", "<empty>", "<none>"}, cell) {
				row[strings.Split(lines[0], "\t")[i]] = cell
			}
		}
		t.Run(row["file"], func(t *testing.T) {
			t.Parallel()
			source := scratch(t)
			source.Group = "/"
			check(t, os.WriteFile(source.Path, read(t, filepath.Join(dir, row["file"])), 0o600))
			if row["keyfile"] != "" {
				source.KeyFile = filepath.Join(dir, row["keyfile"])
			}
			checkListedVault(t, source, secret.New(row["password"]), row)
		})
	}
}

// checkListedVault derives as few keys as it can: some take seconds.
func checkListedVault(t *testing.T, source Source, password secret.Value, row map[string]string) {
	db, data, err := source.open(password)
	if strings.Contains(row["gokeepasslib_result"], "YubiKey") {
		wantError(t, err, ErrWrongKey.Error()) // nothing in the file tells the two apart
		return
	}
	check(t, err)
	f := &File{source: source, db: db, original: data}
	listed := func(e *kp.Entry) bool {
		return e.GetTitle() == row["entry_title"] && e.GetContent(keyUserName) == row["entry_username"]
	}
	if title := row["entry_title"]; title != "" && (!f.Catalog().Taken(title) || !slices.ContainsFunc(db.versions(), listed)) {
		t.Errorf("no entry %q of user %q", title, row["entry_username"])
	}
	if strings.Contains(row["gokeepasslib_result"], "inline attachments") {
		wantError(t, lookup(t, f.Catalog(), row["entry_title"]).Err, "attachment that cannot be read")
	}
	if strings.HasPrefix(row["format"], "2.") {
		_, err := Edit(source, password)
		wantError(t, err, source.Path, "KDBX 2")
		return
	}

	before, err := db.outline()
	check(t, err)
	check(t, db.checkSavable())
	f.db = db.withoutKDF()
	added := newServer("added")
	added.Key = secret.New(opensshKey)
	check(t, errors.Join(f.Add(added), f.Save()))

	saved, _, err := source.open(password)
	check(t, err)
	after, err := saved.outline()
	check(t, err)
	check(t, before.lossIn(after))
	v, err := Open(source, password)
	check(t, err)
	wantPassword(t, catalog(t, v), "added", "added password")
}
