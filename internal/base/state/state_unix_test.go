//go:build unix

package state_test

import (
	"os"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/state"
)

func TestAFolderIsMadePrivateUnlessItIsEveryones(t *testing.T) {
	for before, after := range map[os.FileMode]os.FileMode{0o755: 0o700, 0o777 | os.ModeSticky: 0o777} {
		dir := t.TempDir()
		if err := os.Chmod(dir, before); err != nil {
			t.Fatal(err)
		}
		err := state.MakeDir(dir)
		if info, _ := os.Stat(dir); info.Mode().Perm() != after || (err == nil) != (after == 0o700) {
			t.Errorf("a folder of mode %v became %v: %v", before, info.Mode(), err)
		}
	}
}
