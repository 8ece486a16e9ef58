package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// quiet is how long a host is left alone before it is measured at rest.
const quiet = 10 * time.Second

// fillCatalogue has each configured server started once.
func (b *bench) fillCatalogue() { b.complete(b.mcpherd, "tools") }

func (b *bench) memory() {
	const n = 50
	b.configure(n, 20, "")
	b.fillCatalogue()
	host := b.serveSocket()
	defer host.stop()
	first := b.start(b.mcpherd, "connect")
	newStdioClient(first).request("tools/list", "{}")
	first.stop()

	time.Sleep(quiet)
	wakeUps := func() float64 { return field(host.PID, "task/*/status", "voluntary_ctxt_switches") }
	before := wakeUps()
	time.Sleep(quiet)
	header("Measure", "Figure")
	row("50 dormant servers", fmt.Sprintf("%d process, %s PSS, of which %s anonymous; %.0f wake-ups in %s",
		len(proc.Descendants(host.ID)), megabytes(pss(host.PID)), megabytes(anonymous(host.PID)), wakeUps()-before, quiet))

	processes, dormant := []*process{host}, ownPSS(host)
	var clients []client
	for i := range n {
		p := b.start(b.mcpherd, "connect", fmt.Sprint("s", i))
		defer p.stop()
		processes, clients = append(processes, p), append(clients, newStdioClient(p))
	}
	time.Sleep(quiet)
	connected := ownPSS(processes...)
	row("PSS added by each of 50 `connect`s", megabytes((connected-dormant)/n))
	for _, c := range clients {
		latency(c, "echo", 10)
	}
	time.Sleep(quiet)
	row("PSS added by each of 50 running servers, less the server itself", megabytes((ownPSS(processes...)-connected)/n))
}

func (b *bench) burst() {
	p := b.start(b.mcpherd, "run", "--", b.parts, "server")
	defer p.stop()
	c := newStdioClient(p)
	latency(c, "echo", 100)
	before := anonymous(p.PID)
	c.flood("base64_first", 200)
	after := anonymous(p.PID)
	time.Sleep(quiet)
	header("Anonymous memory of `run`", "Figure")
	row("Before 200 results of 4 MB", megabytes(before))
	row("Just after", megabytes(after))
	row(quiet.String()+" later", megabytes(anonymous(p.PID)))
}

func (b *bench) soak() {
	const calls, recycles, rounds, batch = 1_000_000, 5000, 5, 500
	b.configure(1, 5, `lifecycle { max_lifetime = "3ms" }`)
	s := b.serve()
	defer s.stop()
	p := b.start(b.mcpherd, "connect", "s0")
	defer p.stop()
	c := newStdioClient(p)

	header("Calls", "Recycles", "Live heap", "Goroutines", "Descriptors", "State folder")
	for round, made := 1, 0; round <= rounds; round++ {
		for made < calls*round/rounds || s.metric("mcpherd_server_stops_total") < float64(recycles*round/rounds) {
			c.flood("echo", batch)
			made += batch
		}
		time.Sleep(quiet)
		row(fmt.Sprint(made), fmt.Sprint(s.metric("mcpherd_server_stops_total")), megabytes(s.metric("go_gc_heap_live_bytes")),
			fmt.Sprint(s.metric("go_goroutines")), fmt.Sprint(s.metric("process_open_fds")), b.stateSize())
	}
}

// stateSize leaves out the logs, which grow to their cap of 2 MiB a server.
func (b *bench) stateSize() string {
	var files, size int64
	check(filepath.WalkDir(b.stateDir(), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == "logs" {
			return cmp.Or(err, filepath.SkipDir)
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			files, size = files+1, size+info.Size()
		}
		return nil
	}))
	return fmt.Sprintf("%d files, %d bytes", files, size)
}
