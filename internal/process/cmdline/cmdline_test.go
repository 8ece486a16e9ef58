package cmdline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string]string{
		"--name a --name=b=c x -y": "[{--name a} {--name b=c}] [x -y]",
		"-n a -n=b -nc -n= x":      "[{-n a} {-n b} {-n c} {-n }] [x]",
		"-itn a --rm=false x":      "[{-i } {-t } {-n a} {--rm false}] [x]",
		"--name --rm -- -x":        "[{--name } {--rm }] [-x]",
		"-n -1 - x":                "[{-n -1}] [- x]",
		"--name":                   "[{--name }] []",
	} {
		if got := fmt.Sprint(Valued("-n --name").Split(strings.Fields(line))); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("-itn a --name=b -- x")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		if _, rest := Switches("-i -t").Split(args); !slices.Equal(rest, args[len(args)-len(rest):]) {
			t.Errorf("%q is not the end of %q", rest, args)
		}
	})
}
