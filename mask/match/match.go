// Package match finds every occurrence of any of thousands of strings, at
// gigabytes a second and in little memory. It knows nothing of what they mean.
//
// Each pattern is indexed by a few overlapping grams from one window of it, so
// the text needs to be looked at only every few bytes. A bitmap dismisses
// nearly all of those looks; the rest are compared exactly.
package match

// No pattern for New and NewKeywords may be shorter than these.
const (
	MinLength        = 6
	MinKeywordLength = 4
)

// A Set is a fixed list of patterns. It is safe for concurrent use.
type Set struct{ indexes []*index }

// New returns a Set that matches exactly.
func New(patterns []string) *Set {
	// Short patterns get a pass of their own, so that a set with none runs at full speed.
	long, short := &index{gram: 8, stride: 5}, &index{gram: 4, stride: 3}
	var longIDs, shortIDs []int
	for id, pattern := range patterns {
		if len(pattern) >= long.window() {
			longIDs = append(longIDs, id)
		} else {
			shortIDs = append(shortIDs, id)
		}
	}
	return &Set{append(long.build(patterns, longIDs), short.build(patterns, shortIDs)...)}
}

// NewKeywords returns a Set that ignores ASCII letter case. Its matches come
// nearly in order, since it makes a single pass.
func NewKeywords(patterns []string) *Set {
	ids := make([]int, len(patterns))
	for id := range ids {
		ids[id] = id
	}
	return &Set{(&index{gram: 4, stride: 2, fold: true}).build(patterns, ids)}
}

// Find reports every occurrence, overlapping ones too, by where it starts and
// by the pattern's place in the list. The order is not defined.
func (s *Set) Find(text []byte, found func(start, pattern int)) {
	for _, x := range s.indexes {
		x.find(text, found)
	}
}

func (x *index) equal(text []byte, pattern string) bool {
	if x.fold {
		return equalFold(text, pattern)
	}
	return string(text) == pattern
}

func equalFold(text []byte, pattern string) bool {
	for i, c := range text {
		if lower := c | 0x20; c != pattern[i] && (lower != pattern[i]|0x20 || lower < 'a' || lower > 'z') {
			return false
		}
	}
	return true
}
