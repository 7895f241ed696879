package sshexec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"cofre/internal/secret"
)

// ErrPasswordRejected means that the server refused the password, now or
// earlier. Servers ban addresses, so a Pool does not send it a second time.
var ErrPasswordRejected = errors.New("the server rejected the password")

// ErrOtherLogin means that the server wants a key where there is a password, or the reverse.
var ErrOtherLogin = errors.New("the server does not take this kind of login")

var (
	errKeyRefused   = errors.New("the server refused the key")
	errExpired      = errors.New("the password has expired, and the server wants a new one at the login; the owner must change it with ssh, and then in the vault")
	errMoreKeys     = errors.New("more keys remain than this connection may try")
	errSecondFactor = errors.New("the server wants a second factor, which cofre cannot give")
	errQuestion     = errors.New("the server asks for something other than the password, such as a one-time code or a new password")

	passwordPrompt = regexp.MustCompile(`(?i)passwor[dt]|senha|contraseña|mot de passe|wachtwoord|hasło|пароль|密码|パスワード`)
	otherPrompt    = regexp.MustCompile(`(?i)one[- ]?time|\b(otp|totp|token|code|new|nova|nueva|nouveau|neues)\b`)
	currentPrompt  = regexp.MustCompile(`(?i)\b(current|old|atual|actual)\b`)
	// A prompt may include the account's name, which could match any word.
	accountInPrompt = regexp.MustCompile(`\S+@\S+`)
)

// Refused reports whether the server explicitly rejected the only password or key that was offered.
func Refused(err error) bool {
	return !AtJump(err) && (errors.Is(err, ErrPasswordRejected) || errors.Is(err, errKeyRefused) || errors.Is(err, ErrOtherLogin))
}

// An auth tries each method of a credential, over several connections if needed.
type auth struct {
	keys     []ssh.Signer // those not offered yet
	password secret.Value
	// noKeys is the reason why an expected key is missing.
	noKeys error
	// beforePassword is called before the password is sent. An error prevents that.
	beforePassword func() error

	offered      int // keys, in all
	offeredHere  int // keys, on this connection
	lastKey      ssh.Signer
	passwordSent bool
	promptRounds int
	failure      error // why the login was given up
}

// next picks the method to try after one has failed.
func (a *auth) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	method, err := a.choose(state)
	if !errors.Is(err, errMoreKeys) {
		a.failure = err
	}
	return method, err
}

func (a *auth) choose(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	allows := func(method string) bool { return slices.Contains(state.AllowedMethods, method) }
	switch {
	case a.failure != nil:
		return nil, a.failure
	case len(state.PartialSuccessMethods) > 0:
		return nil, errSecondFactor
	case a.passwordSent:
		return nil, ErrPasswordRejected
	case len(a.keys) > 0 && allows("publickey"):
		if a.offeredHere == keysPerConnection {
			return nil, errMoreKeys
		}
		a.lastKey, a.keys = a.keys[0], a.keys[1:]
		a.offered++
		a.offeredHere++
		return ssh.PublicKeys(a.lastKey), nil
	case a.password.Empty():
	// Try only one of these methods, or the server would count a wrong password twice.
	case allows("password"):
		return ssh.PasswordCallback(a.givePassword), nil
	case allows("keyboard-interactive") && !slices.Contains(state.TriedMethods, "keyboard-interactive"):
		return ssh.KeyboardInteractive(a.answer), nil
	}
	return nil, a.exhausted(state.AllowedMethods)
}

func (a *auth) givePassword() (string, error) {
	if a.failure = a.beforePassword(); a.failure != nil {
		return "", a.failure
	}
	a.lastKey, a.passwordSent = nil, true
	return a.password.Reveal(), nil
}

// answer gives the password once, and only to a hidden prompt that asks for it.
func (a *auth) answer(_, _ string, questions []string, echoed []bool) ([]string, error) {
	a.promptRounds++
	switch {
	case a.promptRounds > maxPromptRounds:
		a.failure = fmt.Errorf("the server keeps prompting; cofre stops after %d rounds", maxPromptRounds)
	case len(questions) == 0: // PAM ends with an empty round
		return nil, nil
	case len(questions) > 1 || echoed[0] || !asksForPassword(questions[0]):
		a.failure = errQuestion
	case a.passwordSent && currentPrompt.MatchString(questions[0]):
		a.failure = errExpired
	case a.passwordSent:
		a.failure = ErrPasswordRejected
	default:
		password, err := a.givePassword()
		return []string{password}, err
	}
	return nil, a.failure
}

func asksForPassword(prompt string) bool {
	prompt = accountInPrompt.ReplaceAllString(prompt, "")
	return passwordPrompt.MatchString(prompt) && !otherPrompt.MatchString(prompt)
}

// reconnect reports whether a new connection could get further. A server with a low
// MaxAuthTries may disconnect before all keys are offered.
func (a *auth) reconnect() bool {
	progressed := a.offeredHere > 0
	a.offeredHere = 0
	return progressed && a.failure == nil && !a.passwordSent && (len(a.keys) > 0 || !a.password.Empty())
}

func (a *auth) exhausted(allowed []string) error {
	switch {
	case a.offered > 0:
		return a.keysRefused()
	case a.noKeys != nil:
		return a.noKeys
	}
	standard := slices.DeleteFunc([]string{"publickey", "password", "keyboard-interactive", "gssapi-with-mic", "hostbased"},
		func(method string) bool { return !slices.Contains(allowed, method) })
	return fmt.Errorf("%w (it offers: %s)", ErrOtherLogin, strings.Join(standard, ", "))
}

func (a *auth) keysRefused() error {
	if a.offered == 1 {
		return errKeyRefused
	}
	return fmt.Errorf("the server refused all %d keys in ssh-agent", a.offered)
}
