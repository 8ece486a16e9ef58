//go:build unix

package logs_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/logs"
)

func TestAFollowerMissesNothingOverARotation(t *testing.T) {
	log := logs.Open(filepath.Join(t.TempDir(), "a.log"), nil)
	text, follower := logs.Follow(log.Name())
	defer follower.Close()
	fmt.Fprint(log, "first\n")
	text = append(text, follower.Next()...)
	filler := strings.Repeat("x", logs.MaxSize-20) + "\n"
	fmt.Fprint(log, filler)
	fmt.Fprint(log, "before\n")
	fmt.Fprint(log, "after the rotation\n")
	if text = append(text, follower.Next()...); string(text) != "first\n"+filler+"before\nafter the rotation\n" {
		t.Errorf("got %d bytes, ending in %q", len(text), text[max(0, len(text)-40):])
	}

	last, other := logs.Follow(log.Name())
	defer other.Close()
	if last = logs.LastLines(last, 2); string(last) != "before\nafter the rotation\n" {
		t.Errorf("the last lines are %.60q", last)
	}
}
