package mask

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	stdjson "encoding/json"
	stdxml "encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"cofre/dev/testrig"
	"cofre/internal/secret"
	"cofre/mask/mark"
)

const password = `Tr0ub4dor&3 <é> "it's" $a/b\c?`

var aMask = regexp.MustCompile(`COFRE_MASKED_[0-9a-f]{12}`)

func values(texts ...string) (values []secret.Value) {
	for _, text := range texts {
		values = append(values, secret.New(text))
	}
	return values
}

func vaultOnly(strong ...string) Masker {
	return Masker{Set: NewSet(values(strong...), nil), VaultOnly: true}
}

// starred shows each mask as a star.
func starred(m Masker, text string) string { return aMask.ReplaceAllString(m.String(text), "*") }

func wrap(text string, width int, indent, end string) (wrapped string) {
	for line := range slices.Chunk([]byte(text), width) {
		wrapped += indent + string(line) + end
	}
	return wrapped
}

// encoders are other people's, so that the tests do not share the mistakes of escapes.go.
func encoders() map[string]func(string) string {
	return map[string]func(string) string{
		"raw":      strings.Clone,
		"hex":      func(s string) string { return hex.EncodeToString([]byte(s)) },
		"HEX":      func(s string) string { return fmt.Sprintf("%X", s) },
		"base64":   func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		"query":    url.QueryEscape,
		"path":     url.PathEscape,
		"userinfo": func(s string) string { return url.UserPassword("", s).String()[1:] },
		"html":     html.EscapeString,
		"json": func(s string) string {
			quoted, _ := stdjson.Marshal(s)
			return string(quoted[1 : len(quoted)-1])
		},
		"xml": func(s string) string {
			var escaped strings.Builder
			_ = stdxml.EscapeText(&escaped, []byte(s))
			return escaped.String()
		},
	}
}

