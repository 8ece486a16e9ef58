package main

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// How many calls make a turn.
const fastTurn, slowTurn = 256, 16

// heats returns those whose floors were asked for.
func (b *bench) heats() []heat {
	run := func(flags ...string) func() (client, []*process) {
		return func() (client, []*process) {
			return overStdio(b.start(slices.Concat([]string{b.mcpherd, "run"}, flags, []string{"--", b.parts, "server"})...))
		}
	}
	all := []heat{
		{
			{"stdio floor", fastTurn, func() (client, []*process) { return overStdio(b.start(b.parts, "relay", b.parts, "server")) }},
			{"`run`", fastTurn, run()},
		},
		{{"record off", fastTurn, run("--no-record")}, {"record on", fastTurn, run()}},
		{{"socket floor", fastTurn, b.socketFloor}, {"`connect`", fastTurn, b.connect}},
		append(heat{{"HTTP floor", fastTurn, b.httpFloor}, {"`serve`", fastTurn, b.serveHTTP}}, b.npmGateways()...),
	}
	return slices.DeleteFunc(all, func(h heat) bool { return !strings.HasPrefix(h[0].name, b.floor) })
}

func overStdio(processes ...*process) (client, []*process) {
	return newStdioClient(processes[0]), processes
}

func overHTTP(address string, p *process) (client, []*process) {
	awaitListener(address)
	return newHTTPClient(newWebClient(), "http://"+address+"/mcp", ""), []*process{p}
}

func (b *bench) socketFloor() (client, []*process) {
	socket := filepath.Join(b.dir, "floor.sock")
	_ = os.Remove(socket)
	far := b.start(b.parts, "listen", socket, b.parts, "server")
	await(socket, func() bool { _, err := os.Stat(socket); return err == nil })
	return overStdio(b.start(b.parts, "dial", socket), far)
}

func (b *bench) connect() (client, []*process) {
	host := b.serveSocket()
	return overStdio(b.start(b.mcpherd, "connect", "s0"), host)
}

func (b *bench) httpFloor() (client, []*process) { return b.httpFloorOf(1) }

func (b *bench) serveHTTP() (client, []*process) {
	s := b.serve()
	return newHTTPClient(newWebClient(), s.url+"/mcp/s0", s.token), []*process{s.process}
}

func (b *bench) npmGateways() []contender {
	if b.gateways == "" {
		return nil
	}
	gateway := func(name string, args ...string) contender {
		return contender{name, slowTurn, func() (client, []*process) {
			address := freeAddress()
			_, port, _ := net.SplitHostPort(address)
			program := must(filepath.Abs(filepath.Join(b.gateways, ".bin", name)))
			return overHTTP(address, b.start(append([]string{program, "--port", port}, args...)...))
		}}
	}
	return []contender{
		gateway("supergateway", "--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none", "--stdio", b.parts+" server"),
		gateway("mcp-proxy", "--host", "127.0.0.1", "--server", "stream", "--", b.parts, "server"),
	}
}
