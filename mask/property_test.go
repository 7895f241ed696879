package mask

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cofre/mask/recognize"
)

var (
	fullWidth    = regexp.MustCompile(`^(?:[ \t]*([A-Za-z0-9+/_-]{60,128})|(?s:.*)[^A-Za-z0-9+/_-]([A-Za-z0-9+/_-]{76}))\r?\n$`)
	lineStart    = regexp.MustCompile(`^[ \t]*([A-Za-z0-9+/_-]*={0,2})`)
	prefixedLine = regexp.MustCompile(`^(?:[^\r\n\x00]*:)?[ \t]*([A-Za-z0-9+/_-]*={0,2})`)
)

// obvious is the slow masker: it has the whole text, and tries every form at every place.
func obvious(m Masker, text string) string {
	var spans []span
	search := func(haystack string, places []int) {
		for _, f := range m.Set.forms {
			for from := 0; ; from++ {
				i := strings.Index(haystack[from:], f.text)
				if i < 0 {
					break
				}
				from += i
				s := f.span([]byte(haystack), from)
				spans = append(spans, span{places[s.start], places[s.end-1] + 1})
			}
		}
	}
	everywhere := make([]int, len(text))
	for i := range everywhere {
		everywhere[i] = i
	}
	search(text, everywhere)

	var joined string
	var places []int
	at, last := 0, lineStart
	for line := range strings.Lines(text) {
		var start, end int
		if len(line) <= maxLine+1 {
			if part := fullWidth.FindStringSubmatchIndex(line); part != nil {
				start, end = max(part[2], part[4]), max(part[3], part[5])
			}
		}
		full := strings.Trim(line[start:end], "+/_-") != ""
		if !full && joined != "" {
			part := last.FindStringSubmatchIndex(line[:min(len(line), maxForm)])
			start, end = part[2], part[3]
		}
		if last = lineStart; strings.HasSuffix(line[:start], ":") {
			last = prefixedLine
		}
		if full || joined != "" {
			joined, places = joined+line[start:end], append(places, everywhere[at+start:at+end]...)
		}
		if at += len(line); !full || at == len(text) {
			search(joined, places)
			joined, places = "", nil
		}
	}

	if !m.VaultOnly {
		m.Set.table.NewScanner().Scan([]byte(text), 0, len(text), true, func(s recognize.Span) {
			if s.Sure {
				spans = append(spans, span{s.Start, s.End})
			}
		})
	}

	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var out []byte
	done := 0
	for i := 0; i < len(spans); {
		s := spans[i]
		for i++; i < len(spans) && spans[i].start < s.end; i++ {
			s.end = max(s.end, spans[i].end)
		}
		out, done = m.Key.tagger().appendMask(append(out, text[done:s.start]...), []byte(text[s.start:s.end])), s.end
	}
	return string(out) + text[done:]
}

func inChunks(m Masker, text string, size func() int) string {
	var out strings.Builder
	w := m.NewWriter(&out)
	for text != "" {
		n := min(size(), len(text))
		_, _ = w.Write([]byte(text[:n]))
		text = text[n:]
	}
	_ = w.Close()
	return out.String()
}

func randomText(random *rand.Rand, alphabet string, length int) string {
	chars := []rune(alphabet)
	text := make([]rune, length)
	for i := range text {
		text[i] = chars[random.IntN(len(chars))]
	}
	return string(text)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestAgainstTheObviousMasker(t *testing.T) {
	encoders := encoders()
	names := slices.Sorted(maps.Keys(encoders))
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 4))
		secrets := make([]string, 1+random.IntN(3))
		for i := range secrets {
			secrets[i] = randomText(random, pick(random, "ab", "abcXYZ019", `abcXYZ019 &<>'"/\é%`), pick(random, 6, 7, 11, 12, 13, 40, 40, 3000)) + "x"
		}
		filler := func() string {
			return pick(random, "", " ", "\n", "\r\n", "\r", "\nDB_PASSWORD='Zx81 other'\n", randomText(random, "ghij \n", random.IntN(200)),
				"\n-----BEGIN PRIVATE KEY-----\n"+wrap(randomText(random, "QUJD", 200), 64, "", "\n")+pick(random, "", "-----END PRIVATE KEY-----\n"),
				"\nDB_PASSWORD: |\n  Zx81-first\n  Zx81-second\n",
				randomText(random, "ghij ", pick(random, 0, 0, 0, endless-20, 3*endless)), "\n"+wrap(randomText(random, "QUJD", 76*random.IntN(90)), 76, "", "\n"))
		}
		var text, clean string
		var planted []string
		for range random.IntN(6) {
			gap, value := filler(), pick(random, secrets...)
			encoded := encoders[pick(random, names...)](value)
			planted = append(planted, encoded)
			if random.IntN(3) == 0 {
				encoded = encoders[pick(random, "base64", "hex")](randomText(random, "ghij", random.IntN(70)) + value)
				encoded = "\n" + wrap(encoded, pick(random, 60, 64, 76), pick(random, "", "  ", "7:"), pick(random, "\n", "\r\n"))
			}
			text, clean = text+gap+strings.Repeat(encoded, pick(random, 1, 1, 1, 2)), clean+gap
		}
		m := Masker{Set: NewSet(values(secrets...), nil), VaultOnly: random.IntN(2) == 0}
		most := pick(random, 3, 100, 5000, 200_000)
		size := func() int { return 1 + random.IntN(max(most, len(text)/500)) }

		got := inChunks(m, text, size)
		if want := obvious(m, text); got != want {
			t.Fatalf("seed %d: got %d bytes with %d masks, want %d with %d", seed, len(got), len(aMask.FindAllString(got, -1)), len(want), len(aMask.FindAllString(want, -1)))
		}
		for _, encoded := range planted {
			if strings.Contains(aMask.ReplaceAllString(got, "*"), encoded) {
				t.Fatalf("seed %d: %q survives", seed, encoded)
			}
		}
		if clean = strings.NewReplacer("DB_PASSWORD", "DB_HOST", "PRIVATE", "PUBLIC").Replace(clean); inChunks(m, clean, size) != clean {
			t.Fatalf("seed %d: text with no secret was changed", seed)
		}
	}
}

func FuzzWriter(f *testing.F) {
	f.Add("a hunter22 b\n", "hunter22", uint8(3))
	f.Add(wrap(strings.Repeat("QUJD", 18)+"aHVudGVyMjI=", 76, " ", "\r\n"), "hunter22", uint8(76))
	f.Fuzz(func(t *testing.T, text, value string, size uint8) {
		m := Masker{Set: NewSet(values(value), nil)}
		if got, want := inChunks(m, text, func() int { return 1 + int(size) }), obvious(m, text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
