package mask

import (
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// An escape says how an encoding writes a character that is not an ASCII letter or digit.
type escape func(char string) string

// escapes are the encodings that leave letters and digits alone, each in the
// variants that common programs and libraries write.
func escapes() []escape {
	return []escape{
		percent("%%%02X", "-._~", "%20"), percent("%%%02x", "-._~", "%20"), percent("%%%02X", "-._~", "+"),
		percent("%%%02X", "-._~/", "%20"), percent("%%%02X", "-._~!*'()", "%20"), percent("%%%02X", "-._", "+"),
		percent("%%%02X", "-._*", "+"), percent("%%%02X", "-._~$&+,;=", "%20"), percent("%%%02X", "-._~$&+=:@", "%20"),

		json(false), json(true), json(true, "/", `\/`), json(false, "/", `\/`),
		json(false, "<", `\u003c`, ">", `\u003e`, "&", `\u0026`),

		xml(), xml(`"`, "&quot;"), xml(`"`, "&quot;", "'", "&apos;"), xml(`"`, "&#34;", "'", "&#39;"),
		xml(`"`, "&quot;", "'", "&#39;"), xml(`"`, "&quot;", "'", "&#039;"), xml(`"`, "&quot;", "'", "&#x27;"),

		// The shell's three kinds of quoting, then PHP's and MySQL's, and SQL's and YAML's.
		replace("'", `'\''`), replace("'", `'"'"'`), backslashed("\"$`\\"), backslashed(" !\"$&'()*,;<>?[\\]^`{|}"),
		backslashed(`'\`), backslashed(`'"\`), replace("'", "''"),
		ansiC, replace("$", "$$"),
		twice(json(false)), twice(json(true)),
	}
}

func replace(pairs ...string) escape { return strings.NewReplacer(pairs...).Replace }

// twice is for JSON in a JSON string, as in a container's log.
func twice(once escape) escape {
	again := replace(`\`, `\\`, `"`, `\"`)
	return func(char string) string { return again(once(char)) }
}

func backslashed(special string) escape {
	return func(char string) string {
		if strings.Contains(special, char) {
			return `\` + char
		}
		return char
	}
}

// ansiC is bash's $'…', which it writes for what its locale cannot print.
func ansiC(char string) string {
	if char[0] < utf8.RuneSelf {
		return replace(`'`, `\'`, `\`, `\\`, "\n", `\n`, "\t", `\t`)(char)
	}
	var escaped []byte
	for _, b := range []byte(char) {
		escaped = fmt.Appendf(escaped, `\%03o`, b)
	}
	return string(escaped)
}

func percent(format, plain, space string) escape {
	return func(char string) string {
		switch {
		case char == " ":
			return space
		case strings.Contains(plain, char):
			return char
		}
		var escaped []byte
		for _, b := range []byte(char) {
			escaped = fmt.Appendf(escaped, format, b)
		}
		return string(escaped)
	}
}

func xml(pairs ...string) escape {
	return replace(append(pairs, "&", "&amp;", "<", "&lt;", ">", "&gt;")...)
}

func json(onlyASCII bool, pairs ...string) escape {
	short := replace(append(pairs, `"`, `\"`, `\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)...)
	return func(char string) string {
		if escaped := short(char); escaped != char || char[0] >= ' ' && (len(char) == 1 || !onlyASCII) {
			return escaped
		}
		var escaped []byte
		for _, unit := range utf16.Encode([]rune(char)) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		return string(escaped)
	}
}