func TestEncodings(t *testing.T) {
	m := vaultOnly(password)
	for name, encode := range encoders() {
		if got := starred(m, "a "+encode(password)+" b"); got != "a * b" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestShellQuoting(t *testing.T) {
	testrig.Need(t, "bash")
	const password = `it's "a" $ecret & (more)!`
	quoted, err := exec.Command("bash", "-c", `p=$1; printf '%q\n' "$p"; declare -p p; echo "${p@Q}"`, "", password).Output()
	if got := starred(vaultOnly(password), string(quoted)); err != nil || got != "*\ndeclare -- p=\"*\"\n'*'\n" {
		t.Errorf("%s became %s, %v", quoted, got, err)
	}
	const accented = "Coração's#2024"
	quoted, err = exec.Command("env", "-i", "bash", "-c", `printf %q "$1"`, "", accented).Output()
	if got := starred(vaultOnly(accented), string(quoted)); err != nil || got != "$'*'" {
		t.Errorf("in the C locale, %s became %s, %v", quoted, got, err)
	}
}

func TestBase64AtEveryOffsetAndWrap(t *testing.T) {
	m := vaultOnly(password)
	for before := range 130 {
		data := []byte(strings.Repeat("x", before) + password + "\n")
		for _, encoded := range []string{base64.StdEncoding.EncodeToString(data), base64.URLEncoding.EncodeToString(data), hex.EncodeToString(data)} {
			for _, text := range []string{encoded, wrap(encoded, 76, "", "\n"), wrap(encoded, 64, "    ", "\r\n"), wrap(encoded, 60, "", "\n")} {
				kept := strings.Join(strings.Fields(starred(m, text)), "")
				if strings.Count(kept, "*") != 1 || len(kept) > len(encoded)-len(password)*4/3+1 {
					t.Fatalf("%q became %q", text, kept)
				}
			}
		}
	}
}

func TestWrappedBase64AfterOtherText(t *testing.T) {
	for _, width := range []int{60, 64, 76} {
		encoded := encoders()["base64"](strings.Repeat("x", (width/4-4)*3) + password)
		for _, text := range []string{"blob: " + wrap(encoded, width, "", "\n"), wrap(encoded, width, "./a.txt:12:", "\n")} {
			if got := starred(vaultOnly(password), text); !strings.HasSuffix(got, "eHh4*\n") {
				t.Errorf("%q became %q", text, got)
			}
		}
	}
}

func TestWrappedBase64BeforeOtherText(t *testing.T) {
	encoded := encoders()["base64"](strings.Repeat("x", 45) + password)
	for _, width := range []int{60, 64, 76} {
		rest := " " + strings.Repeat("Q", width) + "\n"
		text := strings.TrimSpace(wrap(encoded, 76, "", "\n")) + rest
		if got := starred(vaultOnly(password), text); !strings.HasSuffix(got, "eHh4*"+rest) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestEverySplit(t *testing.T) {
	m := vaultOnly(password)
	text := "key: " + password + "\n" + wrap(base64.StdEncoding.EncodeToString([]byte(strings.Repeat("x", 40)+password)), 76, "", "\r\n")
	for at := range len(text) {
		if got := inChunks(m, text, func() int { return max(at, 1) }); got != m.String(text) || len(aMask.FindAllString(got, -1)) != 2 {
			t.Fatalf("split at %d: %s", at, got)
		}
	}
}

func TestSecretOfSeveralLines(t *testing.T) {
	const file = "{\n  \"installed\": {\n    \"id\": \"8f3a-71c2-d95e\"\n  }\n}\n"
	key := string(testrig.NewKey(t, "").File)
	m := vaultOnly(file, key)
	for text, want := range map[string]string{
		strings.ReplaceAll(file, "\n", "\r\n"): "{\r\n  \"installed\": {\r\n    *\r\n  }\r\n}\r\n",
		"server {\n  }\n}\n":                   "server {\n  }\n}\n",
		encoders()["json"](key):                "*",
		"3:" + strings.Split(key, "\n")[3]:     "3:*",
	} {
		if got := starred(m, text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWeakPasswordsOnlyWhereACredentialStands(t *testing.T) {
	const text = "postgres 812 ready\nDB_USER=postgres\nDB_PASSWORD=postgres\nAPI_PASSWORD=Zx81-other\n"
	for vaultOnly, other := range map[bool]string{true: "Zx81-other", false: "*"} {
		m := Masker{Set: NewSet(nil, values("postgres")), VaultOnly: vaultOnly}
		if got, want := starred(m, text), "postgres 812 ready\nDB_USER=postgres\nDB_PASSWORD=*\nAPI_PASSWORD="+other+"\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTags(t *testing.T) {
	set, key := NewSet(values(password, "another-one"), nil), NewKey()
	tag := func(key Key, text string) string { return Masker{Set: set, Key: key}.String(text) }
	web := tag(key.For("web"), password)
	if !aMask.MatchString(web) || tag(key.For("web"), "x "+password) != "x "+web ||
		web == tag(key.For("db"), password) || web == tag(NewKey().For("web"), password) || web == tag(key.For("web"), "another-one") {
		t.Errorf("a tag is not the same for one value on one entry, and only for that: %s", web)
	}
}

// releases returns how much has come out after each byte.
func releases(m Masker, text string) (lengths []int) {
	var out bytes.Buffer
	w := m.NewWriter(&out)
	for i := range len(text) {
		_, _ = w.Write([]byte{text[i]})
		lengths = append(lengths, out.Len())
	}
	return lengths
}

func TestPromise7APrefixIsReleasedLikeAnyText(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	word := func() string { return randomText(random, "abcdefghijklmnopqrstuvwxyz0123456789", 200) }
	known, unrelated := word(), word()
	m := Masker{Set: NewSet(values(known), nil)}
	for name, shape := range map[string]func(string) string{
		"unfinished line": func(s string) string { return "x\n" + s },
		"lines":           func(s string) string { return s + "\n" + s[:20] + "\n" },
		"binary":          func(s string) string { return "\x00\x01" + s + "\x00" + s },
		"endless line":    func(s string) string { return strings.Repeat(s+" ", 2*maxHeldLine/len(s)) },
		"wrapped base64":  func(s string) string { return wrap(encoders()["base64"](s), 76, "", "\n") },
		"wrapped hex":     func(s string) string { return wrap(encoders()["hex"](s), 60, "", "\n") },
	} {
		prefix, other := shape(known[:198]), shape(unrelated[:198])
		if !slices.Equal(releases(m, prefix), releases(m, other)) || m.String(prefix) != prefix {
			t.Errorf("%s: a prefix of a secret is treated differently", name)
		}
	}
}

func TestWholeLinesGoOutAtOnce(t *testing.T) {
	var out bytes.Buffer
	w := Masker{Set: NewSet(values(password), nil)}.NewWriter(&out)
	for _, line := range []string{
		"Jan 1 sshd[1]: Failed password for root\n", "DB_PASSWORD=Zx81-other\n", password + "\r\n", "42%\r", strings.Repeat("-", 72) + "\n",
		"started " + strings.Repeat("9f", 32) + "\n", "Watching " + strings.Repeat("/srv/cache", 6) + "\n", "- name: DB_PASSWORD\n", "password:\n",
	} {
		out.Reset()
		if _, _ = w.Write([]byte(line)); !strings.HasSuffix(out.String(), line[len(line)-1:]) {
			t.Errorf("%q was held", line)
		}
	}
}

func TestMemoryStaysBounded(t *testing.T) {
	m := Masker{Set: NewSet(values("aaaaaaaa", password), nil)}
	for _, unit := range []string{"a", "b", "password=", strings.Repeat("QUJD", 19) + "\n", "-----BEGIN PRIVATE KEY-----\n", "\r", "a\x1b[m"} {
		w, chunk := m.NewWriter(io.Discard), []byte(strings.Repeat(unit, 10_000/len(unit)))
		for range 200 {
			_, _ = w.Write(chunk)
		}
		if held := cap(w.raw.buffer) + cap(w.out) + cap(w.raw.wrapped.joined) + 16*cap(w.spans); held > 512<<10 {
			t.Errorf("%q: %d bytes", unit, held)
		}
	}
}

func TestJSONAsLibrariesWriteIt(t *testing.T) {
	m := vaultOnly(`ab&c/d+é'f==`)
	for writer, text := range map[string]string{
		"Gson":             `ab\u0026c/d+é\u0027f\u003d\u003d`,
		"System.Text.Json": `ab\u0026c/d\u002B\u00E9\u0027f==`,
		"Go in Go":         `ab\\u0026c/d+é'f==`,
		"PHP in PHP":       `ab&c\\\/d+\\u00e9'f==`,
		"PHP in Python":    `ab&c\\/d+\\u00e9'f==`,
		"PHP in Go":        `ab\u0026c\\/d+\\u00e9'f==`,
	} {
		if got := starred(m, text); got != "*" {
			t.Errorf("%s: %s", writer, got)
		}
	}
}

func TestWrappedBase64ThatWasJoinedIntoOneLine(t *testing.T) {
	m, finder := vaultOnly(password), NewFinder(values(password))
	for _, joint := range []string{" ", `\n`, `\r\n`, `\\n`} {
		for before := 0; before < 60_000; before += 7 + before {
			encoded := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("x", before) + password + strings.Repeat("x", 14_000)))
			text := `{"file":"` + wrap(encoded, 76, "", joint) + `"}`
			masked := inChunks(m, text, func() int { return 5000 })
			kept := strings.ReplaceAll(aMask.ReplaceAllString(masked, "*"), joint, "")
			var found bool
			finder.Find([]byte(text), func(int, int, int) { found = true })
			if strings.Count(kept, "*") != 1 || len(kept) > len(`{"file":"*"}`)+len(encoded)-len(password)*4/3 || masked != m.String(text) || !found {
				t.Fatalf("joined by %q, after %d bytes: %d masks, found: %v", joint, before, strings.Count(kept, "*"), found)
			}
		}
	}
}

func TestALongValueIsMaskedToTheEndOfItsLine(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	m := Masker{Set: NewSet(nil, nil)}
	for _, size := range []int{17_000, 40_000, 300_000} {
		text := "API_SECRET=" + randomText(random, "abcdefghijkABCDEFGHIJK0123456789", size) + "\nPORT=80\n"
		for _, chunk := range []int{1000, len(text)} {
			if got := aMask.ReplaceAllString(inChunks(m, text, func() int { return chunk }), "*"); got != "API_SECRET=*\nPORT=80\n" {
				t.Errorf("%d bytes in chunks of %d became %.40q", size, chunk, got)
			}
		}
	}
}

func TestAMaskInUTF16IsFound(t *testing.T) {
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		text := inUTF16("password=COFRE_MASKED_0123456789ab", order)
		_, guardErr := io.ReadAll(GuardInput(t.Context(), iotest.OneByteReader(strings.NewReader(text))))
		if !errors.Is(guardErr, mark.ErrFound) || mark.In([]byte(text[:len(text)-2])) {
			t.Errorf("%v: %v", order, guardErr)
		}
	}
}

func TestAValueWithAQuoteInCSV(t *testing.T) {
	if got := starred(vaultOnly(`k7"Qw9zLp2x`), `1,"k7""Qw9zLp2x"`); got != `1,"*"` {
		t.Errorf("got %s", got)
	}
}
