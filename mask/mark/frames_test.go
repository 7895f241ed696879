package mark

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestWatchFindsAMaskAcrossRsyncsHeaders(t *testing.T) {
	const mask, block, frame = "COFRE_MASKED_0123456789ab", "\x00\x80\x00\x00", "\x61\x10\x00\x07"
	watch := func(text string) error {
		_, err := io.Copy(io.Discard, Watch(iotest.OneByteReader(strings.NewReader(text))))
		return err
	}
	for at := range len(mask) {
		for _, gap := range []string{block, frame, frame + block, block[:2] + frame + block[2:]} {
			if text := "x=" + mask[:at] + gap + mask[at:]; !errors.Is(watch(text), ErrFound) {
				t.Errorf("no mask found in %q", text)
			}
		}
	}
	for _, text := range []string{"COFRE_MASKED_....0123456789ab", "COFRE_MASKED_" + block + "0123456789a"} {
		if err := watch(text); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}
