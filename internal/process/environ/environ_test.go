package environ_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/process/environ"
)

func TestFilters(t *testing.T) {
	const all = "PATH=/a TOKEN=PATH LC_ALL=C PATH=/b=c"
	env := environ.Env(strings.Fields(all))
	for want, got := range map[string]environ.Env{
		"PATH=/a LC_ALL=C PATH=/b=c":    env.Safe(),
		"TOKEN=PATH":                    env.Matching([]string{"T*"}),
		"LC_ALL=C":                      env.Without("PATH", "TOKE?"),
		"TOKEN=PATH LC_ALL=C PATH=":     env.With("PATH", ""),
		all + " *=1":                    env.With("*", "1"),
		"LC_ALL=C PATH=/b=c TOKEN=PATH": env.Sorted(),
		all:                             env,
	} {
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestLookup(t *testing.T) {
	env := environ.Env{"A=1", "A=2=3", "EMPTY="}
	if got := env.Get("A"); got != "2=3" {
		t.Errorf("A is %q", got)
	}
	for name, want := range map[string]bool{"EMPTY": true, "B": false, "a": runtime.GOOS == "windows"} {
		if _, set := env.Lookup(name); set != want {
			t.Errorf("%s is set: %t", name, set)
		}
	}
}
