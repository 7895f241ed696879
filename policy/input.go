package policy

// Stdin is what a caller gives a command on stdin.
type Stdin struct {
	Text    string
	TooLong bool
}

// WithStdin returns the intent with that input. An intent that runs no command is returned as it is.
func WithStdin(intent Intent, stdin Stdin) Intent {
	switch intent := intent.(type) {
	case RunShell:
		intent.Stdin, intent.StdinTooLong = stdin.Text, stdin.TooLong
		return intent
	case NotOnUnix:
		return NotOnUnix{WithStdin(intent.Intent, stdin)}
	}
	return intent
}
