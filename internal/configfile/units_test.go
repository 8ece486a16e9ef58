package configfile_test

import (
	"strconv"
	"testing"

	"github.com/mcpherd/mcpherd/internal/configfile"
)

var sizes = map[string]uint64{"0": 0, "1048576": 1 << 20, "1GiB": 1 << 30, "512MB": 512e6, "1.5 gib": 3 << 29}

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
