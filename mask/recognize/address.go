package recognize

import "bytes"

const maxUserinfo = 512

var (
	inUserinfo  = allBut(lineEnds + blanks + quotes + "@")
	inAuthority = allBut(lineEnds + blanks + quotes + `/?,;<>\`)
	inPgpass    = allBut(lineEnds + blanks + `:\`)
)

// userinfo reads the credentials before an @, in a URL or in a DSN of the form
// user:password@tcp(host).
func (s *Scanner) userinfo(at int) int {
	text := s.text
	start := inUserinfo.back(text, at, maxUserinfo)
	slashes := lastSlashes(text[start:at])
	if slashes == 0 && peek(text, start-1) == '@' { // one in the password, which was no anchor
		start = inUserinfo.back(text, start-1, maxName)
		slashes = lastSlashes(text[start:at])
	}
	switch {
	case slashes > 0:
		start += slashes
	case has(text, at, "@tcp(") || has(text, at, "@unix("):
		if lineEnd[peek(text, start-1)] {
			start, _ = margin(text[:at], start)
		}
		user, _, _ := bytes.Cut(text[start:at], []byte(":"))
		start += bytes.IndexByte(user, '=') + 1
	case has(text, start-len("=> "), "=> ") || has(text, start, "jdbc:"):
		// With no scheme, as for Asterisk or Oracle, the password must look like one.
		if user := bytes.LastIndexAny(text[start:at], ":/"); user > 0 {
			s.suspect(password, value{start: start + user + 1, end: at})
		}
		return at
	default:
		return at
	}
	// People leave an @ in a user name or a password unescaped.
	end := inAuthority.skip(upTo(text, at+maxUserinfo), at)
	at += bytes.LastIndexByte(text[at:end], '@')

	user, _, hasPassword := bytes.Cut(text[start:at], []byte(":"))
	v := value{start: start + len(user) + 1, end: at, quoted: true, firm: true}
	switch {
	case bytes.ContainsAny(user, "/?["):
	case !hasPassword || v.start == v.end:
		s.consider(anyToken, value{start: start, end: start + len(user), quoted: true})
	case peek(text, digit.skip(text, v.start)) != '/': // or else it is a port and a path
		s.consider(password, v)
	}
	return end
}

// lastSlashes returns the index after the last "://", as JSON may escape it, or 0.
func lastSlashes(text []byte) int {
	for at := len(text) - len("://"); at >= 0; at-- {
		switch {
		case text[at] != ':':
		case has(text, at, "://"):
			return at + len("://")
		case has(text, at, `:\/\/`):
			return at + len(`:\/\/`)
		}
	}
	return 0
}

var pgpassPorts = []string{":5432:", ":5433:", ":6432:"}

// pgpass reads host:port:database:user:password from the colon before the port.
func (s *Scanner) pgpass(at int) int {
	text := s.text
	var field int
	for i := range 4 {
		if peek(text, at) != ':' {
			return 0
		}
		field = at + 1
		for at = inPgpass.skip(text, field); peek(text, at) == '\\' && inLine[peek(text, at+1)]; {
			at = inPgpass.skip(text, at+2)
		}
		if isUser := i == 2; at == field || isUser && !letter[text[field]] && text[field] != '*' {
			return 0
		}
	}
	if lineEnd[peek(text, at)] {
		s.consider(password, value{start: field, end: at, firm: true, variable: true})
	}
	return 0
}
