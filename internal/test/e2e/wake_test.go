package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func TestFirstResultAfterARecycleSaysWhy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, reason string
		flags        []string
		blocks       int
	}{
		{"idle", "idle", []string{"--idle-timeout", "300ms"}, 1},
		{"old", "max_lifetime", []string{"--max-lifetime", "300ms"}, 1},
		{"with a notice", "idle", []string{"--idle-timeout", "300ms", "--restart-notice"}, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			cue := f.Write("cue", "")
			host := f.run(f.server("s", "-start-after", cue), c.flags...)
			host.Initialize("")
			wantEqual(t, "the first result of all", testkit.Text(host.CallTool("echo", "{}")), "{}")
			f.AwaitNoProcesses(host.Process)

			// The held call keeps the server up for the ones after it. The start waits
			// until the host has them all, or a late one would wait for the held one.
			if err := os.Remove(cue); err != nil {
				t.Fatal(err)
			}
			held := host.BeginTool("wait", `{"file":"done"}`)
			first, second := host.BeginTool("echo", "{}"), host.BeginTool("echo", "{}")
			host.Result("ping", "")
			f.Write("cue", "")
			results := []rawjson.Value{host.AwaitResponse(first).Result, host.AwaitResponse(second).Result}
			host.Cancel(held)

			noted := slices.DeleteFunc(results, func(r rawjson.Value) bool { return !r.Get("_meta", "mcpherd/recycled").Exists() })
			if len(noted) != 1 {
				t.Fatalf("%d results tell of the restart, want 1", len(noted))
			}
			wantEqual(t, "the reason", restartReason(noted[0]), c.reason)
			blocks := slices.Collect(noted[0].Get("content").Elements())
			wantEqual(t, "blocks", len(blocks), c.blocks)
			last := blocks[len(blocks)-1].Get("text").Text()
			wantEqual(t, "the model is told", strings.Contains(last, "restarted"), c.blocks > 1)
		})
	}
}

func TestServerHasItsRootsAfterEachWake(t *testing.T) {
	f := newFixture(t)
	// Like a real one, this server applies its roots a moment after the answer.
	host := f.run(f.server("s", "-roots", "-roots-delay", "5ms"), "--idle-timeout", "50ms")
	const roots = `[{"uri":"file:///project"}]`
	host.Answer("roots/list", `{"roots":`+roots+`}`)
	host.Initialize(`{"roots":{"listChanged":true}}`)

	for range 10 {
		wantEqual(t, "the roots at a server's first call", string(host.Info("info").Roots), roots)
		f.AwaitNoProcesses(host.Process)
	}
}
