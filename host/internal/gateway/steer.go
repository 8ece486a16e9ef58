package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/supervise"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// stopPatience is what calls in flight get when a person stops their server.
const stopPatience = 5 * time.Second

// Stop stops all instances of a server, and with restart, starts those again
// that were not simply dormant.
func (g *Gateway) Stop(ctx context.Context, name string, restart bool) error {
	byLabel, _ := g.sharesByLabel()
	var shares []*share
	var labels []string
	known := false
	for _, server := range g.servers() {
		labels = append(labels, server.Label)
		if server.Label == name || server.Name == name {
			shares, known = append(shares, byLabel[server.Label]...), true
		}
	}
	if !known {
		return fmt.Errorf("%w: %q; there are %q", ErrUnknownServer, name, labels)
	}

	reason := reasonStop
	if restart {
		reason = reasonRestart
	}
	errs := make([]error, len(shares))
	var group sync.WaitGroup
	for i, sh := range shares {
		group.Go(func() {
			wake := restart && sh.instance.State() != supervise.Dormant
			errs[i] = sh.instance.Stop(ctx, reason, time.Now().Add(stopPatience))
			if errs[i] == nil && wake {
				errs[i] = sh.instance.Wake(ctx)
			}
			if errs[i] != nil {
				errs[i] = sh.blame(errs[i])
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

// Check starts a client's one server, and returns how many tools it offers.
func (g *Gateway) Check(ctx context.Context, client Client) (tools int, err error) {
	if client.Server == "" {
		return 0, fmt.Errorf("%w: none was named", ErrUnknownServer)
	}
	s, err := g.Open(client)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	s.greet(legacyClient(nil))
	for _, b := range s.currentView().bindings {
		sh := b.share.Load()
		if err = sh.err; err == nil {
			err = sh.instance.Wake(ctx)
		}
	}
	return len(slices.Collect(s.currentView().table.List(mcp.Tools).Elements())), err
}
