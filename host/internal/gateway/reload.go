package gateway

import (
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/resolve"
)

// Reload replaces the servers. Limits apply to the processes that run; where a
// server's own settings differ, sessions move on and the old process drains.
func (g *Gateway) Reload(servers *resolve.Servers) error {
	g.reloading.Lock()
	defer g.reloading.Unlock()
	return g.reload(servers)
}

// renew replaces the servers whose secrets or env_file have changed. It is called as
// they are about to be used, so nothing has to be watched, and no call can slip past.
func (g *Gateway) renew(outdated func() bool) {
	if !outdated() {
		return
	}
	g.reloading.Lock()
	defer g.reloading.Unlock()
	if outdated() {
		_ = g.reload(g.Servers()) // The request will hear of a shutdown.
	}
}

func (g *Gateway) reload(servers *resolve.Servers) error {
	if err := g.Err(); err != nil {
		return err
	}
	g.servers.Store(servers)
	g.Pool.Reload(servers)
	for _, s := range g.currentSessions() {
		s.rebind()
	}
	g.pinEager()
	return nil
}

// StartEager starts the eager servers that need no client to say where or how.
// The others start as their clients arrive.
func (g *Gateway) StartEager() {
	g.reloading.Lock()
	defer g.reloading.Unlock()
	g.eager = true
	g.pinEager()
}

func (g *Gateway) pinEager() {
	servers, anyone := g.Servers(), resolve.Client{Hello: statelessHello()}
	for _, server := range servers.VisibleTo(anyone) {
		if g.eager && server.Eager && server.Scope != config.ScopeSession {
			g.Pool.Pin(servers.Resolve(server, anyone))
		}
	}
}
