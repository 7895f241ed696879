package match

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

type hit struct{ start, pattern int }

func hits(set *Set, text string) (all []hit) {
	set.Find([]byte(text), func(start, pattern int) { all = append(all, hit{start, pattern}) })
	slices.SortFunc(all, func(a, b hit) int { return cmp.Or(a.start-b.start, a.pattern-b.pattern) })
	return all
}

func obvious(patterns []string, text string, form func(string) string) (all []hit) {
	for start := range len(text) {
		for id, pattern := range patterns {
			if end := start + len(pattern); end <= len(text) && form(text[start:end]) == form(pattern) {
				all = append(all, hit{start, id})
			}
		}
	}
	return all
}

func TestAgainstTheObviousWay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		// Few letters make for overlaps; the last two differ as letter cases do.
		alphabet := "aA\x00b@`"[:1+random.IntN(6)]
		word := func(least, most int) string {
			letters := make([]byte, least+random.IntN(most-least+1))
			for i := range letters {
				letters[i] = alphabet[random.IntN(len(alphabet))]
			}
			return string(letters)
		}
		patterns := []string{word(MinLength, 13), word(MinLength, 13), word(12, 100), word(MinKeywordLength, 5)}
		var text string
		for range random.IntN(6) {
			pattern := patterns[random.IntN(len(patterns))]
			text += word(0, 9) + pattern[:len(pattern)-random.IntN(2)]
		}
		if got, want := hits(New(patterns[:3]), text), obvious(patterns[:3], text, strings.Clone); !slices.Equal(got, want) {
			t.Fatalf("%q in %q: got %v, want %v", patterns[:3], text, got, want)
		}
		if got, want := hits(NewKeywords(patterns), text), obvious(patterns, text, strings.ToLower); !slices.Equal(got, want) {
			t.Fatalf("keywords %q in %q: got %v, want %v", patterns, text, got, want)
		}
	}
}

func TestSiftAgainstThePortableLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		x := &index{stride: 1 + random.IntN(5), keep: random.Uint64()}
		text := make([]byte, 1+random.IntN(12_000))
		for i := range text {
			text[i] = byte(random.Uint32())
		}
		for range len(text) / 20 {
			x.filter.add(gramAt(x, text, random.IntN(len(text))))
		}
		into := func(probes *[]int) func(int) {
			return func(at int) { *probes = append(*probes, at) }
		}
		var got, want []int
		x.sift(text, into(&got))
		if x.siftPortably(text, 0, into(&want)); !slices.Equal(got, want) {
			t.Fatalf("stride %d, keep %x: got %v, want %v", x.stride, x.keep, got, want)
		}
	}
}

func TestEveryPlaceOfALongText(t *testing.T) {
	patterns := []string{"a-long-pattern", "a-short"}
	set, keywords := New(patterns), NewKeywords(patterns)
	const size = 200
	for id, pattern := range patterns {
		for start := range size - len(pattern) + 1 {
			text := strings.Repeat(".", start) + pattern + strings.Repeat(".", size-start-len(pattern))
			if want := []hit{{start, id}}; !slices.Equal(hits(set, text), want) || !slices.Equal(hits(keywords, text), want) {
				t.Fatalf("%s at %d: got %v and %v", pattern, start, hits(set, text), hits(keywords, text))
			}
		}
	}
}

func TestSharedWordsAreNotAnchors(t *testing.T) {
	patterns := make([]string, 1000)
	for i := range patterns {
		patterns[i] = fmt.Sprintf("production-password-%x-for-the-database", rand.New(rand.NewPCG(uint64(i), 0)).Uint64())
	}
	x := New(patterns).indexes[0]
	for b := range len(x.buckets) - 1 {
		if n := x.buckets[b+1] - x.buckets[b]; n > 10 {
			t.Fatalf("one gram leads to %d comparisons", n)
		}
	}
}
