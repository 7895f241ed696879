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
	fullWidth    = regexp.MustCompile(`^(?:[ \t]*([A-Za-z0-9+/_-]{60,128})|(?s:.*)[^A-Za-z0-9+/_-]([A-Za-z0-9+/_-]{60}|[A-Za-z0-9+/_-]{64}|[A-Za-z0-9+/_-]{76}))\r?\n$`)
	usualWidth   = regexp.MustCompile(`^.{76}$|^[[:xdigit:]]{60}$|[G-Z]`)
	joint        = regexp.MustCompile(`^[A-Za-z0-9+/_-]{60}( |\\n|\\r\\n|\\\\n|\\\\r\\\\n)[A-Za-z0-9+/_-]`)
	lineStart    = regexp.MustCompile(`^[ \t]*([A-Za-z0-9+/_-]*={0,2})`)
	prefixedLine = regexp.MustCompile(`^(?:[^\r\n\x00]*:)?[ \t]*([A-Za-z0-9+/_-]*={0,2})`)
)

var sequence = regexp.MustCompile(`^\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x00-\x1f@=]*(\a|\x1b\\)|[ -/]+[0-~]|[0-Z\\^-~])`)

// withoutSequences returns the text that a terminal shows, and where each of its bytes was.
func withoutSequences(text string) (string, []int) {
	var plain []byte
	var places []int
	for at, run := 0, 0; at < len(text); {
		if text[at] == escapeByte {
			if size := len(sequence.FindString(text[at:min(len(text), at+maxGap-run)])); size > 0 {
				at, run = at+size, run+size
				continue
			}
		}
		plain, places, at, run = append(plain, text[at]), append(places, at), at+1, 0
	}
	return string(plain), places
}

