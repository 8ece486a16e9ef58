package configfile_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/configfile"
)

var (
	durations = map[string]time.Duration{
		"0": 0, "900": 15 * time.Minute, "3.5": 3500 * time.Millisecond, "15m": 15 * time.Minute, "250ms": 250 * time.Millisecond,
		"1d": 24 * time.Hour, "1.5d": 36 * time.Hour, "1d 1h30m": 1530 * time.Minute, " 15 Minutes ": 15 * time.Minute,
	}
	sizes = map[string]uint64{"0": 0, "1048576": 1 << 20, "1GiB": 1 << 30, "512MB": 512e6, "1.5 gib": 3 << 29}
)

func TestParseDuration(t *testing.T) {
	for text, want := range durations {
		if got, err := configfile.ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "m", "-1", "-1s", "1h30", "1,5h", "1 month", "NaN", "1e3", "106752d", "100000d100000d", "99999999999"} {
		if got, err := configfile.ParseDuration(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range sizes {
		if got, err := configfile.ParseSize(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "GB", "-1", "1,5GB", "1XB", "NaN", "16EiB", "99999999999999999999"} {
		if got, err := configfile.ParseSize(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for text := range durations {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := configfile.ParseDuration(text); err == nil {
			if again, err := configfile.ParseDuration(got.String()); again != got || err != nil {
				t.Errorf("%q is %v, which reads as %v, %v", text, got, again, err)
			}
		}
	})
}

func FuzzParseSize(f *testing.F) {
	for text := range sizes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := configfile.ParseSize(text); err == nil {
			if again, err := configfile.ParseSize(strconv.FormatUint(got, 10)); again != got || err != nil {
				t.Errorf("%q is %v, which reads as %v, %v", text, got, again, err)
			}
		}
	})
}
