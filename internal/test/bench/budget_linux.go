package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// budget calls 30 real servers at random, under a budget that is what ten of them
// take. A call that fails ends the run.
func (b *bench) budget() {
	const servers, fit, calls = 30, 10, 300
	b.stock(memoryServer)
	var hcl strings.Builder
	for i := range servers {
		fmt.Fprintf(&hcl, "server \"s%d\" {\n transport \"stdio-watchdog\" {\n command = \"npx\"\n args = [\"-y\", %q]\n}\nlifecycle { idle_timeout = \"15m\" }\n}\n",
			i, memoryServer.spec())
	}
	call := func(clients []client, i int) { clients[i].request("tools/call", memoryServer.call) }

	var budget float64
	b.withServers(hcl.String(), servers, func(s site, clients []client) {
		for i := range fit {
			call(clients, i)
		}
		budget = ownPSS(s.process) - pss(s.PID)
	})

	fmt.Fprintf(&hcl, "budget { memory = %.0f }\n", budget)
	b.withServers(hcl.String(), servers, func(s site, clients []client) {
		random := rand.New(rand.NewPCG(1, 1))
		for range calls {
			time.Sleep(50 * time.Millisecond)
			call(clients, random.IntN(servers))
		}
		time.Sleep(5 * time.Second)
		left, used := (len(proc.Descendants(s.ID))-1)/2, ownPSS(s.process)-pss(s.PID)
		header("Budget", "Calls, none failed", "Starts", "Servers 5 s after the last", "Their PSS", "Ratio")
		row(mebibytes(budget), fmt.Sprint(calls), fmt.Sprint(s.metric("mcpherd_server_starts_total")), fmt.Sprint(left), mebibytes(used), times(used, budget))
	})
}

// withServers runs a host whose servers are all dormant, with a client for each.
func (b *bench) withServers(hcl string, servers int, work func(site, []client)) {
	check(os.WriteFile(b.configPath(), []byte(hcl), 0o600))
	b.fillCatalogue()
	s := b.serve()
	defer s.stop()
	var clients []client
	for i := range servers {
		p := b.start(b.mcpherd, "connect", fmt.Sprint("s", i))
		defer p.stop()
		clients = append(clients, newStdioClient(p))
	}
	work(s, clients)
}
