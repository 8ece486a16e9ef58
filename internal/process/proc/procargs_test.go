//go:build unix

package proc

import (
	"slices"
	"testing"
)

func TestProcArgsAreSplitAsMacOSLaysThemOut(t *testing.T) {
	block := "\x02\x00\x00\x00/bin/node\x00\x00\x00node\x00server.js\x00A=1\x00B=2\x00\x00"
	args, env := parseProcArgs([]byte(block))
	if !slices.Equal(args, []string{"node", "server.js"}) || !slices.Equal(env, []string{"A=1", "B=2"}) {
		t.Errorf("got args %q and env %q", args, env)
	}
	for size := range len(block) {
		if args, _ := parseProcArgs([]byte(block[:size])); len(args) > 2 {
			t.Errorf("a block cut at %d gave args %q", size, args)
		}
	}
}

func TestEnvironmentIsFoundBehindATitle(t *testing.T) {
	block := "\x03\x00\x00\x00/bin/node\x00\x00\x00npm exec\x00\x00\x00\x00\x00\x00\x00\x00A=1\x00B=2\x00"
	args, env := parseProcArgs([]byte(block))
	if !slices.Equal(args, []string{"npm exec"}) || !slices.Equal(env, []string{"A=1", "B=2"}) {
		t.Errorf("got args %q and env %q", args, env)
	}
}
