package kdbx

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"cofre/internal/lazyregexp"
	"cofre/vault"

	kp "github.com/tobischo/gokeepasslib/v3"
)

// The keys of the fields that every entry has.
const (
	keyTitle    = "Title"
	keyUserName = "UserName"
	keyPassword = "Password"
	keyURL      = "URL"
	keyNotes    = "Notes"
)

// maxExpansion bounds a field with references, each of which can double it.
const maxExpansion = 8 << 10

var (
	// placeholder matches what KeePassXC or KeePass would replace. Other braces are text.
	placeholder = lazyregexp.New(`(?i)\{(?:(?:REF|T-CONV|T-REPLACE-RX|PICKCHARS):[^}]*\}?|` +
		`(?:S:[^{}]+|TITLE|USERNAME|PASSWORD|NOTES|UUID|TOTP|TIMEOTP|HMACOTP|PICKCHARS|DB_DIR|` +
		`URL(?::(?:RMVSCM|WITHOUTSCHEME|SCM|SCHEME|HOST|PORT|PATH|QUERY|FRAGMENT|USERINFO|USERNAME|PASSWORD))?|` +
		`DT_(?:UTC_)?(?:SIMPLE|YEAR|MONTH|DAY|HOUR|MINUTE|SECOND))\})`)
	reference = lazyregexp.New(`(?i)^\{REF:([TUPANI])@([TUPANIO]):([^}]+)\}$`)
	// urlPassword matches user:password@host.
	urlPassword = lazyregexp.New(`^(?:[^:/]+://)?[^/:]*:[^/]*@`)
)

// These messages follow a field's name. None quotes the reference, which may contain a password.
var (
	errMalformed   = errors.New("holds a malformed reference")
	errNoTarget    = errors.New("refers to an entry that is missing or in the recycle bin")
	errManyTargets = errors.New("holds a reference that fits several entries")
	errNoAttribute = errors.New("refers to an attribute that the entry does not have")
	errCycle       = errors.New("holds references that form a loop")
	errTooLong     = errors.New("grows too long when its references are filled in")
	errNotFixed    = errors.New("holds a placeholder for a one-time code, a text conversion, a date or a folder, which cofre does not fill in")
	errURLPart     = errors.New("refers to a part of a URL that cannot be parsed")
	errLeak        = errors.New("refers to a password or a protected attribute")
	errPIN         = errors.New("refers to the approval PIN, which is never sent to a server")
	errProtected   = errors.New("is marked as protected, but the agent may be shown settings")
)

// An expansion is text with its references filled in.
type expansion struct {
	text string
	// tainted marks text that has a secret in it.
	tainted bool
	err     error
}

// A resolver fills in field references, working out each field once.
type resolver struct {
	index *index
	done  map[*kp.ValueData]expansion
}

func newResolver(db *database) *resolver {
	return &resolver{newIndex(db), make(map[*kp.ValueData]expansion)}
}

// public expands a field that may be shown, and so must not refer to a secret. After an error,
// the text ends before its first reference.
func (r *resolver) public(entry *kp.Entry, field *kp.ValueData) (string, error) {
	if isSecret(field) {
		return "", errProtected
	}
	x := r.expand(entry, field)
	if x.err == nil && x.tainted {
		x.err = errLeak
	}
	if x.err != nil {
		return placeholder().Split(field.Value.Content, 2)[0] + "{…}", x.err
	}
	return x.text, nil
}

// isSecret reports whether a field is secret. The fields that cofre uses are exempt, because a
// vault can be set to protect them all.
func isSecret(field *kp.ValueData) bool {
	return field != nil && (field.Key == keyPassword ||
		field.Value.Protected.Bool && !slices.Contains([]string{keyTitle, keyUserName, keyURL}, field.Key))
}

// expand returns a field of entry. A nil field is an empty one.
func (r *resolver) expand(entry *kp.Entry, field *kp.ValueData) expansion {
	if field == nil {
		return expansion{}
	}
	if !strings.Contains(field.Value.Content, "{") {
		return expansion{text: field.Value.Content, tainted: isSecret(field)}
	}
	x, known := r.done[field]
	if !known {
		r.done[field] = expansion{err: errCycle} // a recursive lookup finds this error
		x = r.substitute(entry, field.Value.Content)
		x.tainted = x.tainted || isSecret(field)
		r.done[field] = x
	}
	return x
}

