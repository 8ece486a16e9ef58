//go:build unix

package bypass

import (
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/gofrs/flock"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

func TestStartThatIsCutShortProvesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &Package{recordPath: filepath.Join(t.TempDir(), "r.json"), record: record{choice: choice{Bin: "demo"}}, running: flock.New("")}
		p.Attend(&proc.Child{})
		p.Stop()
		if r, _ := readRecord(p.recordPath); r.Trusted {
			t.Error("the launcher would not take over when the next start fails")
		}
	})
}
