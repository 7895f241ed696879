package recognize

import "bytes"

// keyHeadings come before the lines of a private key that is not in PEM: those
// of PuTTY, ssh.com and OpenVPN.
var keyHeadings = []string{"Private-Lines: ", "H2 ENCRYPTED PRIVATE KEY ----", "OpenVPN Static key V1-----", "OpenVPN tls-crypt-v2 "}

func (s *Scanner) keyHeading(at int) int {
	if !bytes.Contains(s.text[inLine.back(s.text, at, len("END SS")):at], []byte("END ")) {
		s.follower.read = nil
		s.follow(&follower{read: (*Scanner).keyLine}, at)
	}
	return at
}

// keyLine reads one line of such a key. Headers may come before the first.
func (s *Scanner) keyLine(at int) int {
	const shortestFirst = 32
	text, f := s.text, &s.follower
	start, _ := s.content(at)
	end := base64Char.skip(text, start)
	switch {
	case lineEnd[peek(text, end)] && end > start && (f.inBody || end-start >= shortestFirst):
		f.inBody = true
		s.report(start, end, sure)
	case f.inBody || f.lines > maxOddLines:
		return s.unfollow(at)
	}
	return inLine.skip(text, end)
}
