package match

import "encoding/binary"

// block is enough for four probes.
const block = 24

func (x *index) find(text []byte, found func(start, pattern int)) {
	x.sift(text, func(at int) {
		gram := gramAt(x, text, at)
		bucket := slot(gram*multiplier, len(x.buckets)-1)
		for _, a := range x.anchors[x.buckets[bucket]:x.buckets[bucket+1]] {
			if a.gram != gram {
				continue
			}
			start, pattern := at-int(a.offset), x.patterns[a.pattern]
			if end := start + len(pattern); start >= 0 && end <= len(text) && x.equal(text[start:end], pattern) {
				found(start, int(a.pattern))
			}
		}
	})
}

// siftPortably calls candidate, in order, with each probe from at on that the filter lets through.
func (x *index) siftPortably(text []byte, at int, candidate func(at int)) {
	for at = x.skip(text, at); at < len(text); at = x.skip(text, at+x.stride) {
		if x.filter.has(gramAt(x, text, at)) {
			candidate(at)
		}
	}
}

// skip is where the time goes. It returns the first probe that the filter lets
// through, or that is too near the end of the text to go by the block.
func (x *index) skip(text []byte, at int) int {
	filter, keep := &x.filter, x.keep
	// The masks change nothing, but prove to the compiler that no bound needs checking.
	stride := x.stride & 7
	second, third := 2*stride&15, 3*stride&15
	for ; at >= 0 && at <= len(text)-block; at += 4 * stride {
		b := (*[block]byte)(text[at:])
		switch {
		case filter.has(binary.LittleEndian.Uint64(b[:]) & keep):
			return at
		case filter.has(binary.LittleEndian.Uint64(b[stride:stride+8]) & keep):
			return at + stride
		case filter.has(binary.LittleEndian.Uint64(b[second:second+8]) & keep):
			return at + second
		case filter.has(binary.LittleEndian.Uint64(b[third:third+8]) & keep):
			return at + third
		}
	}
	return at
}

// A filter has two bits of one word for each gram, and fits in a core's own cache.
// sift_amd64.s reads it too.
type filter [1 << 16]uint32

func (f *filter) add(gram uint64) {
	hash := gram * multiplier
	f[hash>>48] |= 1<<(hash>>43&31) | 1<<(hash>>38&31)
}

func (f *filter) has(gram uint64) bool {
	hash := gram * multiplier
	word := f[hash>>48]
	return word&(1<<(hash>>43&31)) != 0 && word&(1<<(hash>>38&31)) != 0
}
