package sshexec

import "cofre/internal/lazyregexp"

// A promptKind is what a keyboard-interactive prompt asks for.
type promptKind int

const (
	asksUnknown promptKind = iota
	asksPassword
	asksCode
	asksPasswordAndCode // as one answer, the password first
	asksChange          // the old or the new password of a password change
)

var (
	passwordPrompt = lazyregexp.New(`(?i)passwor[dt]|first factor|kennwort|senha|palavra[- ](passe|chave)|contraseña|contrasenya|` +
		`mot de passe|wachtwoord|hasło|heslo|jelszó|lösenord|salasana|adgangskode|passord|parol[aă]|пароль|парола|` +
		`密码|密碼|口令|パスワード|암호|비밀번호`)
	codePrompt = lazyregexp.New(`(?i)one[- ]?time|\b(t?otp|oath|mfa|2fa|token|(pass)?code|codice|verification|authenticator)\b|` +
		`(second|two|multi)[- ]factor|einmal|(bestätigungs|verifizierungs|sicherheits)code|código|uso único|un solo uso|usage unique|` +
		`monouso|eenmalig|jednorazow|однораз|код|一次性|动态|動態|验证码|驗證碼|ワンタイム|コード|일회용`)
	combinedPrompt = lazyregexp.New(`(?i)password ?(&|\+|and) ?(verification|otp|token|code)`)
	changePrompt   = lazyregexp.New(`(?i)\b(new|nov[ao]|nueva|nuova|nouveau|neues|nieuw|now[ea]|current|old|atual|actual|actuel|attuale|aktuelles)\b|` +
		`новый|текущий|新|当前|現在`)
	// A prompt may include the account's name, which could match any word.
	accountInPrompt = lazyregexp.New(`\S+@\S+`)
	userInPrompt    = lazyregexp.New(`(?i)\bfor \S+:\s*$`)
)

// classifyPrompt errs towards a code, so that the password never goes to a one-time-password service.
func classifyPrompt(prompt string) promptKind {
	prompt = accountInPrompt().ReplaceAllString(prompt, "")
	switch withoutUser := userInPrompt().ReplaceAllString(prompt, ""); {
	case combinedPrompt().MatchString(prompt):
		return asksPasswordAndCode
	case codePrompt().MatchString(prompt):
		return asksCode
	case !passwordPrompt().MatchString(withoutUser):
		return asksUnknown
	case changePrompt().MatchString(withoutUser):
		return asksChange
	}
	return asksPassword
}
