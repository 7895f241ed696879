//go:build !amd64 || purego

package match

func (x *index) sift(text []byte, candidate func(at int)) { x.siftPortably(text, 0, candidate) }
