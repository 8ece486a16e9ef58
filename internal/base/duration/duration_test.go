package duration_test

import (
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/duration"
)

var durations = map[string]time.Duration{
	"0": 0, "900": 15 * time.Minute, "3.5": 3500 * time.Millisecond, "15m": 15 * time.Minute, "250ms": 250 * time.Millisecond,
	"1d": 24 * time.Hour, "1.5d": 36 * time.Hour, "1d 1h30m": 1530 * time.Minute, " 15 Minutes ": 15 * time.Minute,
}

func TestParse(t *testing.T) {
	for text, want := range durations {
		if got, err := duration.Parse(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "m", "-1", "-1s", "1h30", "1,5h", "1 month", "NaN", "1e3", "106752d", "100000d100000d", "99999999999"} {
		if got, err := duration.Parse(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range durations {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := duration.Parse(text); err == nil {
			if again, err := duration.Parse(got.String()); again != got || err != nil {
				t.Errorf("%q is %v, which reads as %v, %v", text, got, again, err)
			}
		}
	})
}
