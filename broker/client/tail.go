package client

import (
	"bytes"
	"context"

	"cofre/broker/wire"
	"cofre/internal/fault"
	"cofre/mask/mark"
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
	toFile := options.ToFile
	options.ToFile = false // only the masks in the last lines count
	result := c.stream(ctx, request, options)
	shown := bytes.Join(last.lines, nil)
	result.Masked = min(result.Masked, mark.Traces(shown))
	if _, err := to.Write(shown); err != nil {
		return wire.Failed(result.Ran().Wrap(fault.Connection.Errorf("cannot write the output: %w", err)))
	}
	if toFile && result.Masked > 0 && result.Err() == nil {
		result.Failure = fault.Of(mark.NotACopy(result.Exit, "is going to a file"))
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
