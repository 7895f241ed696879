package match

import "encoding/binary"

// block is enough for four probes.
const block = 24

func (x *index) find(text []byte, found func(start, pattern int)) {
	for at := x.skip(text, 0); at < len(text); at = x.skip(text, at+x.stride) {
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
type filter [1 << 15]uint64

func (f *filter) add(gram uint64) {
	hash := gram * multiplier
	f[hash>>49] |= 1<<(hash>>43&63) | 1<<(hash>>37&63)
}

func (f *filter) has(gram uint64) bool {
	hash := gram * multiplier
	word := f[hash>>49]
	return word&(1<<(hash>>43&63)) != 0 && word&(1<<(hash>>37&63)) != 0
}