func (r *resolver) substitute(entry *kp.Entry, text string) expansion {
	var out strings.Builder
	tainted, from := false, 0
	for _, at := range placeholder().FindAllStringIndex(text, -1) {
		part := r.placeholder(entry, text[at[0]:at[1]])
		if part.err != nil {
			return expansion{err: part.err}
		}
		out.WriteString(text[from:at[0]])
		out.WriteString(part.text)
		if out.Len() > maxExpansion {
			return expansion{err: errTooLong}
		}
		tainted, from = tainted || part.tainted, at[1]
	}
	return expansion{text: out.String() + text[from:], tainted: tainted}
}

func (r *resolver) placeholder(entry *kp.Entry, text string) expansion {
	name, argument, _ := strings.Cut(strings.TrimSuffix(text[1:], "}"), ":")
	switch name = strings.ToUpper(name); name {
	case "REF":
		return r.reference(text)
	case "S":
		field := attribute(entry, argument)
		if field == nil {
			return expansion{err: errNoAttribute}
		}
		return r.expandReferenced(entry, field)
	case "URL":
		if argument != "" {
			return urlPart(r.expand(entry, entry.Get(keyURL)), strings.ToUpper(argument))
		}
		return r.field(entry, fieldURL)
	case "UUID":
		return r.field(entry, fieldID)
	case "TITLE", "USERNAME", "PASSWORD", "NOTES":
		return r.field(entry, fieldCode(name[0]))
	}
	return expansion{err: errNotFixed}
}

func (r *resolver) reference(text string) expansion {
	parts := reference().FindStringSubmatch(text)
	if parts == nil {
		return expansion{err: errMalformed}
	}
	wanted, searched := fieldCode(strings.ToUpper(parts[1])[0]), fieldCode(strings.ToUpper(parts[2])[0])
	switch targets := r.index.search(searched, parts[3]); len(targets) {
	case 0:
		return expansion{err: errNoTarget}
	case 1:
		return r.field(targets[0], wanted)
	}
	return expansion{err: errManyTargets}
}

func (r *resolver) field(entry *kp.Entry, code fieldCode) expansion {
	if code == fieldID {
		return expansion{text: strings.ToUpper(hexID(entry.UUID))}
	}
	i := slices.IndexFunc(entry.Values, func(field kp.ValueData) bool { return codeOf(field.Key) == code })
	if i < 0 {
		return expansion{}
	}
	return r.expandReferenced(entry, &entry.Values[i])
}

// expandReferenced expands a field for use inside another. It treats a URL with a password as
// secret, because only the URL field is checked for one.
func (r *resolver) expandReferenced(entry *kp.Entry, field *kp.ValueData) expansion {
	if field.Key == keyPassword && vault.IsDefaults(entry.GetTitle()) {
		return expansion{err: errPIN}
	}
	x := r.expand(entry, field)
	x.tainted = x.tainted || field.Key == keyURL && urlPassword().MatchString(x.text)
	return x
}

// attribute finds a field by its exact name, as KeePassXC does, or else ignoring case, as KeePass does.
func attribute(entry *kp.Entry, name string) *kp.ValueData {
	if field := entry.Get(name); field != nil {
		return field
	}
	if i := slices.IndexFunc(entry.Values, func(field kp.ValueData) bool { return strings.EqualFold(field.Key, name) }); i >= 0 {
		return &entry.Values[i]
	}
	return nil
}

func urlPart(x expansion, part string) expansion {
	if x.err != nil {
		return x
	}
	u, err := url.Parse(x.text)
	if err != nil || u.Host == "" {
		return expansion{err: errURLPart}
	}
	password, hasPassword := u.User.Password()
	_, rest, _ := strings.Cut(x.text, "//")
	x.text = map[string]string{
		"RMVSCM": rest, "WITHOUTSCHEME": rest, "SCM": u.Scheme, "SCHEME": u.Scheme,
		"HOST": u.Hostname(), "PORT": u.Port(), "PATH": u.Path, "QUERY": u.RawQuery, "FRAGMENT": u.Fragment,
		"USERINFO": u.User.String(), "USERNAME": u.User.Username(), "PASSWORD": password,
	}[part]
	x.tainted = x.tainted || hasPassword && slices.Contains([]string{"RMVSCM", "WITHOUTSCHEME", "USERINFO", "PASSWORD"}, part)
	return x
}
