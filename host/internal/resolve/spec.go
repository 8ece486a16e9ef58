package resolve

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/configfile/secret"
	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// A Client is all about a client that decides what it gets.
type Client struct {
	// Session is 0 if it has none.
	Session uint64
	// Server is the one server that it sees; it sees all if this is empty.
	Server string
	// Profile narrows what it sees, and has no say in whom it shares with.
	Profile string
	Dir     string
	Env     environ.Env
	PID     int
	Hello   mcp.Client
	// Roots is its answer to roots/list; Raw is nil until it has given one.
	Roots jsonrpc.Message
}

// A Spec is a server as it would be started for one client. It is never changed.
type Spec struct {
	Server *Server
	Client Client
	Key    Key
	// Offer is the client that the server meets in the handshake.
	Offer mcp.Client
	// Sandboxed says that it is to run in a sandbox.
	Sandboxed bool
	// Err is why it cannot be started.
	Err error
	// Record has what the server has been seen to do.
	Record *catalog.Record
	// traits are what it had when the spec was resolved.
	traits catalog.Traits

	// lacks are the features that the client lacks, and mustLack those that its
	// server must therefore not be offered.
	lacks, mustLack mcp.Features

	servers  *Servers
	settings json.RawMessage
	dir      string
	// declared are the variables that pass_env names.
	declared environ.Env
	// files are the program and its scripts.
	files []string
	// identity covers the plugin and the three fields above it.
	identity string
	// secrets have stand-ins in settings. revision covers their values and the env_file.
	secrets  []string
	envFile  string
	revision string
}

func (s *Servers) newSpec(server *Server, client Client) *Spec {
	spec := &Spec{Server: server, Client: client, servers: s, dir: s.Dir}
	if server.Scope != config.ScopeGlobal {
		spec.dir = cmp.Or(client.Dir, s.Dir)
	}
	env := slices.Concat(s.Env, client.Env)
	spec.settings, spec.secrets, spec.Err = secret.Refer(server.Transport, env, client.Dir)
	spec.Err = cmp.Or(server.Unusable, spec.Err)
	if spec.Err == nil && client.Session == 0 && server.Scope == config.ScopeSession {
		spec.Err = fmt.Errorf(`its scope is "session", and HTTP clients of revision %s have no sessions`, mcp.Modern)
	}
	if spec.Err != nil {
		spec.identity = spec.Err.Error()
	} else {
		spec.Sandboxed = confine.Requested(server.Plugin.Name, rawjson.Value(spec.settings))
		spec.declared = env.Matching(settingsOfType(server.Schema, spec.settings, shared.TypeEnvNames)).Sorted()
		spec.envFile = rawjson.Value(spec.settings).Get("env_file").Text()
		spec.files = programFiles(server.Schema, spec.settings, spec.dir, env)
		spec.identity = state.Hash(slices.Concat([]string{server.Plugin.Name, server.Plugin.Command, string(spec.settings)}, spec.declared, spec.files)...)
	}
	spec.revision = spec.currentRevision()
	spec.Record = s.Catalog.Record(spec.identity)
	spec.traits = spec.Record.Traits()
	spec.offer()
	spec.completeKey()
	return spec
}

// Launch returns what to start.
func (s *Spec) Launch() launch.Spec {
	env := slices.Concat(s.servers.Env, s.Client.Env)
	if !s.Server.InheritEnv || s.Sandboxed {
		env = slices.Concat(env.Safe(), s.declared)
	}
	return launch.Spec{
		Label: s.Server.Label, Key: state.Hash(s.identity), Plugin: s.Server.Plugin, Settings: s.settings, Dir: s.dir, Env: env.Sorted(),
		Transport: s.Server.Description,
		Sandboxed: s.Sandboxed, ConfigFile: confine.FileOf(s.Server.Transport),
		StopGrace: max(s.Server.Lifecycle.StopGrace, 0), MaxMessageSize: s.Server.MaxMessageSize, Reveal: s.reveal,
	}
}

// settingsOfType returns the strings in all top-level settings of one type.
func settingsOfType(schema shared.Schema, settings []byte, kind shared.FieldType) []string {
	var found []string
	for _, field := range schema.Fields {
		if field.Type != kind {
			continue
		}
		value := rawjson.Value(settings).Get(field.Name)
		if value.IsString() {
			found = append(found, value.Text())
		}
		for element := range value.Elements() {
			found = append(found, element.Text())
		}
	}
	return found
}
