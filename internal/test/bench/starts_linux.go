package main

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// starts sets mcpherd's start, and a wake, against a real Node server's own start.
func (b *bench) starts() {
	server := []string{"node", filepath.Join(b.servers, "@modelcontextprotocol/server-everything/dist/index.js")}
	run := append([]string{b.mcpherd, "run", "--idle-timeout", "100ms", "--"}, server...)
	echo := `{"name":"echo","arguments":{"message":"hello"}}`
	fromSpawn := func(command []string, method, params string) (p *process, c client, took time.Duration) {
		took = timed(func() {
			p = b.start(command...)
			c = newStdioClient(p)
			c.request(method, params)
		})
		return p, c, took
	}
	p, _, _ := fromSpawn(run, "tools/list", "{}")
	p.stop()

	var ownList, ownCall, list, wake []time.Duration
	for range b.launches {
		p, _, took := fromSpawn(server, "tools/list", "{}")
		ownList = append(ownList, took)
		p.stop()
		p, _, took = fromSpawn(server, "tools/call", echo)
		ownCall = append(ownCall, took)
		p.stop()

		p, c, took := fromSpawn(run, "tools/list", "{}")
		list = append(list, took)
		await("no server", func() bool { return len(proc.Descendants(p.ID)) == 1 })
		wake = append(wake, timed(func() { c.request("tools/call", echo) }))
		p.stop()
	}
	header("Measure", "server-everything alone", "Through `run`", "Ratio")
	row("From the spawn to the first `tools/list`", milliseconds(median(ownList)), milliseconds(median(list)),
		fmt.Sprintf("1/%.0f", float64(median(ownList))/float64(median(list))))
	row("From the spawn, or a waking call, to its result", milliseconds(median(ownCall)), milliseconds(median(wake)), times(median(wake), median(ownCall)))
}
