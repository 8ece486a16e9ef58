//go:build linux

package e2e

import (
	"strings"
	"testing"
)

func TestServerStartsFromABarePathAndALongTempDir(t *testing.T) {
	f := newFixture(t)
	s := f.server("one")
	// As npx does with node, the launcher expects its neighbour on the PATH.
	f.script("home/.volta/bin/runtime", `exec "$@"`)
	f.script("home/.volta/bin/launcher", `exec runtime "$@"`)
	s.command = append([]string{"launcher"}, s.command...)
	long := strings.Repeat("t", 120)
	f.Write(long+"/keep", "")
	f.vars = []string{"PATH=/usr/bin:/bin", "TMPDIR=" + f.Path(long)}
	h := f.herd(f.run(s), s)
	wantEqual(t, "PATH", h.Info("info").Env["PATH"], f.Path("home/.volta/bin")+":/usr/bin:/bin")
}
