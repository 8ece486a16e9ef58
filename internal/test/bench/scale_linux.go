package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

// crowdLaunches is how often each crowd is started, for the time that takes.
const crowdLaunches = 5

type size struct{ servers, clients, tools int }

// A crowd is a host whose servers all run, and whose HTTP clients each see all of them.
type crowd struct {
	site
	size
	sessions []client
	// starting is the time to start every server, and joining that for every
	// client to initialize and make a call.
	starting, joining []time.Duration
	memory            float64
}

// launch starts the crowd afresh, with a state folder of its own.
func (c *crowd) launch(b bench) {
	b.dir = must(os.MkdirTemp(b.dir, "crowd"))
	b.configure(c.servers, c.tools/c.servers, "")
	c.site, c.sessions = b.serve(), nil
	web := newWebClient()
	join := func() client { return newHTTPClient(web, c.url+"/mcp", c.token) }
	c.starting = append(c.starting, timed(func() { join().request("tools/list", "{}") }))
	c.joining = append(c.joining, timed(func() {
		for i := range c.clients {
			c.sessions = append(c.sessions, join())
			c.call(i)
		}
	}))
}

func (c *crowd) disperse() {
	if c.process != nil {
		c.stop()
		c.process = nil
	}
}

func (c *crowd) call(i int) { call(c.sessions[i%c.clients], fmt.Sprintf("s%d__echo", i%c.servers)) }

func (b *bench) scale() {
	crowds := []*crowd{{size: size{1, 1, 5}}, {size: size{20, 100, 1000}}, {size: size{200, 1000, 10_000}}}
	for _, c := range crowds {
		defer c.disperse()
	}
	for range crowdLaunches {
		for _, c := range crowds {
			c.disperse()
			c.launch(*b)
		}
	}
	time.Sleep(quiet)
	var floors []client
	for _, c := range crowds {
		c.memory = anonymous(c.PID)
		floor, processes := b.httpFloorOf(c.servers)
		defer stopAll(processes...)
		floors = append(floors, floor)
	}

	const turn = 1000
	compare := func(measure func(i int) time.Duration) (cells []string) {
		times := takeTurns(b.launches, len(crowds), measure)
		for _, took := range times {
			cells = append(cells, fmt.Sprintf("%.0f µs (%.2f×)", 1e6*took, took/times[0]))
		}
		return cells
	}
	one := compare(func(i int) time.Duration { return medianOf(turn, func(int) { crowds[i].call(0) }) })
	all := compare(func(i int) time.Duration { return medianOf(turn, crowds[i].call) })
	floor := compare(func(i int) time.Duration { return latency(floors[i], "echo", turn) })

	header("Servers, clients, tools", "Latency of one client", "Of all in turn", "Of the floor, in turn", "Starting all servers", "Joining all clients", "Host's anonymous memory")
	for i, c := range crowds {
		row(fmt.Sprintf("%d, %d, %d", c.servers, c.clients, c.tools), one[i], all[i], floor[i],
			milliseconds(median(c.starting)), milliseconds(median(c.joining)), megabytes(c.memory))
	}
}

// httpFloorOf starts an HTTP floor that passes each call to the next of its servers.
func (b *bench) httpFloorOf(servers int) (client, []*process) {
	address := freeAddress()
	return overHTTP(address, b.start(b.parts, "http", address, strconv.Itoa(servers), b.parts, "server"))
}
