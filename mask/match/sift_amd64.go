//go:build !purego

package match

import (
	"encoding/binary"
	"math/bits"

	"golang.org/x/sys/cpu"
)

const (
	// A group of probes is looked up at once, and reads at most reach bytes.
	group, reach = 8, 48
	// batch is how many groups are looked up with no branch on their answers.
	batch = 128
)

// sift is siftPortably, with a group of probes at a time if the processor can.
func (x *index) sift(text []byte, candidate func(at int)) {
	at, step := 0, group*x.stride
	for cpu.X86.HasAVX2 && at+reach <= len(text) {
		var passed [batch]byte
		groups := min(batch, (len(text)-reach-at)/step+1)
		lookUpAVX2(x, &text[at], &passed, groups)
		for first := 0; first < groups; first += 8 {
			for probes := binary.LittleEndian.Uint64(passed[first:]); probes != 0; probes &= probes - 1 {
				candidate(at + first*step + bits.TrailingZeros64(probes)*x.stride)
			}
		}
		at += groups * step
	}
	x.siftPortably(text, at, candidate)
}

// lookUpAVX2 writes a byte for each group, with a bit set for each probe that the filter lets through.
//
//go:noescape
func lookUpAVX2(x *index, text *byte, passed *[batch]byte, groups int)
