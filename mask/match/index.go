package match

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	multiplier = 0x9e3779b97f4a7c15
	// searched is how much of a long pattern's middle its window is chosen
	// from. Its ends are what keys have in common.
	searched = 64
)

// An index covers patterns of at least window bytes, or of one fewer at the cost of up to 256 anchors.
// Of any stride consecutive places in the text one is probed, and the grams at all of them are indexed.
type index struct {
	gram, stride int // at most 8 and 5
	fold         bool

	keep     uint64 // turns eight bytes into a gram
	patterns []string
	filter   filter
	// The anchors of bucket b are anchors[buckets[b]:buckets[b+1]].
	buckets []int32
	anchors []anchor
}

// An anchor says that a pattern has a gram at an offset.
type anchor struct {
	gram            uint64
	pattern, offset int32
}

func (x *index) window() int { return x.gram + x.stride - 1 }

func gramAt[Text string | []byte](x *index, text Text, at int) uint64 {
	var eight [8]byte
	if len(text)-at >= len(eight) {
		eight = [8]byte([]byte(text[at : at+8]))
	} else {
		copy(eight[:], text[at:])
	}
	return binary.LittleEndian.Uint64(eight[:]) & x.keep
}

// slot picks one of a power of two.
func slot(hash uint64, slots int) uint64 { return hash >> 30 & uint64(slots-1) }

func powerOfTwo(atLeast int) int { return 1 << bits.Len(uint(atLeast)) }

// build returns x, or nothing if there is nothing to look for.
func (x *index) build(patterns []string, ids []int) []*index {
	if len(ids) == 0 {
		return nil
	}
	x.patterns, x.keep = patterns, math.MaxUint64>>(64-8*x.gram)
	if x.fold {
		x.keep &^= 0x2020202020202020
	}
	anchors := x.chooseAnchors(ids)

	x.buckets = make([]int32, powerOfTwo(len(anchors))+1)
	for _, a := range anchors {
		x.filter.add(a.gram)
		x.buckets[slot(a.gram*multiplier, len(x.buckets)-1)]++
	}
	for b := 1; b < len(x.buckets); b++ {
		x.buckets[b] += x.buckets[b-1]
	}
	x.anchors = make([]anchor, len(anchors))
	for _, a := range anchors {
		end := &x.buckets[slot(a.gram*multiplier, len(x.buckets)-1)]
		*end--
		x.anchors[*end] = a
	}
	return []*index{x}
}

// chooseAnchors takes each pattern's least shared window. With a common one,
// every word like "password" in the text would be compared with them all.
func (x *index) chooseAnchors(ids []int) []anchor {
	middle := func(pattern string) (from, to int) {
		from = max(0, len(pattern)-searched) / 2
		return from, min(len(pattern), from+searched)
	}
	uses := make([]uint16, powerOfTwo(len(ids)*searched))
	usesOf := func(pattern string, at int) *uint16 { return &uses[slot(gramAt(x, pattern, at)*multiplier, len(uses))] }
	for _, id := range ids {
		pattern := x.patterns[id]
		if len(pattern) < x.window()-1 {
			panic("match: a pattern is too short")
		}
		for at, to := middle(pattern); at+x.gram <= to; at++ {
			count := usesOf(pattern, at)
			*count = max(*count, *count+1)
		}
	}

	anchors := make([]anchor, 0, len(ids)*x.stride)
	for _, id := range ids {
		pattern := x.patterns[id]
		from, to := middle(pattern)
		var shared [searched]int
		best, least, sum := from, math.MaxInt, 0
		for i := 0; from+i+x.gram <= to; i++ {
			shared[i] = int(*usesOf(pattern, from+i))
			sum += shared[i]
			if first := i + 1 - x.stride; first >= 0 {
				if sum < least {
					best, least = from+first, sum
				}
				sum -= shared[first]
			}
		}
		for offset := best; offset < best+x.stride; offset++ {
			anchors = x.appendAnchors(anchors, id, offset)
		}
	}
	return anchors
}

// appendAnchors adds a gram's anchor or, if its last byte is past the pattern's
// end, one for each value that the byte can have after folding.
func (x *index) appendAnchors(anchors []anchor, id, offset int) []anchor {
	a := anchor{gramAt(x, x.patterns[id], offset), int32(id), int32(offset)}
	if offset+x.gram <= len(x.patterns[id]) {
		return append(anchors, a)
	}
	for next := range uint64(256) {
		if last := next << (8 * (x.gram - 1)); last&x.keep == last {
			anchors = append(anchors, anchor{a.gram | last, a.pattern, a.offset})
		}
	}
	return anchors
}
