//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// launched configures a server that a stand-in for pnpm starts. It gets the flags
// without if it is started without that launcher, and else those of under.
func (f *fixture) launched(without, under, serverHCL string) {
	bin := f.script("cache/dlx/key/time/node_modules/.bin/demo", fmt.Sprintf(`
[ -n "$LAUNCHED" ] && set -- %s || set -- %s
echo "${LAUNCHED:-bypassed}" >> %s
exec %s "$@"`, under, without, f.Path("starts"), testkit.Server(f.t)))
	launcher := f.script("lib/pnpm.cjs", fmt.Sprintf(`PATH=$(dirname %s):$PATH
[ "$1" = dlx ] || exec env -0
LAUNCHED=launched exec demo`, bin))
	node := f.Write("bin/node", "")
	if err := os.Chmod(node, 0o700); err != nil {
		f.t.Fatal(err)
	}
	if err := os.Symlink(launcher, f.Path("bin/pnpm")); err != nil {
		f.t.Fatal(err)
	}
	f.WriteConfig((&server{name: "s", command: []string{f.Path("bin/pnpm"), "dlx", "demo"}, serverHCL: serverHCL}).block())
}

func (f *fixture) starts() string {
	text, _ := os.ReadFile(f.Path("starts"))
	return strings.Join(strings.Fields(string(text)), " ")
}

func TestLauncherTakesOverAFailedFirstStartUnnoticed(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ without, serverHCL, starts string }{
		"works":         {"", "", "bypassed bypassed"},
		"fails":         {"-exit 3", "", "bypassed launched launched"},
		"exits quietly": {"-exit 0", "", "bypassed launched launched"},
		"refuses":       {"-on initialize=error", "", "bypassed launched launched"},
		"hangs":         {"-on initialize=hang", `connect_timeout = "3s"`, "bypassed launched launched"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.launched(test.without, "", test.serverHCL)
			for range 2 {
				host := f.start("serve", "--stdio")
				host.Initialize("")
				host.Info("s__info")
				host.CloseStdin()
				host.Wait()
				if strings.Contains(host.Stderr(), "failed") {
					t.Error("a start counted as a failure")
				}
			}
			wantEqual(t, "the starts", f.starts(), test.starts)
		})
	}
}

// A modern client's start opens with server/discover, so a failure has two suspects.
func TestFailedFirstStartBlamesTheLauncherOrTheEraButNotBoth(t *testing.T) {
	t.Parallel()
	const minds = "-on server/discover=exit"
	for name, test := range map[string]struct {
		without, under, starts, revision string
	}{
		"the era":      {minds, minds, "bypassed bypassed", mcp.LatestLegacy},
		"the launcher": {"-exit 3", "-era both", "bypassed bypassed launched", mcp.Modern},
		"each":         {"-exit 3", minds, "bypassed bypassed launched launched", mcp.LatestLegacy},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.launched(test.without, test.under, "")
			host := f.start("serve", "--stdio")
			host.UseModern("{}")
			wantEqual(t, "the revision", host.Info("s__info").Revision, test.revision)
			wantEqual(t, "the starts", f.starts(), test.starts)
		})
	}
}

func TestServerThatFailsUnderItsLauncherTooIsReported(t *testing.T) {
	f := newFixture(t)
	f.launched("-exit 3", "-exit 4", "")
	wantPhrases(t, f.start("run", "--", f.Path("bin/pnpm"), "dlx", "demo").Call("initialize", plainHello).Error.Get("message").Text(), "status 4")
	wantEqual(t, "the starts", f.starts(), "bypassed launched")
}
