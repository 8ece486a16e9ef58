package configfile

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/duration"
	"github.com/mcpherd/mcpherd/shared"
)

// off stands for a written 0 where Go's zero would mean the default.
const off time.Duration = -1

func (d *decoder) server(block *hcl.Block, defaults config.Server) config.Server {
	server := defaults
	server.Label = block.Labels[0]
	server.Tools.Include = slices.Clone(defaults.Tools.Include)
	server.Tools.Exclude = slices.Clone(defaults.Tools.Exclude)
	if err := checkName(server.Label); err != nil {
		d.fail(block.LabelRanges[0], "Invalid label", sentence("A server's label "+err.Error()))
	}

	s := d.open(block.Body, block.DefRange, serverLayout)
	s.unusable = &server.Unusable
	decodeName(s, "name", &server.Name)
	server.Workspaces = decodeWorkspaces(s)
	if server.Unusable != nil {
		// With its folders unknown, it must not claim a name in all of them.
		server.Name = ""
	}
	s.list("clients", &server.Clients)
	decodeInherited(s, &server)
	s.report(sharingProblems(server))

	if transport := s.block("transport"); transport != nil {
		server.Transport = d.transport(transport, server.Disabled)
	} else {
		d.fail(block.DefRange, "Missing transport", fmt.Sprintf(
			`Say how to reach the server: add transport %q { command = "..." } or transport %q { url = "..." }.`, config.StdioWatchdog, config.RemoteHTTP))
	}
	return server
}

func decodeName(s section, key string, target *string) {
	if s.text(key, shared.TypeString, target) {
		if err := checkName(*target); err != nil {
			s.report([]problem{{key, err.Error()}})
		}
	}
}

func decodeWorkspaces(s section) (folders []string) {
	var written []string
	s.list("workspaces", &written)
	for _, path := range written {
		folder, err := s.resolve(path, shared.TypePath)
		_, unset := errors.AsType[unsetError](err)
		switch {
		case unset:
			*s.unusable = errors.Join(*s.unusable, fmt.Errorf("%s: a workspace %w", place(s.at("workspaces")), err))
		case err != nil:
			s.report([]problem{{"workspaces", err.Error()}})
		case path == "":
			s.report([]problem{{"workspaces", "holds an empty path; name a folder"}})
		default:
			folders = append(folders, filepath.Clean(folder.AsString()))
		}
	}
	return folders
}

// decodeInherited reads the settings that defaults and server blocks share.
func decodeInherited(s section, server *config.Server) {
	var enabled bool
	if s.flag("enabled", &enabled) {
		server.Disabled = !enabled
	}
	var start string
	if choice(s, "start", &start, "lazy", "eager") {
		server.Eager = start == "eager"
	}
	choice(s, "scope", &server.Scope, scopes...)
	s.flag("inherit_env", &server.InheritEnv)
	choice(s, "protocol", &server.Protocol, protocols...)
	quantity(s, "connect_timeout", &server.ConnectTimeout, ParseTimeout, hcl.DiagError)
	quantity(s, "timeout", &server.Timeout, ParseTimeout, hcl.DiagError)
	quantity(s, "max_concurrent_calls", &server.MaxConcurrentCalls, parseCount, hcl.DiagError)
	quantity(s, "max_message_size", &server.MaxMessageSize, parseMessageSize, hcl.DiagError)
	decodeKeepalive(s, &server.KeepaliveInterval)

	if block := s.block("lifecycle"); block != nil {
		decodeLifecycle(s.nested(block, lifecycleLayout), &server.Lifecycle)
	}
	// These come second because they win over the lifecycle block.
	quantity(s, "idle_timeout_seconds", &server.Lifecycle.IdleTimeout, duration.Parse, hcl.DiagWarning)
	quantity(s, "max_lifetime_seconds", &server.Lifecycle.MaxLifetime, duration.Parse, hcl.DiagWarning)

	if block := s.block("tools"); block != nil {
		tools := s.nested(block, toolsLayout)
		tools.list("include", &server.Tools.Include)
		tools.list("exclude", &server.Tools.Exclude)
		tools.flag("pin", &server.Tools.Pin)
		decodeName(tools, "prefix", &server.Tools.Prefix)
	}
}

func decodeKeepalive(s section, interval *time.Duration) {
	const key = "keepalive_interval"
	switch {
	case !quantity(s, key, interval, duration.Parse, hcl.DiagError):
	case *interval == 0:
		*interval = off
	case *interval < config.MinKeepalive:
		*interval = config.MinKeepalive
		s.warn(s.at(key), "Raised "+key, fmt.Sprintf("The shortest interval is %v, which is used instead. Write 0 for no keepalives.", config.MinKeepalive))
	}
}

func decodeLifecycle(s section, l *config.Lifecycle) {
	limit := func(key string, target *time.Duration) {
		alias := key + "_seconds"
		hasAlias := quantity(s, alias, target, duration.Parse, hcl.DiagWarning)
		if quantity(s, key, target, duration.Parse, hcl.DiagWarning) && hasAlias {
			s.warn(s.at(alias), "Ignored "+alias, key+" is set in the same block, and wins. Remove one.")
		}
	}
	limit("idle_timeout", &l.IdleTimeout)
	limit("max_lifetime", &l.MaxLifetime)
	quantity(s, "max_memory", &l.MaxMemory, ParseSize, hcl.DiagWarning)
	if quantity(s, "stop_grace", &l.StopGrace, duration.Parse, hcl.DiagWarning) {
		l.StopGrace = cmp.Or(l.StopGrace, off)
	}
	s.flag("restart_notice", &l.RestartNotice)
}
