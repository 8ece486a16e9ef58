package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

// A contender is one way to reach the trivial server.
type contender struct {
	name string
	// floor is the name of the one that it is set against.
	floor string
	// calls is how many small calls a launch times.
	calls int
	// launch returns a client, and the processes to stop afterwards.
	launch func() (client, []*process)
}

// A sample is what one launch gave.
type sample struct {
	latency time.Duration
	rate    float64
	large   [4]time.Duration
	memory  float64
}

var largeTools = [4]string{"base64_first", "base64_last", "escaped_first", "escaped_last"}

// calls takes the contenders in turn, so that the machine's moods touch all alike.
func (b *bench) calls() {
	b.configure(1, 5, "")
	contenders, samples := b.contenders(), map[string][]sample{}
	contenders = contenders[:min(len(contenders), b.paths)]
	for range b.launches {
		for _, c := range contenders {
			samples[c.name] = append(samples[c.name], c.measure())
		}
	}

	header("Path", "Latency", "Calls a second, 32 in flight", "4 MB base64, id first", "id last", "4 MB escaped, id first", "id last", "PSS")
	for _, c := range contenders {
		cell := func(format string, unit float64, pick func(sample) float64) string {
			middle := func(name string) float64 {
				var figures []float64
				for _, s := range samples[name] {
					figures = append(figures, pick(s))
				}
				return median(figures)
			}
			text := fmt.Sprintf(format, middle(c.name)*unit)
			if c.floor != "" && format != "%.0f MB" {
				text += fmt.Sprintf(" (%.2f×)", middle(c.name)/middle(c.floor))
			}
			return text
		}
		cells := []string{
			c.name, cell("%.0f µs", 1e6, func(s sample) float64 { return s.latency.Seconds() }), cell("%.0f", 1, func(s sample) float64 { return s.rate }),
		}
		for i := range largeTools {
			cells = append(cells, cell("%.1f ms", 1e3, func(s sample) float64 { return s.large[i].Seconds() }))
		}
		memory := ""
		if c.floor != "" {
			memory = cell("%.0f MB", 1e-6, func(s sample) float64 { return s.memory })
		}
		row(append(cells, memory)...)
	}
}

func (c contender) measure() (s sample) {
	client, processes := c.launch()
	defer stopAll(processes...)
	s.latency = latency(client, "echo", c.calls)
	s.memory = ownPSS(processes...)
	s.rate = float64(4*c.calls) / timed(func() { client.flood("echo", 4*c.calls) }).Seconds()
	for i, tool := range largeTools {
		if size := call(client, tool); size < 4e6 {
			check(fmt.Errorf("%s: %s gave only %d bytes", c.name, tool, size))
		}
		s.large[i] = latency(client, tool, max(1, c.calls/400))
	}
	return s
}

func stopAll(processes ...*process) {
	for _, p := range processes {
		p.stop()
	}
}

// latency is the median of n calls, after a tenth as many to warm up.
func latency(c client, tool string, n int) time.Duration {
	var times []time.Duration
	for range n + n/10 {
		times = append(times, timed(func() { call(c, tool) }))
	}
	return median(times[n/10:])
}

func (b *bench) contenders() []contender {
	const calls, slowCalls = 2048, 256
	overStdio := func(processes ...*process) (client, []*process) { return newStdioClient(processes[0]), processes }
	overHTTP := func(address string, p *process) (client, []*process) {
		awaitListener(address)
		return newHTTPClient(newWebClient(), "http://"+address+"/mcp", ""), []*process{p}
	}
	all := []contender{
		{"stdio floor", "", calls, func() (client, []*process) { return overStdio(b.start(b.parts, "relay", b.parts, "server")) }},
		{"`run`", "stdio floor", calls, func() (client, []*process) { return overStdio(b.start(b.mcpherd, "run", "--", b.parts, "server")) }},
		{"socket floor", "", calls, func() (client, []*process) {
			socket := filepath.Join(b.dir, "floor.sock")
			_ = os.Remove(socket)
			far := b.start(b.parts, "listen", socket, b.parts, "server")
			await(socket, func() bool { _, err := os.Stat(socket); return err == nil })
			return overStdio(b.start(b.parts, "dial", socket), far)
		}},
		{"`connect`", "socket floor", calls, func() (client, []*process) {
			host := b.serveSocket()
			return overStdio(b.start(b.mcpherd, "connect", "s0"), host)
		}},
		{"HTTP floor", "", calls, func() (client, []*process) {
			address := freeAddress()
			return overHTTP(address, b.start(b.parts, "http", address, b.parts, "server"))
		}},
		{"`serve`", "HTTP floor", calls, func() (client, []*process) {
			s := b.serve()
			return newHTTPClient(newWebClient(), s.url+"/mcp/s0", s.token), []*process{s.process}
		}},
	}
	if b.gateways == "" {
		return all
	}
	gateway := func(name string, args ...string) contender {
		return contender{name, "HTTP floor", slowCalls, func() (client, []*process) {
			address := freeAddress()
			_, port, _ := net.SplitHostPort(address)
			program := must(filepath.Abs(filepath.Join(b.gateways, ".bin", name)))
			return overHTTP(address, b.start(append([]string{program, "--port", port}, args...)...))
		}}
	}
	return append(all,
		gateway("supergateway", "--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none", "--stdio", b.parts+" server"),
		gateway("mcp-proxy", "--host", "127.0.0.1", "--server", "stream", "--", b.parts, "server"))
}

// serveSocket runs the shared host with no listener, as connect would start it.
func (b *bench) serveSocket() *process {
	p := b.start(b.mcpherd, "serve")
	await("the host's socket", func() bool {
		sockets, _ := filepath.Glob(filepath.Join(b.stateDir(), "hosts", "*.sock"))
		return len(sockets) > 0
	})
	return p
}
