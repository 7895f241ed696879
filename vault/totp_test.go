package vault

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"
	"testing"
	"time"

	"cofre/internal/secret"
)

// The key and the codes are those of RFC 6238, appendix B, at 59 s.
func TestTOTPInEveryStoredForm(t *testing.T) {
	t.Parallel()
	const key, seed = "12345678901234567890", "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
	long := key + key[:12]
	type fields = map[string]string
	for _, c := range []struct {
		fields fields
		want   string
		err    error
	}{
		{fields{"otp": "otpauth://totp/a:b?secret=" + seed + "&period=30&digits=8&issuer=a"}, "94287082", nil},
		{fields{"otp": "otpauth://totp/a?secret=" + seedEncoding.EncodeToString([]byte(long)) + "%3D%3D%3D%3D&digits=8&algorithm=SHA256"}, "46119246", nil},
		{fields{"otp": "key=" + seed + "&size=8&step=30"}, "94287082", nil},
		{fields{"otp": " " + strings.ToLower(seed[:4]+" "+seed[4:]) + "\n"}, "287082", nil},
		{fields{"TOTP Seed": seed, "TOTP Settings": "30;8"}, "94287082", nil},
		{fields{"TimeOtp-Secret": long, "TimeOtp-Length": "8", "TimeOtp-Algorithm": "HMAC-SHA-256"}, "46119246", nil},
		{fields{"TimeOtp-Secret-Hex": hex.EncodeToString([]byte(key))}, "287082", nil},
		{fields{"TimeOtp-Secret-Base32": seed, "TimeOtp-Period": "60"}, "755224", nil},
		{fields{"TimeOtp-Secret-Base64": base64.StdEncoding.EncodeToString([]byte(key))}, "287082", nil},
		{nil, "", ErrNoSeed},
		{fields{"otp": "234567"}, "", errSeedEncoding},
		{fields{"otp": "otpauth://hotp/a?secret=" + seed}, "", errSeedSettings},
		{fields{"otp": "otpauth://totp/a?period=0&secret=" + seed}, "", errSeedSettings},
		{fields{"TOTP Seed": seed, "TOTP Settings": "30;S"}, "", errSeedSettings},
	} {
		totp := ReadTOTP(func(name string) string { return c.fields[name] })
		code, err := totp.Code(time.Unix(59, 0))
		if code.Value.Reveal() != c.want || !errors.Is(err, c.err) {
			t.Errorf("%v: got %q, %v", c.fields, code.Value.Reveal(), err)
		}
		if err != nil {
			continue
		}
		stored, _ := ParseTOTP(totp.URL())
		if again, _ := stored.Code(time.Unix(59, 0)); again.Value.Reveal() != c.want || again.Expires.Unix() != 60 {
			t.Errorf("%v: once stored, gives %q until %v", c.fields, again.Value.Reveal(), again.Expires)
		}
	}
	if _, err := ParseTOTP(secret.Value{}); err == nil {
		t.Error("an empty seed was taken")
	}
}
