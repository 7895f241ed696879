package vault

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cofre/policy"
)

const settingPrefix = "cofre."

// The attributes that cofre itself writes or looks for.
const (
	AttrAuth     = settingPrefix + "auth"
	AttrKey      = settingPrefix + "key"
	AttrHostKey  = settingPrefix + "hostkey"
	AttrLegacy   = settingPrefix + "legacy"
	AttrJump     = settingPrefix + "jump"
	AttrServers  = settingPrefix + "servers"
	AttrHTTP     = settingPrefix + "http"
	AttrSudoFrom = settingPrefix + "sudo-from"
)

// Settings are an entry's cofre.* attributes, over those of the defaults entry.
type Settings struct {
	Description string
	Auth        Auth
	// OwnAuth is set if Auth is the entry's own choice, and not a default.
	OwnAuth bool
	// AgentKey is the fingerprint of the only ssh-agent key to offer.
	AgentKey string
	// HostKeys are the fingerprints that the server may have.
	HostKeys []string
	Legacy   bool
	Rules    policy.Rules
	// SudoFrom and Jump are the names of other entries.
	SudoFrom, Jump string
	// Servers has the names and patterns of the servers whose commands may get a ServerSecret.
	Servers []string
	// HTTP is how an API takes its token, and Env the variables that cofre run sets to a dummy.
	HTTP HTTPAuth
	Env  []string
}

// defaultSettings are those of an entry with no attributes, in a vault with no defaults entry.
var defaultSettings = Settings{Rules: policy.Rules{Profile: policy.Guarded}}

// Auth is the kind of login that the owner chose; empty leaves it to the credential.
type Auth string

// The values of cofre.auth.
const (
	AuthPassword Auth = "password"
	AuthKey      Auth = "key"
	AuthBoth     Auth = "key+password"
)

// A Setting is one cofre.* attribute.
type Setting struct {
	Name string // without the prefix
	Help string
	list bool // of one item a line
	// apply's errors never quote the value: a misplaced secret may be there.
	apply func(s *Settings, value string) error
}

// KnownSettings lists every attribute that works.
func KnownSettings() []Setting {
	return []Setting{
		{Name: "description", Help: "text that cofre-lista --long shows", apply: func(s *Settings, value string) error {
			s.Description = strings.Join(strings.Fields(value), " ")
			return nil
		}},
		{Name: "auth", Help: "password, key or key+password: use only that kind of login", apply: func(s *Settings, value string) (err error) {
			s.Auth, err = keyword(strings.ReplaceAll(value, " ", ""), AuthPassword, AuthKey, AuthBoth)
			s.OwnAuth = true
			return err
		}},
		{Name: "key", Help: "SHA256:… fingerprint of the one ssh-agent key to offer", apply: func(s *Settings, value string) (err error) {
			s.AgentKey, err = fingerprint(value)
			return err
		}},
		{Name: "hostkey", Help: "SHA256:… fingerprints that the server may have", list: true, apply: func(s *Settings, value string) (err error) {
			s.HostKeys, err = fingerprints(value)
			return err
		}},
		{Name: "legacy", Help: "yes or no: allow SHA-1 and CBC algorithms", apply: func(s *Settings, value string) error {
			answer, err := keyword(value, "yes", "no")
			s.Legacy = answer == "yes"
			return err
		}},
		{Name: "policy", Help: "read-only, ask, guarded or open", apply: func(s *Settings, value string) (err error) {
			s.Rules.Profile, err = keyword(value, policy.ReadOnly, policy.Asking, policy.Guarded, policy.Open)
			return err
		}},
		{Name: "allow", Help: "commands that run whatever the policy", list: true, apply: func(s *Settings, value string) (err error) {
			s.Rules.Allow, err = patterns(nil, policy.Allow, value)
			return err
		}},
		{Name: "ask", Help: "commands that wait for you; added to the defaults", list: true, apply: func(s *Settings, value string) (err error) {
			s.Rules.Ask, err = patterns(s.Rules.Ask, policy.Ask, value)
			return err
		}},
		{Name: "deny", Help: "commands that never run; added to the defaults", list: true, apply: func(s *Settings, value string) (err error) {
			s.Rules.Deny, err = patterns(s.Rules.Deny, policy.Deny, value)
			return err
		}},
		{Name: "sudo", Help: "ask, read-only, yes or no", apply: func(s *Settings, value string) (err error) {
			s.Rules.Sudo, err = keyword(value, policy.SudoAsk, policy.SudoReadOnly, policy.SudoYes, policy.SudoNo)
			return err
		}},
		{Name: "sudo-from", Help: "the entry that holds the password for sudo", apply: func(s *Settings, value string) error {
			s.SudoFrom = value
			return nil
		}},
		{Name: "jump", Help: "the entry to go through, or none", apply: func(s *Settings, value string) error {
			s.Jump = value
			return nil
		}},
		{Name: "servers", Help: "the servers whose commands may get this password, by name or * pattern", list: true, apply: func(s *Settings, value string) error {
			s.Servers = Items(value)
			return nil
		}},
		{Name: "http", Help: "bearer, basic, header NAME [PREFIX] or query NAME: how an API takes this token", apply: func(s *Settings, value string) (err error) {
			s.HTTP, err = parseHTTPAuth(value)
			return err
		}},
		{Name: "env", Help: "variables that cofre run sets to a dummy token", apply: func(s *Settings, value string) (err error) {
			s.Env, err = variableNames(value)
			return err
		}},
		{Name: "download", Help: "ask, or yes to let exact copies hold the server's own secrets", apply: func(s *Settings, value string) error {
			answer, err := keyword(value, "ask", "yes")
			s.Rules.FreeDownloads = answer == "yes"
			return err
		}},
		{Name: "mask", Help: "all, or vault to mask only the vault's values", apply: func(s *Settings, value string) error {
			answer, err := keyword(value, "all", "vault")
			s.Rules.MaskVaultOnly = answer == "vault"
			return err
		}},
	}
}

