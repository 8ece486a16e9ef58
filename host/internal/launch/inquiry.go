package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/schema"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	answerTimeout = 10 * time.Second
	// A file of version 1 has the schema as the first release was told it, in its few types.
	answersVersion = 2
	// maxAccepted is how many good settings are remembered for one plugin.
	maxAccepted = 1000
)

// An Inquiry asks transports about themselves and their settings, for one configuration.
// A third-party plugin is run only for what its program has not answered before.
type Inquiry struct {
	// Launcher is not called for a built-in transport.
	Launcher func() (*Launcher, error)

	plugins map[string]*respondent
}

type respondent struct {
	launcher *Launcher
	plugin   config.Plugin
	// path is where its answers are kept.
	path string
	answers
	// err is why it could not be asked. It is then not run again.
	err error
}

type answers struct {
	Version int           `json:"version"`
	Schema  shared.Schema `json:"schema"`
	Checks  bool          `json:"checks"`
	// Accepted are hashes of the requests that passed the check. A refusal is not
	// kept, as it may quote them.
	Accepted []string `json:"accepted,omitempty"`
}

// Describe returns a transport's schema, and whether its plugin has a check.
func (q *Inquiry) Describe(ctx context.Context, p config.Plugin) (pluginrpc.Description, error) {
	if p.Command == "" {
		described, err := BuiltinSchema(p.Name)
		return pluginrpc.Description{Schema: described}, err
	}
	r, known := q.plugins[p.Name]
	if !known {
		if q.plugins == nil {
			q.plugins = map[string]*respondent{}
		}
		r = &respondent{plugin: p}
		if r.launcher, r.err = q.Launcher(); r.err == nil {
			r.err = r.describe(ctx)
		}
		q.plugins[p.Name] = r
	}
	return pluginrpc.Description{Schema: r.Schema, Checks: r.Checks}, r.err
}

// Check applies a transport's own rules to settings that fit its schema.
func (q *Inquiry) Check(ctx context.Context, p config.Plugin, req shared.CheckRequest) ([]shared.Problem, error) {
	switch described, err := q.Describe(ctx, p); {
	case err != nil:
		return nil, err
	case p.Command == "":
		return checkBuiltin(p.Name, req), nil
	case !described.Checks:
		return nil, nil
	}
	return q.plugins[p.Name].check(ctx, req)
}

// Examine holds any JSON to a transport's schema, and then to its own rules.
func (q *Inquiry) Examine(ctx context.Context, p config.Plugin, settings json.RawMessage) ([]shared.Problem, error) {
	described, err := q.Describe(ctx, p)
	if err != nil {
		return nil, err
	}
	rest, problems := conform(p, described.Schema, settings)
	if rest.Settings == nil {
		return problems, nil
	}
	more, err := q.Check(ctx, p, rest)
	return append(problems, more...), err
}

func (r *respondent) describe(ctx context.Context) error {
	key, err := programKey(r.plugin)
	if err != nil {
		return err
	}
	r.path = filepath.Join(r.launcher.StateDir, "schemas", key+".json")
	data, _ := os.ReadFile(r.path)
	stored := json.Unmarshal(data, &r.answers) == nil
	if stored && r.Version == answersVersion {
		return nil
	}
	err = r.ask(ctx, nil, func(ctx context.Context, client *pluginrpc.Client) error {
		described, err := client.Describe(ctx)
		if err == nil {
			r.answers = answers{Version: answersVersion, Schema: described.Schema, Checks: described.Checks}
		}
		return err
	})
	switch {
	case err == nil:
		r.save()
	case stored && r.Version == 1 && ctx.Err() == nil:
		return nil // What the first release kept is better than nothing.
	}
	return err
}

func (r *respondent) check(ctx context.Context, req shared.CheckRequest) (problems []shared.Problem, _ error) {
	hash := state.Hash(append([]string{string(req.Settings)}, req.Unknown...)...)
	if slices.Contains(r.Accepted, hash) {
		return nil, nil
	}
	r.err = r.ask(ctx, schema.Secrets(req.Settings, r.Schema.Fields), func(ctx context.Context, client *pluginrpc.Client) (err error) {
		problems, err = client.Check(ctx, req)
		return err
	})
	if r.err == nil && len(problems) == 0 {
		r.Accepted = append(r.Accepted[max(0, len(r.Accepted)+1-maxAccepted):], hash)
		r.save()
	}
	return problems, r.err
}

func (r *respondent) save() {
	if data, err := json.Marshal(r.answers); err == nil && state.MakeDir(filepath.Dir(r.path)) == nil {
		_ = state.WriteDisposable(r.path, data) // It is only a cache.
	}
}

// ask runs the plugin for one question.
func (r *respondent) ask(ctx context.Context, secrets []string, question func(context.Context, *pluginrpc.Client) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, fmt.Errorf("no answer within %s", answerTimeout))
	defer cancel()
	defer context.AfterFunc(r.launcher.closing, cancel)()
	process := r.launcher.New(Spec{Label: "plugin " + r.plugin.Name, Key: state.Hash(r.plugin.Command), Plugin: r.plugin, Env: os.Environ()})
	err := process.startPlugin(ctx, secrets)
	if err == nil {
		err = question(ctx, &process.client)
	}
	if ctx.Err() != nil {
		process.client.Kill() // It has no server to stop gently.
	}
	return errors.Join(err, process.Stop("it was only asked about settings"))
}
