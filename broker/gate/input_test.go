package gate

import (
	"context"
	"io"
	"strings"
	"testing"

	"cofre/internal/fault"
	"cofre/policy"
)

func TestPromise4ALargeBodyThatChangesAfterItsCheckFails(t *testing.T) {
	for second, status := range map[string]int{"a": 0, "b": 255} {
		withRig(t, func(r *rig) {
			const size = policy.MaxStdin + 1
			chunks := []string{strings.Repeat("a", size), "", strings.Repeat(second, size), ""}
			r.source, r.read = File, func(context.Context) (chunk []byte, err error) {
				if chunk, chunks = []byte(chunks[0]), chunks[1:]; len(chunk) == 0 {
					err = io.EOF
				}
				return chunk, err
			}
			action := shell("open", "true")
			action.plan.Input, action.run = BodyInput, func(_ context.Context, _ *Grant, streams Streams) error {
				_, err := io.Copy(io.Discard, streams.Stdin)
				return err
			}
			if err := r.do(action).Err; fault.Status(err) != status {
				t.Errorf("with %q on the second read: %v", second, err)
			}
		})
	}
}