// IsSetting reports whether an attribute's name is in cofre's namespace.
func IsSetting(name string) bool { return strings.HasPrefix(Fold(name), settingPrefix) }

// NewSetting checks a setting as the owner typed it, with or without its
// prefix, and returns the attribute to store and what it comes to. An empty value means unset.
func NewSetting(name string, values ...string) (Attribute, Settings, error) {
	name = settingPrefix + strings.TrimPrefix(Fold(name), settingPrefix)
	if len(values) == 1 && values[0] == "" { // a misspelt one can be removed too
		return Attribute{Name: name}, Settings{}, nil
	}
	setting, err := findSetting(name)
	if err != nil {
		return Attribute{}, Settings{}, err
	}
	if len(values) == 0 {
		return Attribute{}, Settings{}, fmt.Errorf(`%s needs a value (%s), or "" to remove it`, name, setting.Help)
	}
	separator := " "
	if setting.list {
		separator = "\n"
	}
	attribute := Attribute{name, strings.TrimSpace(strings.Join(values, separator))}
	settings, err := defaultSettings.with([]Attribute{attribute})
	return attribute, settings, err
}

// with returns s overridden by the attributes.
func (s Settings) with(attributes []Attribute) (Settings, error) {
	seen := make(map[string]string, len(attributes))
	for _, attribute := range attributes {
		name, value := Fold(attribute.Name), strings.TrimSpace(attribute.Value)
		setting, err := findSetting(name)
		if err != nil {
			return s, err
		}
		if earlier, twice := seen[name]; twice && earlier != value {
			return s, fmt.Errorf("%s is set twice, to different values", name)
		}
		seen[name] = value
		if value == "" {
			continue
		}
		if err := setting.apply(&s, value); err != nil {
			return s, fmt.Errorf("%s %w", name, err)
		}
	}
	return s, nil
}

func findSetting(name string) (Setting, error) {
	var names []string
	for _, setting := range KnownSettings() {
		if settingPrefix+setting.Name == name {
			return setting, nil
		}
		names = append(names, setting.Name)
	}
	return Setting{}, fmt.Errorf("%q is not a setting (there are: %s)", name, strings.Join(names, ", "))
}

func keyword[T ~string](value string, allowed ...T) (T, error) {
	words := make([]string, len(allowed))
	for i, word := range allowed {
		if Fold(value) == string(word) {
			return word, nil
		}
		words[i] = string(word)
	}
	return "", fmt.Errorf("must be one of: %s", strings.Join(words, ", "))
}

// Items reads the value of a list, one item a line.
func Items(value string) (items []string) {
	for line := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" {
			items = append(items, line)
		}
	}
	return items
}

// patterns returns the inherited patterns, and then those of a list's value.
func patterns(inherited []policy.Pattern, list policy.Verdict, value string) ([]policy.Pattern, error) {
	own, err := policy.ParsePatterns(list, Items(value))
	if err != nil {
		return nil, fmt.Errorf("is not valid: %w", err)
	}
	return slices.Concat(inherited, own), nil
}

func fingerprints(value string) (_ []string, err error) {
	lines := Items(value)
	for i := 0; i < len(lines) && err == nil; i++ {
		lines[i], err = fingerprint(lines[i])
	}
	return lines, err
}

// fingerprint also takes a whole line of ssh-keygen -l or ssh-add -l.
func fingerprint(text string) (string, error) {
	var found []string
	for word := range strings.FieldsSeq(text) {
		if hash, digest, _ := strings.Cut(word, ":"); strings.EqualFold(hash, "SHA256") {
			found = append(found, strings.TrimRight(digest, "=."))
		}
	}
	if len(found) == 1 {
		if sum, err := base64.RawStdEncoding.DecodeString(found[0]); err == nil && len(sum) == 32 {
			return "SHA256:" + found[0], nil
		}
	}
	return "", errors.New("must be a SHA256:… fingerprint as ssh-keygen -l prints it, one to a line")
}
