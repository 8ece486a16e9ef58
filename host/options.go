package host

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/internal/base/builtin"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
	"github.com/mcpherd/mcpherd/shared"
)

// Options are what a program decides for its host. The zero value works.
type Options struct {
	// Logger must not block. Nil discards the log.
	Logger hclog.Logger
	// Stderr, if set, gets a copy of every server's stderr. It must not block.
	Stderr io.Writer
	// Observer, if set, is told of starts, stops, kills and calls.
	Observer shared.Observer
	// AroundCall, if set, can see, refuse or time each call.
	AroundCall shared.CallHook
	// Identify, if set, says who each request to [Host.Handler] is from, once it has passed
	// the listener's own checks. Its error refuses the request, with 403 and the error's text.
	// A Server or Profile that it gives binds the client, whatever the path asks for.
	Identify func(*http.Request) (Client, error)
	// Metrics, if set, is served by [Host.Handler] at /metrics, to those who have the token.
	Metrics http.Handler
	// Secrets, if set, serves each secret("NAME") that has no block.
	Secrets Secrets

	// StateDir holds the ledger, the catalogue and the logs. It defaults to
	// $MCPHERD_STATE_DIR, and else to the user's state folder.
	StateDir string
	// Binary is an mcpherd binary to run the built-in transports. It defaults
	// to the running program.
	Binary string
	// Dir is where a server runs that belongs to no client's workspace. It
	// defaults to the user's home.
	Dir string
	// Env supplies the variables that a client's environment lacks. Nil means
	// the process's own; an empty slice lends nothing.
	Env []string
	// EvalContext, if set, lends its variables and functions to [LoadConfig] and
	// [DecodeConfig], and allows HCL's loops and indexes. The names env(), secret() and
	// workspace keep their meaning. A value that uses one of those in a transport block
	// is evaluated again for each client, so its functions must be safe for concurrent use.
	EvalContext *hcl.EvalContext

	// The policies default to [shared.IdleTimeout], [shared.Recycle],
	// [shared.Backoff] and [shared.LongestIdle].
	IdlePolicy      shared.IdlePolicy
	LifecyclePolicy shared.LifecyclePolicy
	RestartPolicy   shared.RestartPolicy
	BudgetPolicy    shared.BudgetPolicy
}

func (o Options) withDefaults() (Options, error) {
	// Otherwise a program that forgot the call would start itself without end.
	if pluginrpc.IsPlugin() && len(os.Args) > 1 && os.Args[1] == builtin.Argument {
		return o, errors.New("this process was started as a transport plugin: " +
			"call builtin.ServeIfPlugin at the top of main, or set Options.Binary")
	}
	if o.Logger == nil {
		o.Logger = hclog.NewNullLogger()
	}
	if o.Dir == "" {
		o.Dir = string(filepath.Separator)
		if home, err := os.UserHomeDir(); err == nil && isDir(home) {
			o.Dir = home
		}
	}
	if o.Env = slices.Clone(o.Env); o.Env == nil {
		o.Env = os.Environ()
	}
	if o.IdlePolicy == nil {
		o.IdlePolicy = shared.IdleTimeout{}
	}
	if o.LifecyclePolicy == nil {
		o.LifecyclePolicy = shared.Recycle{}
	}
	if o.RestartPolicy == nil {
		o.RestartPolicy = shared.Backoff{}
	}
	if o.BudgetPolicy == nil {
		o.BudgetPolicy = shared.LongestIdle{}
	}
	var err error
	if o.StateDir == "" {
		o.StateDir, err = state.DefaultDir()
	} else {
		o.StateDir, err = filepath.Abs(o.StateDir)
	}
	return o, err
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (o Options) newLauncher() (*launch.Launcher, error) {
	return launch.New(launch.Options{StateDir: o.StateDir, Binary: o.Binary, Stderr: o.Stderr, Logger: o.Logger, Observer: o.Observer})
}
