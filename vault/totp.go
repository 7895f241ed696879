package vault

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/totp"

	"cofre/internal/secret"
)

// FieldOTP is the field in which KeePassXC keeps a seed, as an otpauth:// link.
const FieldOTP = "otp"

// DefaultPeriod is how long a code lasts, unless its seed says otherwise.
const DefaultPeriod = 30 * time.Second

const (
	legacySeed     = "TOTP Seed"
	legacySettings = "TOTP Settings"
	keePassPrefix  = "TimeOtp-"
	keePassSeed    = keePassPrefix + "Secret"
)

// ErrNoSeed means that an entry has no seed for one-time codes.
var ErrNoSeed = errors.New("the entry has no TOTP seed")

var (
	errSeedEncoding = errors.New("the TOTP seed is not valid: it is usually 16 or more of the characters A to Z and 2 to 7")
	errSeedSettings = errors.New("the TOTP settings are not ones that cofre knows: time-based, 6 to 10 digits, and SHA-1, SHA-256 or SHA-512")

	seedEncoding = base32.StdEncoding.WithPadding(base32.NoPadding)
	// seedDecoders has the encodings of KeePass and of its plugin KeeOtp.
	seedDecoders = map[string]func(string) ([]byte, error){
		"utf8":   func(text string) ([]byte, error) { return []byte(text), nil },
		"hex":    func(text string) ([]byte, error) { return hex.DecodeString(compact(text)) },
		"base32": func(text string) ([]byte, error) { return seedEncoding.DecodeString(strings.ToUpper(compact(text))) },
		"base64": func(text string) ([]byte, error) { return base64.RawStdEncoding.DecodeString(compact(text)) },
	}
	algorithms = map[string]otp.Algorithm{"": otp.AlgorithmSHA1, "SHA1": otp.AlgorithmSHA1, "SHA256": otp.AlgorithmSHA256, "SHA512": otp.AlgorithmSHA512}
)

// A Code is a one-time code.
type Code struct {
	Value secret.Value
	// Source is the same for all codes of one seed. It is no secret.
	Source string
	// Expires is when the next code is due.
	Expires time.Time
}

// A TOTP makes the one-time codes of RFC 6238. The zero value has no seed.
type TOTP struct {
	// Seed is in upper-case Base32, with no padding.
	Seed secret.Value

	digits, period int
	algorithm      otp.Algorithm
	// err does not make an entry unusable, because its server may never ask for a code.
	err error
}

// IsSeedField reports whether a field of that name holds a seed.
func IsSeedField(name string) bool {
	return name == FieldOTP || name == legacySeed || strings.HasPrefix(name, keePassSeed)
}

// IsTOTPField reports whether a field of that name holds a seed or its settings.
func IsTOTPField(name string) bool {
	return IsSeedField(name) || name == legacySettings || strings.HasPrefix(name, keePassPrefix)
}

// ReadTOTP finds the seed among an entry's fields, in any form that KeePassXC or KeePass stores.
func ReadTOTP(field func(name string) string) TOTP {
	if text := field(FieldOTP); text != "" {
		t, _ := ParseTOTP(secret.New(text)) // t holds the error too
		return t
	}
	if seed := field(legacySeed); seed != "" {
		period, rest, _ := strings.Cut(field(legacySettings), ";")
		digits, _, _ := strings.Cut(rest, ";")
		return newTOTP(seed, "base32", digits, period, "")
	}
	for _, suffix := range []string{"", "-Hex", "-Base32", "-Base64"} {
		if seed := field(keePassSeed + suffix); seed != "" {
			return newTOTP(seed, cmp.Or(strings.TrimPrefix(suffix, "-"), "utf8"),
				field(keePassPrefix+"Length"), field(keePassPrefix+"Period"), field(keePassPrefix+"Algorithm"))
		}
	}
	return TOTP{}
}

