//go:build unix

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

func TestMaxMemoryCountsTheWholeTree(t *testing.T) {
	eachStdioTransport(t, func(t *testing.T, f *fixture, transport string) {
		s := f.server("one")
		s.transport = transport
		h := f.herd(f.run(s, "--max-memory", "160MiB"), s)
		h.CallTool("spawn", `{"helper":"mb=90"}`)
		second := "child"
		if transport == config.StdioWatchdog && proc.HasSubreapers {
			second = "detach,scrub"
		}
		h.CallTool("spawn", `{"helper":"mb=90,`+second+`"}`)
		f.AwaitNoProcesses(h.Process)
		if result := h.CallTool("echo", `{}`); !strings.Contains(string(result), `"max_memory"`) {
			t.Errorf("the next result does not give the reason: %s", result)
		}
	})
}

func TestMaxMemorySparesATreeUnderTheLimit(t *testing.T) {
	f := newFixture(t)
	// Neither another server nor a spared helper counts against this one.
	s, other := f.server("one", "-helper", "mb=40", "-helper", "detach,mb=170,name=kept"), f.server("other", "-mb", "170")
	s.transportHCL, s.serverHCL = `spare = ["*name=kept *"]`, `lifecycle { max_memory = "160MiB" }`
	h := f.herd(f.serve(s, other), s)
	// The second look begins only after the first has been acted on.
	f.awaitRecorded(h.probe())
	f.awaitRecorded(h.probe())
	wantEqual(t, "the server's pid", h.Info("one__info").PID, h.main.PID)
	deliver(t, syscall.SIGKILL, h.helper("kept"))
}
