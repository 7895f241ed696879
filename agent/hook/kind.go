package hook

import (
	"slices"
	"strings"
	"unicode"

	"cofre/mask/recognize"
)

// A kind is a sort of secret, with the command that stores one.
type kind struct {
	name, command string
	// clues are the words that suggest this kind.
	clues []string
}

var (
	login = kind{"a login's password or key", "cofre add NAME USER@HOST", strings.Fields("ssh sshpass scp sftp sudo openssh private")}
	// serverSecret is what a server's commands need, and no login does.
	serverSecret = kind{"a database password, or a key for a server's commands", "cofre add NAME --server SERVER", strings.Fields(
		"db database banco mysql mysqldump mariadb postgres postgresql psql pgpassword redis mongo mongodb sql identified " +
			"smtp restic borg gpg encryption signing jwt secret segredo")}
	apiToken = kind{"an API token", "cofre add NAME https://…", strings.Fields("api apikey token bearer authorization curl")}
)

// kindOf guesses a secret's kind from its shape, or else from the nearest clue around it.
func kindOf(prompt string, secret recognize.Span) kind {
	const around = 200
	value := prompt[secret.Start:secret.End]
	// Private keys and password hashes show their shape too, but have characters that no token has.
	if _, evident := byShape(value); evident && !strings.ContainsAny(value, " \n$*{@=") {
		return apiToken
	}
	notLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	before := strings.FieldsFunc(prompt[max(0, secret.Start-around):secret.Start], notLetter)
	after := strings.FieldsFunc(prompt[secret.End:min(len(prompt), secret.End+around)], notLetter)
	slices.Reverse(before)
	words := slices.Concat(before, after)
	for _, word := range words {
		for _, k := range []kind{login, serverSecret, apiToken} {
			if slices.Contains(k.clues, strings.ToLower(word)) {
				return k
			}
		}
	}
	// A key with no other clue is an application's if it is a variable, as APP_KEY is.
	switch {
	case len(before) > 0 && before[0] == "KEY":
		return serverSecret
	case isToken(value):
		return apiToken
	}
	return login
}
