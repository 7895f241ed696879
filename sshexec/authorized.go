package sshexec

import (
	"bytes"
	"encoding/base64"
	"strings"

	"golang.org/x/crypto/ssh"
)

// AuthorizedKeys is the content of an authorized_keys file. Edits keep all other lines unchanged.
type AuthorizedKeys []byte

// Lists reports whether a line is for key.
func (a AuthorizedKeys) Lists(key ssh.PublicKey) bool { return len(a.Without(key)) != len(a) }

// Without leaves out the lines for key.
func (a AuthorizedKeys) Without(key ssh.PublicKey) AuthorizedKeys {
	var kept []byte
	for line := range bytes.Lines(a) {
		if !isLineFor(line, key) {
			kept = append(kept, line...)
		}
	}
	return kept
}

// Beside adds a line for fresh next to each line for old. It copies the options and the
// comment, so that the new key has the same restrictions.
func (a AuthorizedKeys) Beside(old, fresh ssh.PublicKey) AuthorizedKeys {
	var edited []byte
	for line := range bytes.Lines(a.Without(fresh)) {
		if isLineFor(line, old) {
			before, comment, _ := strings.Cut(string(line), base64.StdEncoding.EncodeToString(old.Marshal()))
			options := strings.TrimRightFunc(strings.TrimRight(before, " \t"), func(r rune) bool { return r != ' ' && r != '\t' })
			edited = append(edited, options+strings.TrimSpace(string(ssh.MarshalAuthorizedKey(fresh)))+strings.TrimSuffix(comment, "\n")+"\n"...)
		}
		edited = append(edited, line...)
	}
	return edited
}

func isLineFor(line []byte, key ssh.PublicKey) bool {
	listed, _, _, _, err := ssh.ParseAuthorizedKey(line)
	return err == nil && bytes.Equal(listed.Marshal(), key.Marshal())
}
