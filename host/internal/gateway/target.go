package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"unique"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/launch"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// A target is a server as it would be started for one client.
type target struct {
	server *Server
	// spec lacks the environment, which is worked out only for a start.
	spec launch.Spec
	// declared are the variables that pass_env names.
	declared environ.Env
	// offer is the client that the server meets in the handshake.
	offer       mcp.Client
	offersRoots bool
	// client has only the directory and environment that it was resolved for.
	client Client
	// settings is the server's fingerprint, and identity covers its transport's
	// resolved settings and declared variables.
	settings, identity string
	kind               unique.Handle[kind]
	// files are the program and its scripts.
	files []string
	// err is why it cannot be started.
	err error
}

// A targetKey is equal for the clients that get one target, among those with no
// directory or environment of their own.
type targetKey struct {
	server *Server
	roots  bool
}

// resolve works out a target. HTTP clients come by the thousand and are all
// alike, so theirs are kept until the next reload.
func (g *Gateway) resolve(server *Server, client Client, hello mcp.Client) *target {
	if client.Dir != "" || client.Env != nil || server.Scope == config.ScopeSession {
		return g.newTarget(server, client, hello)
	}
	targets, key := &g.roster.Load().targets, targetKey{server: server, roots: hello.Can("roots")}
	t, known := targets.Load(key)
	if !known {
		t, _ = targets.LoadOrStore(key, g.newTarget(server, client, hello))
	}
	return t.(*target)
}

func (g *Gateway) newTarget(server *Server, client Client, hello mcp.Client) *target {
	t := &target{
		server: server, offer: offerFor(server.Scope, hello), settings: server.fingerprint(),
		client: Client{Dir: client.Dir, Env: client.Env},
	}
	t.offersRoots = t.offer.Can("roots")
	g.resolveSettings(t, client)
	t.kind = unique.Make(kind{t.settings, t.identity, t.offer.Revision + string(t.offer.Capabilities)})
	return t
}

func (g *Gateway) resolveSettings(t *target, client Client) {
	server := t.server
	env := slices.Concat(g.Env, client.Env)
	settings, err := server.Transport.Settings(env.Lookup)
	t.err = cmp.Or(server.Unusable, err)
	if t.err == nil && client.Stateless && server.Scope == config.ScopeSession {
		t.err = fmt.Errorf(`its scope is "session", and HTTP clients of revision %s have no sessions`, mcp.Modern)
	}
	if t.err != nil {
		t.identity = t.err.Error()
		return
	}

	dir := cmp.Or(client.Dir, g.Dir)
	if server.Scope == config.ScopeGlobal {
		dir = g.Dir
	}
	t.declared = env.Matching(settingsOfType(server.Schema, settings, shared.TypeEnvNames)).Sorted()
	t.files = programFiles(server.Schema, settings, dir, env)
	t.identity = state.Hash(slices.Concat([]string{server.Plugin.Name, server.Plugin.Command, string(settings)}, t.declared, t.files)...)
	t.spec = launch.Spec{
		Label: server.Label, Key: state.Hash(t.identity), Plugin: server.Plugin, Settings: settings, Dir: dir,
		StopGrace: max(server.Lifecycle.StopGrace, 0), MaxMessageSize: server.MaxMessageSize,
	}
}

func (sh *share) launchSpec() launch.Spec {
	spec := sh.spec
	spec.Env = slices.Concat(sh.gateway.Env, sh.client.Env)
	if !sh.server.InheritEnv {
		spec.Env = slices.Concat(spec.Env.Safe(), sh.declared)
	}
	spec.Env = spec.Env.Sorted()
	return spec
}

func (t *target) sameServer(other *target) bool {
	return t.settings == other.settings && t.identity == other.identity
}

// catalogKey is worked out at each use, as the files and the login may change.
func (sh *share) catalogKey() catalog.Key {
	var login string
	if address := rawjson.Value(sh.spec.Settings).Get("url").Text(); address != "" {
		login = logins.LoginID(sh.gateway.Launcher.StateDir, address)
	}
	return catalog.Key{
		Hash:  state.Hash(sh.identity, string(sh.server.Protocol), sh.offer.Revision, string(sh.offer.Capabilities), login),
		Stamp: stamp(sh.files),
	}
}

// offerFor returns the client itself for a server of its own. A shared server is
// offered a fixed set, since its next client may be another.
func offerFor(scope config.Scope, hello mcp.Client) mcp.Client {
	offer := mcp.Client{Revision: mcp.LatestLegacy, Info: mcp.OwnInfo(), Capabilities: rawjson.Value(`{"sampling":{},"elicitation":{}}`)}
	switch {
	case scope == config.ScopeSession:
		offer.Capabilities = hello.Capabilities
		if hello.Info.IsObject() {
			offer.Info = hello.Info
		}
		if mcp.IsLegacy(hello.Revision) {
			offer.Revision = hello.Revision
		}
	case scope == config.ScopeWorkspace && hello.Can("roots"):
		offer.Capabilities = offer.Capabilities.With("roots", rawjson.Value(`{"listChanged":true}`))
	}
	return offer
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
