package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/test/registry"
)

// A realServer is a package, and a call that it answers.
type realServer struct{ name, call string }

var (
	memoryServer     = realServer{"memory", `{"name":"read_graph","arguments":{}}`}
	everythingServer = realServer{"everything", `{"name":"echo","arguments":{"message":"hello"}}`}
	thinkingServer   = realServer{"sequential-thinking",
		`{"name":"sequentialthinking","arguments":{"thought":"hello","nextThoughtNeeded":false,"thoughtNumber":1,"totalThoughts":1}}`}
)

func (s realServer) spec() string { return "@modelcontextprotocol/server-" + s.name }

// npx is the quickest start that a client has: it asks no registry.
func (s realServer) npx() []string { return []string{"npx", "--prefer-offline", "-y", s.spec()} }

// stock has npx install a server, from a registry that holds all of b.servers.
func (b *bench) stock(s realServer) {
	if b.registry == nil {
		b.registry = registry.New()
		var lock struct{ Packages map[string]json.RawMessage }
		check(json.Unmarshal(must(os.ReadFile(filepath.Join(b.servers, ".package-lock.json"))), &lock))
		for path := range lock.Packages {
			check(b.registry.Publish(os.DirFS(filepath.Join(b.servers, "..", path))))
		}
		check(os.WriteFile(filepath.Join(b.dir, ".npmrc"), fmt.Appendf(nil, "registry=%s/\naudit=false\nupdate-notifier=false\n", b.registry.URL), 0o600))
	}
	p, _ := b.use(s, s.npx()...)
	p.stop()
}

// use starts a command, and calls the server behind it.
func (b *bench) use(s realServer, command ...string) (*process, client) {
	p := b.start(command...)
	c := newStdioClient(p)
	c.request("tools/call", s.call)
	return p, c
}

// packages sets a server under run against the client's own npx.
func (b *bench) packages() {
	header("Server", "Start by `npx`", "Wake", "Ratio", "PSS under `npx`", "Under `run`", "Ratio")
	for _, s := range []realServer{memoryServer, everythingServer} {
		b.stock(s)
		run := func(flags ...string) []string {
			return slices.Concat([]string{b.mcpherd, "run"}, flags, []string{"--", "npx", "-y", s.spec()})
		}
		starts, wakes := b.wakes(s, run("--idle-timeout", "100ms"))
		var own, hosted []float64
		for range min(b.launches, 3) {
			own, hosted = append(own, b.pssInUse(s, s.npx())), append(hosted, b.pssInUse(s, run()))
		}
		row("server-"+s.name, milliseconds(median(starts)), milliseconds(median(wakes)), times(median(wakes), median(starts)),
			megabytes(median(own)), megabytes(median(hosted)), times(median(hosted), median(own)))
	}
}

// wakes takes turns between the two, so that both meet the same machine.
func (b *bench) wakes(s realServer, run []string) (starts, wakes []time.Duration) {
	host, c := b.use(s, run...)
	defer host.stop()
	for range b.launches {
		await("no server", func() bool { return len(proc.Descendants(host.ID)) == 1 })
		var p *process
		starts = append(starts, timed(func() { p, _ = b.use(s, s.npx()...) }))
		p.stop()
		wakes = append(wakes, timed(func() { c.request("tools/call", s.call) }))
	}
	return starts, wakes
}

func (b *bench) pssInUse(s realServer, command []string) float64 {
	p, _ := b.use(s, command...)
	defer p.stop()
	time.Sleep(3 * time.Second)
	return ownPSS(p)
}

// An entry is a server in a client's file.
type entry struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

type clientFile struct {
	Entries map[string]entry `json:"mcpServers"`
}

// clients has ten clients in one folder use three servers, by the entries of one file.
func (b *bench) clients() {
	servers, file := []realServer{memoryServer, everythingServer, thinkingServer}, clientFile{Entries: map[string]entry{}}
	for _, s := range servers {
		b.stock(s)
		file.Entries[s.name] = entry{s.npx()[0], s.npx()[1:]}
	}
	own := b.crowd(servers, file)
	header("Ten clients", "Processes", "PSS in use", "Ratio", "After "+nodeRest.String(), "Ratio")
	row("Each with its own `npx`", fmt.Sprint(own.processes), mebibytes(own.inUse), "", mebibytes(own.rested), "")

	path := filepath.Join(b.dir, ".cursor", "mcp.json")
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	for _, install := range []string{"install", "install --share"} {
		check(os.RemoveAll(b.configPath()))
		check(os.WriteFile(path, must(json.Marshal(file)), 0o600))
		b.complete(slices.Concat([]string{b.mcpherd}, strings.Fields(install), []string{"cursor"})...)
		var installed clientFile
		check(json.Unmarshal(must(os.ReadFile(path)), &installed))
		host := b.serveSocket()
		hosted := func() footprint {
			defer b.complete(b.mcpherd, "uninstall", "cursor")
			defer host.stop()
			return b.crowd(servers, installed, host)
		}()
		row("After `"+install+"`", fmt.Sprint(hosted.processes), mebibytes(hosted.inUse), times(hosted.inUse, own.inUse),
			mebibytes(hosted.rested), times(hosted.rested, own.rested))
	}
}

// nodeRest gives an idle Node time to return the memory of its start.
const nodeRest = 30 * time.Second

// A footprint is that of all processes but the clients.
type footprint struct {
	processes     int
	inUse, rested float64
}

// crowd starts all entries at once, so that all processes are of one age.
func (b *bench) crowd(servers []realServer, file clientFile, hosts ...*process) (f footprint) {
	var entries []*process
	for _, s := range slices.Repeat(servers, 10) {
		e := file.Entries[s.name]
		p := b.start(append([]string{e.Command}, e.Args...)...)
		defer p.stop()
		entries = append(entries, p)
	}
	var clients []*stdioClient
	for i, p := range entries {
		clients = append(clients, newStdioClient(p))
		clients[i].send("tools/call", servers[i%len(servers)].call)
	}
	for _, c := range clients {
		c.receive()
	}

	all := slices.Concat(entries, hosts)
	f.inUse = ownPSS(all...)
	time.Sleep(nodeRest)
	f.rested = ownPSS(all...)
	for _, p := range all {
		f.processes += len(proc.Descendants(p.ID))
	}
	return f
}
