package client

import (
	"bytes"
	"context"

	"cofre/broker/wire"
	"cofre/internal/fault"
)

// logContext is how many more lines are fetched than are shown: a key or a
// table is masked by its first line, which a cut on the server would lose.
const logContext = 5000

// maxLine is how much is kept of the end of one line, such as a progress bar's.
const maxLine = 1 << 20

// tail runs a request for a job's last lines.
func (c Client) tail(ctx context.Context, request wire.JobLogs, options Options) wire.Result {
	to, last := options.Stdout, &lastLines{count: request.Lines}
	options.Stdout, request.Lines = last, request.Lines+logContext
	result := c.stream(ctx, request, options)
	if _, err := to.Write(bytes.Join(last.lines, nil)); err != nil {
		return wire.Failed(result.Ran().Wrap(fault.Connection.Errorf("cannot write the output: %w", err)))
	}
	return result
}

type lastLines struct {
	count int
	lines [][]byte
}

func (l *lastLines) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if n := len(l.lines) - 1; n >= 0 && !bytes.HasSuffix(l.lines[n], []byte("\n")) {
			l.lines[n] = append(l.lines[n][max(0, len(l.lines[n])+len(line)-maxLine):], line...)
		} else {
			l.lines = append(l.lines[max(0, n+2-l.count):], bytes.Clone(line))
		}
	}
	return len(p), nil
}
