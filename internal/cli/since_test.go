package cli

import (
	"testing"
	"time"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2027, 1, 1, 22, 30, 0, 0, time.FixedZone("", -3*60*60))
	for text, want := range map[string]string{
		"90m":                     "2027-01-01T21:00:00-03:00",
		"2d":                      "2026-12-30T22:30:00-03:00",
		"60":                      "2027-01-01T22:29:00-03:00",
		"9:05":                    "2027-01-01T09:05:00-03:00",
		"23:00:10":                "2026-12-31T23:00:10-03:00",
		"today":                   "2027-01-01T00:00:00-03:00",
		" Yesterday":              "2026-12-31T00:00:00-03:00",
		"2026-12-02":              "2026-12-02T00:00:00-03:00",
		"2026-3-9 9:05":           "2026-03-09T09:05:00-03:00",
		"2026-12-02  14:30:15":    "2026-12-02T14:30:15-03:00",
		"2026-12-02T14:30":        "2026-12-02T14:30:00-03:00",
		"2026-12-02T14:30:15.25Z": "2026-12-02T14:30:15.25Z",
		"2026-12-02 14:30+01:00":  "2026-12-02T14:30:00+01:00",
	} {
		if got, err := ParseSince(text, now); err != nil || got.Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v, %v, want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "0", "-1h", "tomorrow", "2026-02-30", "02/01/2027", "2026-12-02 25:00"} {
		if got, err := ParseSince(text, now); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
