package recognize

// A Hint is what a request tells of its output. The zero value tells nothing.
type Hint struct {
	// Files are the paths of the files that are read, as the request wrote them.
	Files []string
	// Bare is set if a secret was asked for, so that a value with no name may be that secret.
	Bare bool
	// Only is set beside Bare if the output is that secret and nothing else.
	Only bool
}

// Hinted gives the Scanner a hint. It must be called before the first Scan.
func (s *Scanner) Hinted(hint Hint) *Scanner {
	s.hint = hint
	return s
}
