package control

import (
	"os/exec"
	"testing"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// A host is a subreaper, which collects any child that it was not told of.
func TestTheNewerBuildsVerdictOnTheFileIsNotLost(t *testing.T) {
	if err := proc.Adopt(); err != nil {
		t.Fatal(err)
	}
	for program, want := range map[string]bool{"true": true, "false": false} {
		path, err := exec.LookPath(program)
		if err != nil {
			t.Fatal(err)
		}
		for range 100 {
			if got := unclaimed(0).accepts(Build{Path: path}); got != want {
				t.Fatalf("%s: got %v", program, got)
			}
		}
	}
}
