// Package secret gives secret() its values. Settings that are kept, hashed or shown
// have stand-ins for them, and only a start asks for the real ones.
package secret

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/environ"
)

// A Store is as host.Secrets.
type Store interface {
	Get(ctx context.Context, name string) (string, error)
	Version(name string) string
}

// A Source is a configuration's secret blocks, and the store behind them, which may be nil.
type Source struct {
	Commands []config.Secret
	Store    Store
	// StateDir has the ledger in which a running command is recorded. Empty is none.
	StateDir string
}

// Refer returns a transport's settings with stand-ins, and the names of their secrets.
func Refer(t config.Transport, env environ.Env, workspace string) (settings json.RawMessage, names []string, err error) {
	settings, err = config.Inputs{Env: env.Lookup, Workspace: workspace, Secret: func(name string) (string, error) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		return "{secret:" + name + "}", nil
	}}.Settings(t)
	return settings, names, err
}

// Reveal returns a transport's settings as its plugin is to have them, and the values
// of the secrets in them.
func (s Source) Reveal(ctx context.Context, t config.Transport, env environ.Env, workspace string) (settings json.RawMessage, values []string, err error) {
	type outcome struct {
		value string
		err   error
	}
	// A command may make the user touch a key, so each is run once.
	known := map[string]outcome{}
	settings, err = config.Inputs{Env: env.Lookup, Workspace: workspace, Secret: func(name string) (string, error) {
		o, asked := known[name]
		if !asked {
			o.value, o.err = s.get(ctx, name, env)
			known[name], values = o, append(values, o.value)
		}
		return o.value, o.err
	}}.Settings(t)
	return settings, values, err
}

func (s Source) command(name string) (config.Secret, bool) {
	if i := slices.IndexFunc(s.Commands, func(c config.Secret) bool { return c.Name == name }); i >= 0 {
		return s.Commands[i], true
	}
	return config.Secret{}, false
}

func (s Source) get(ctx context.Context, name string, env environ.Env) (string, error) {
	if command, ok := s.command(name); ok {
		value, err := run(ctx, command, env, s.StateDir)
		if err != nil {
			return "", fmt.Errorf("secret %q: its command %w", name, err)
		}
		return value, nil
	}
	if s.Store == nil {
		return "", fmt.Errorf("secret %q has no block, and this host no store of secrets", name)
	}
	return s.Store.Get(ctx, name)
}

// Version changes with a stored secret, or with the block of a command's.
func (s Source) Version(name string) string {
	if command, ok := s.command(name); ok {
		return state.Hash(append([]string{command.Command}, command.Args...)...)
	}
	if s.Store == nil {
		return ""
	}
	return s.Store.Version(name)
}

// Revealed is a transport whose Settings have the values in them, for a command that
// reaches a server without a host.
type Revealed struct {
	config.Transport
	Source    Source
	Context   context.Context // Settings takes none.
	Env       environ.Env
	Workspace string
}

// Settings implements [config.Transport].
func (r Revealed) Settings(config.LookupEnv) (json.RawMessage, error) {
	settings, _, err := r.Source.Reveal(r.Context, r.Transport, r.Env, r.Workspace)
	return settings, err
}
