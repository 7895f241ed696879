package fault

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
)

func TestFieldsSurviveWrappingAndTheSocket(t *testing.T) {
	locked := Locked.New("the vault is locked", "unlock it")
	sent := WithHint(RanPartly.Wrap(fmt.Errorf(`"a; b" was cut: %w`, Of(locked))), "then check")
	if !errors.Is(sent, locked) {
		t.Error("the cause is lost")
	}
	data, err := json.Marshal(Of(sent))
	var received *Error
	if err := errors.Join(err, json.Unmarshal(data, &received)); err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{sent, received} {
		const cause = `"a; b" was cut: the vault is locked`
		if err.Error() != cause || Message(err) != cause+"; unlock it; then check" || KindOf(err) != Locked || Of(err).Ran != RanPartly {
			t.Errorf("got %+v", *Of(err))
		}
	}
}

func TestStatus(t *testing.T) {
	plain := errors.New("plain")
	for want, errs := range map[int][]error{
		0:   {nil, Refused.Wrap(nil), Refused.Default(nil), RanNo.Wrap(nil), WithHint(nil, "hint")},
		1:   {plain, WithHint(plain, "hint")},
		252: {Refused.Default(plain), Connection.Default(Refused.Wrap(plain)), Refused.Wrap(Usage.Wrap(plain))},
		254: {RanNo.Wrap(Locked.Wrap(plain))},
		255: {RanPartly.Wrap(Locked.Wrap(plain))},
	} {
		for i, err := range errs {
			if got := Status(err); got != want {
				t.Errorf("error %d of status %d has status %d", i, want, got)
			}
		}
	}
}
