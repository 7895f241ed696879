package sshexec

import (
	"errors"
	"io"
	"strings"
	"testing"

	"cofre/internal/secret"
)

// A recital says its lines in turn, and keeps what it is told.
type recital struct {
	lines []string
	strings.Builder
}

func (r *recital) Read(p []byte) (int, error) {
	if len(r.lines) == 0 {
		return 0, io.EOF
	}
	n := copy(p, r.lines[0])
	r.lines = r.lines[1:]
	return n, nil
}

func TestPasswdPrompts(t *testing.T) {
	for name, c := range map[string]struct {
		says, told string
		err        error
	}{
		"RHEL":         {says: "Changing password for user new.\r\nCurrent password: |\r\nNew password: |\r\nRetype new password: ", told: "old new new"},
		"old PAM":      {says: "(current) UNIX password: |\r\nEnter new UNIX password: |\r\nRetype new UNIX password: ", told: "old new new"},
		"busybox":      {says: "Old password: |\r\nNew password: |\r\nRetype password: ", told: "old new new"},
		"shadow alone": {says: "Old password: |\r\nEnter the new password (minimum of 5 characters)\r\nNew password: |\r\nRe-enter new password: ", told: "old new new"},
		"FreeBSD":      {says: "Changing local password for u\r\nOld Password:|\r\nNew Password:|\r\nRetype New Password:", told: "old new new"},
		"Kerberos":     {says: "Password for new@REALM: |\r\nEnter new password: |\r\nRetype new password: ", told: "old new new"},
		"in pieces":    {says: "Current pass|word: |\r\nNe|w password: ", told: "old new"},
		"a code":       {says: "Verification code: "},
		"old refused":  {says: "Password: |\r\nPassword: ", told: "old", err: errOldRefused},
		"new refused":  {says: "New password: |BAD\r\nNew password: |BAD\r\nNew password: ", told: "new new", err: ErrNewRefused},
	} {
		server := &recital{lines: strings.Split(c.says, "|")}
		dialog := passwdDialog{old: secret.New("old"), fresh: func() (secret.Value, error) { return secret.New("new"), nil }}
		err := dialog.run(server, func() {})
		if told := strings.Join(strings.Fields(server.String()), " "); told != c.told || !errors.Is(err, c.err) {
			t.Errorf("%s: told %q and got %v, want %q and %v", name, told, err, c.told, c.err)
		}
	}
}