// everyForm tries every form at every place.
func everyForm(forms []form, text string) (spans []span) {
	search := func(haystack string, places []int) {
		for _, f := range forms {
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

	var tied []byte
	var tiedPlaces []int
	for at := 0; at < len(text); at++ {
		if at >= minWidth && (text[at] == ' ' || text[at] == '\\') {
			if match := joint.FindStringSubmatch(text[at-minWidth:]); match != nil {
				at += len(match[1])
			}
		}
		tied, tiedPlaces = append(tied, text[at]), append(tiedPlaces, at)
	}
	if len(tied) < len(text) {
		search(string(tied), tiedPlaces)
	}

	var joined string
	var places []int
	at, last, lastBare := 0, lineStart, false
	for line := range strings.Lines(text) {
		var start, end int
		if len(line) <= maxLine+1 {
			if part := fullWidth.FindStringSubmatchIndex(line); part != nil && (part[4] < 0 || usualWidth.MatchString(line[part[4]:part[5]])) {
				start, end = max(part[2], part[4]), max(part[3], part[5])
			}
		}
		full := strings.Trim(line[start:end], "+/_-") != ""
		bare := strings.Trim(line[:start], " \t") == ""
		if full && !bare && lastBare && joined != "" {
			part := lineStart.FindStringSubmatchIndex(line)
			search(joined+line[part[2]:part[3]], append(places, everywhere[at+part[2]:at+part[3]]...))
			joined, places = "", nil
		}
		if lastBare = bare; !full && joined != "" {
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

	return spans
}

func merged(spans []span) (all []span) {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	for _, s := range spans {
		if n := len(all) - 1; n >= 0 && s.start < all[n].end {
			all[n].end = max(all[n].end, s.end)
		} else {
			all = append(all, s)
		}
	}
	return all
}

// obvious is the slow masker, which has the whole text. It takes the values that
// were remembered before, and does not use the Masker's own Memory.
func obvious(m Masker, text string, remembered ...string) string {
	plain, places := withoutSequences(text)
	inText := func(s span) span { return span{places[s.start], places[s.end-1] + 1} }
	spans := everyForm(m.Set.forms, text)
	for _, s := range everyForm(m.Set.forms, plain) {
		spans = append(spans, inText(s))
	}

	knownFrom := make(map[string]int)
	if !m.VaultOnly {
		for _, value := range remembered {
			knownFrom[value] = 0
		}
		found := func(r recognize.Span) {
			spans = append(spans, inText(span{r.Start, r.End}))
			if r.Cut {
				spans = append(spans, inText(span{r.Start, r.End + strings.IndexAny(plain[r.End:]+"\n", lineEnds)}))
			}
			value := plain[r.Start:r.End]
			if from, known := knownFrom[value]; r.Sure && m.Memory != nil && isMemorable([]byte(value)) && (!known || r.End < from) {
				knownFrom[value] = r.End
			}
		}
		scanner := m.Set.table.NewScanner(m.Hint)
		scanner.Scan([]byte(plain), 0, len(plain), true, func(r recognize.Span) {
			if r.Sure {
				found(r)
			}
		})
		if m.Hint.Level >= recognize.ShowsSettings {
			scanner.ScanBare([]byte(plain), 0, len(plain), true, found)
		}
	}

	spans = merged(spans)
	others := slices.Clone(spans)
	for value, from := range knownFrom {
		for _, s := range everyForm(formsOf(values(value)), plain) {
			at := inText(s)
			if s.start >= from && !slices.ContainsFunc(others, func(o span) bool {
				return o.start < at.start && at.start < o.end || o.start < at.end && at.end < o.end
			}) {
				spans = append(spans, at)
			}
		}
	}

	var out []byte
	done := 0
	for _, s := range merged(spans) {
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
				randomText(random, "ghij ", pick(random, 0, 0, 0, maxHeldLine-20, 3*maxHeldLine)), "\n"+wrap(randomText(random, "QUJD", 76*random.IntN(90)), 76, "", "\n"))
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

// coloured puts escape sequences, whole and broken, at random places.
func coloured(random *rand.Rand, text string, count int) string {
	for range count {
		at := random.IntN(len(text) + 1)
		text = text[:at] + pick(random, "\x1b[01;31m\x1b[K", "\x1b[m", "\x1b(B", "\x1b]0;title\a", "\x1b]8;;\x1b\\", "\x1b[", "\x1b", strings.Repeat("\x1b[0m", 70)) + text[at:]
	}
	return text
}

func TestContextAgainstTheObviousMasker(t *testing.T) {
	encoders := encoders()
	names := slices.Sorted(maps.Keys(encoders))
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 5))
		fresh := func() string { return "Zq7" + randomText(random, "abcXYZ019&%", pick(random, 5, 8, 9, 30)) }
		inVault, remembered, named, bare := fresh(), fresh(), fresh(), fresh()
		var text string
		for range random.IntN(14) {
			value := pick(random, inVault, remembered, named, bare)
			piece := pick(random, "\nDB_PASSWORD='"+named+"'\n", "\n"+bare+"\n", "\nas ana with "+bare+"\r\n", " "+encoders[pick(random, names...)](value)+" ",
				"\n"+wrap(encoders["base64"](randomText(random, "ghij", random.IntN(70))+value), 76, "", "\n"),
				randomText(random, "ghij \n", random.IntN(200)), randomText(random, "ghij ", pick(random, 0, 0, 0, maxHeldLine-20, 3*maxHeldLine)))
			text += coloured(random, piece, pick(random, 0, 0, 1, 5))
		}
		m := Masker{Set: NewSet(values(inVault), nil), VaultOnly: random.IntN(5) == 0, Hint: pick(random, Hint{}, Hint{Level: recognize.ShowsSettings}, Hint{Level: recognize.ShowsSecret}, Hint{Level: recognize.OnlySecret})}
		m.Memory = remembering(remembered).Memory
		most := pick(random, 3, 100, 5000, 200_000)

		got := inChunks(m, text, func() int { return 1 + random.IntN(max(most, len(text)/500)) })
		if want := obvious(m, text, remembered); got != want {
			t.Fatalf("seed %d: got %d bytes with %d masks, want %d with %d", seed, len(got), len(aMask.FindAllString(got, -1)), len(want), len(aMask.FindAllString(want, -1)))
		}
		m.Memory.learn([]byte(bare))
		if restored, err := m.Restore([]byte(got), []byte(text)); err != nil || string(restored) != text {
			t.Fatalf("seed %d: not restored: %v", seed, err)
		}
	}
}

func FuzzWriter(f *testing.F) {
	f.Add("a hunter22 b\n", "hunter22", uint8(3))
	f.Add(wrap(strings.Repeat("QUJD", 18)+"aHVudGVyMjI=", 76, " ", "\r\n"), "hunter22", uint8(76))
	f.Add("a \x1b[1mhun\x1b[mter22\x1b", "hunter22", uint8(0))
	f.Fuzz(func(t *testing.T, text, value string, size uint8) {
		m := Masker{Set: NewSet(values(value), nil), Hint: Hint{Level: recognize.Level(size % 4)}}
		if got, want := inChunks(m, text, func() int { return 1 + int(size) }), obvious(m, text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
