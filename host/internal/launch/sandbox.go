package launch

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/internal/process/confine"
)

// startSandboxing runs a watchdog in namespaces of its own. Where the machine denies
// them, it runs one without and tells it why: that refuses the server, unless the
// settings accept less.
func (p *Process) startSandboxing(ctx context.Context, program pluginrpc.Program) error {
	program.Args[slices.Index(program.Args, p.spec.Plugin.Name)] = confine.Transport
	program.Env = append(program.Env, confine.ConfigVariable+"="+cmp.Or(p.spec.ConfigFile, os.Getenv(confine.ConfigVariable)))
	program.Namespaces = confine.Namespaces()
	err := p.client.Start(ctx, program)
	if err == nil || program.Namespaces == nil || ctx.Err() != nil {
		return err
	}
	_ = p.client.Stop() // It has failed already.
	p.client.Release()
	p.client, program.Namespaces = pluginrpc.Client{}, nil
	program.Env = append(program.Env, confine.ObstacleVariable+"="+printable.Line(err.Error(), 300))
	return p.client.Start(ctx, program)
}

// Sandbox returns what the server's sandbox reports, or nil if it has none.
func (p *Process) Sandbox() *confine.Report {
	if !p.spec.Sandboxed {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entry == nil {
		return nil
	}
	return confine.ReadReport(p.entry.Dir)
}