// BareSeeds returns an entry's seed as a server stores it, with no link around it: in plain
// Base32, and as the link spells it. Either may be empty.
func BareSeeds(field func(name string) string) []string {
	seeds := []string{ReadTOTP(field).Seed.Reveal()}
	if link, err := url.Parse(field(FieldOTP)); err == nil {
		seeds = append(seeds, link.Query().Get("secret"))
	}
	return slices.Compact(seeds)
}

// ParseTOTP reads an otpauth:// link, the key=… text of KeeOtp, or a bare seed in Base32.
func ParseTOTP(value secret.Value) (TOTP, error) {
	text := strings.TrimSpace(value.Reveal())
	head, rawQuery, isLink := strings.Cut(text, "?")
	if !isLink {
		rawQuery = text
	}
	query, _ := url.ParseQuery(rawQuery) // keeps the pairs that are well formed
	t := newTOTP(text, "base32", "", "", "")
	switch {
	case isLink:
		t = newTOTP(query.Get("secret"), "base32", query.Get("digits"), query.Get("period"), query.Get("algorithm"))
	case query.Has("key"):
		t = newTOTP(query.Get("key"), cmp.Or(query.Get("encoding"), "base32"), query.Get("size"), query.Get("step"), query.Get("otpHashMode"))
	}
	if isLink && !strings.HasPrefix(strings.ToLower(head), "otpauth://totp") || query.Get("encoder") != "" || strings.EqualFold(query.Get("type"), "hotp") {
		t.err = errSeedSettings
	}
	return t, t.err
}

func newTOTP(seed, encoding, digits, period, algorithm string) TOTP {
	decode, ok := seedDecoders[strings.ToLower(encoding)]
	if !ok {
		return TOTP{err: errSeedEncoding}
	}
	key, err := decode(seed)
	if err != nil || len(key) < minSeedBytes {
		return TOTP{err: errSeedEncoding}
	}
	t := TOTP{Seed: secret.New(seedEncoding.EncodeToString(key))}
	// A number that does not parse is 0, which is out of range.
	t.digits, _ = strconv.Atoi(cmp.Or(strings.TrimSpace(digits), "6"))
	t.period, _ = strconv.Atoi(cmp.Or(strings.TrimSpace(period), fmt.Sprint(DefaultPeriod.Seconds())))
	t.algorithm, ok = algorithms[strings.NewReplacer("HMAC", "", "-", "").Replace(strings.ToUpper(compact(algorithm)))]
	if !ok || t.digits < 6 || t.digits > 10 || t.period < 1 {
		t.err = errSeedSettings
	}
	return t
}

// minSeedBytes is more than a six-digit code, typed in place of the seed, decodes to.
const minSeedBytes = 5

// compact drops the spaces and the padding with which seeds are shown.
func compact(text string) string {
	return strings.TrimRight(strings.Join(strings.Fields(text), ""), "=")
}

// Code returns the code for a time.
func (t TOTP) Code(at time.Time) (Code, error) {
	if t.err != nil || t.Seed.Empty() {
		return Code{}, cmp.Or(t.err, ErrNoSeed)
	}
	value, err := totp.GenerateCodeCustom(t.Seed.Reveal(), at, totp.ValidateOpts{Period: uint(t.period), Digits: otp.Digits(t.digits), Algorithm: t.algorithm})
	period := int64(t.period)
	return Code{
		Value: secret.New(value),
		// Two bytes tell seeds apart well enough, and cannot confirm a guess at one.
		Source:  fmt.Sprintf("%.2x", sha256.Sum256([]byte(t.Seed.Reveal()))),
		Expires: time.Unix((at.Unix()/period+1)*period, 0),
	}, err
}

// URL returns the otpauth:// link that KeePassXC reads.
func (t TOTP) URL() secret.Value {
	return secret.New(fmt.Sprintf("otpauth://totp/cofre?secret=%s&period=%d&digits=%d&algorithm=%s", t.Seed.Reveal(), t.period, t.digits, t.algorithm))
}
