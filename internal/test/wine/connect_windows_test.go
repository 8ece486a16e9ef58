package wine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func TestConnectSharesAHostOverTheNamedPipe(t *testing.T) {
	s := newScene(t)
	s.WriteConfig(fmt.Sprintf(`server "s" {
  transport "stdio-watchdog" {
    command = %q
    args    = ["-journal", %q]
  }
}`, s.server, s.journal.Path))
	t.Cleanup(func() { s.Run(s.mcpherd, "stop") })
	// This starts the host. Under Wine a pipe's first connection is never answered,
	// so how it ends is not checked.
	s.Run(s.mcpherd, "connect", "s")
	pid, _ := rawjson.Value(s.Run(s.mcpherd, "status", "--json").Stdout).Get("host", "process", "pid").Int()
	host := testkit.Find(t, int(pid))
	s.Track(host)

	first, second := s.Start(s.mcpherd, "connect", "s"), s.Start(s.mcpherd, "connect", "s")
	first.Initialize("")
	second.Initialize("")
	tree := s.tree(first)
	first.Kill()
	if pid := second.Info("info").PID; pid != tree[1].PID {
		t.Errorf("the second client has the server %d, and the first had %d", pid, tree[1].PID)
	}
	large := `{"s":"` + strings.Repeat("0123456789", 100_000) + `"}`
	if got := testkit.Text(second.CallTool("echo", large)); got != large {
		t.Errorf("sent %d bytes, and got back %d", len(large), len(got))
	}

	if outcome := s.Run(s.mcpherd, "stop"); outcome.Status != 0 {
		t.Fatal(outcome.Stderr)
	}
	s.awaitGone(append(tree, host)...)
}
