package guess

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"cofre/internal/fault"
)

func TestPromise4WrongGuessesAreSlowed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var guesses Throttle
		wait := func(ctx context.Context, wrong bool) (waited time.Duration) {
			start := time.Now()
			waited = -1
			_ = guesses.Try(ctx, func() error {
				waited = time.Since(start)
				if wrong {
					return errWrong
				}
				return nil
			})
			return waited
		}
		for _, seconds := range []float64{0, 0.5, 1, 2, 4, 8, 16, 30, 30} {
			if got := wait(t.Context(), true); got.Seconds() != seconds {
				t.Errorf("waited %v, want %vs", got, seconds)
			}
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if wait(impatient, true) != -1 {
			t.Error("hanging up got a guess in early")
		}
		if wait(t.Context(), false) != 29*time.Second || wait(t.Context(), true) != 0 || wait(t.Context(), true) != firstPenalty {
			t.Error("the right guess did not wait its turn, or did not end the penalty")
		}
	})
}

var errWrong = error(&fault.Error{Err: errors.New("wrong"), WrongSecret: true})
