package cli

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/configfile"
)

type runFlags struct {
	server    config.Server
	stdio     config.Stdio
	transport string
	record    config.Record
	remote    remoteFlags
	sandbox   sandboxFlags
}

func (a *app) runCommand() *cobra.Command {
	f := runFlags{server: config.Server{Scope: config.ScopeSession, InheritEnv: true}}
	cmd := &cobra.Command{
		Use:   "run [flags] (-- COMMAND [ARG...] | --url URL)",
		Short: "Run one server for one client on stdio, with no configuration",
		Long: `Run one server for the client on stdin and stdout. The server keeps its own name
and tools, gets the whole environment, and is gone when the client is.

Durations are written as 15m or as seconds, and sizes as 512MiB.`,
		Example: "  mcpherd run --idle-timeout 15m -- npx -y @playwright/mcp --headless",
		RunE: func(cmd *cobra.Command, args []string) error {
			server, err := f.describe(args)
			if err != nil {
				return err
			}
			cfg := &config.Config{Servers: []config.Server{server}, Record: f.record}
			if err := configfile.Validate(cfg); err != nil {
				return usageError{err}
			}
			return a.serveStdio(cmd.Context(), cfg, localClient(server.Label))
		},
	}
	flags, lifecycle := cmd.Flags(), &f.server.Lifecycle
	flags.SetInterspersed(false)
	durationFlag(cmd, &lifecycle.IdleTimeout, "idle-timeout", "stop the server after this `duration` without a call")
	durationFlag(cmd, &lifecycle.MaxLifetime, "max-lifetime", "restart the server, between calls, after this `duration`")
	sizeFlag(cmd, &lifecycle.MaxMemory, "max-memory", "restart the server, between calls, when its processes pass this `size`")
	timeoutFlag(cmd, &f.server.ConnectTimeout, "connect-timeout", "give up on a start after this `duration` (default 60s)")
	timeoutFlag(cmd, &f.server.Timeout, "timeout", "give up on a call after this `duration` without progress (default 300s)")
	flags.BoolVar(&lifecycle.RestartNotice, "restart-notice", false, "tell the model when a restart has lost the server's state")
	choiceFlag(cmd, &f.transport, "transport", "`name` of the transport", config.StdioWatchdog, config.StdioDirect, config.RemoteHTTP)
	choiceFlag(cmd, &f.server.Protocol, "protocol", "`era` of MCP to speak to the server",
		string(config.ProtocolAuto), string(config.ProtocolLegacy), string(config.ProtocolModern))
	flags.BoolVar(&f.record.Disabled, "no-record", false, "keep the server's calls and memory out of the record")
	flags.StringVar(&f.server.Label, "name", "", "`name` of the server in logs and errors (default from the command or URL)")
	flags.StringArrayVar(&f.stdio.Spare, "spare", nil, "`glob` for a helper process that may outlive the server (repeatable)")
	flags.BoolVar(&f.stdio.MalwareCheck, "malware-check", false, "ask OSV about an npx, uvx or pipx package before it starts")
	flags.BoolVar(&f.stdio.KeepLauncher, "keep-launcher", false, "run npx, pnpm dlx or uvx at every start, instead of its package")
	flags.StringVar(&f.remote.URL, "url", "", "`URL` of a remote server, in place of a command")
	flags.StringArrayVar(&f.stdio.PassEnv, "pass-env", nil, "`glob` for variables that a server in a sandbox gets (repeatable)")
	f.sandbox.register(cmd)
	f.remote.register(cmd)
	return cmd
}

func (f *runFlags) describe(args []string) (config.Server, error) {
	server, remote := f.server, f.remote.URL != ""
	var name string
	f.stdio.Sandbox = f.sandbox.policy()
	switch {
	case remote == (len(args) > 0):
		return server, usagef("give either a command, after --, or --url")
	case f.transport != "" && remote != (f.transport == config.RemoteHTTP):
		return server, usagef("--transport http goes with --url, and the others with a command")
	case !remote && len(f.remote.given()) > 0:
		return server, usagef("--%s goes with --url", f.remote.given()[0].Name)
	case len(f.stdio.Spare) > 0 && (remote || f.transport == config.StdioDirect):
		return server, usagef("--spare needs the stdio-watchdog transport")
	case f.stdio.Sandbox != nil && (remote || f.transport == config.StdioDirect):
		return server, usagef("--sandbox needs a command, and the stdio-watchdog transport")
	case remote:
		transport, err := f.remote.transport()
		if err != nil {
			return server, err
		}
		transport.LoginCommand = f.remote.loginCommand()
		server.Transport, name = transport, hostOf(transport.URL)
	default:
		f.stdio.Command, f.stdio.Args, f.stdio.Direct = args[0], args[1:], f.transport == config.StdioDirect
		server.Transport, name = f.stdio, programName(args)
	}
	if server.Label == "" {
		server.Label = strings.Trim(notInName().ReplaceAllString(name, "-"), "-.")
	}
	if server.Label == "" || len(server.Label) > 64 && f.server.Label == "" {
		server.Label = "server"
	}
	return server, nil
}

var notInName = lazy.Regexp(`[^A-Za-z0-9._-]+`)

// programName names a server after its package or script, not after its launcher.
func programName(args []string) string {
	command := strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0]))
	for _, arg := range args[1:] {
		isScript := slices.Contains([]string{".js", ".mjs", ".ts", ".py"}, path.Ext(arg))
		switch {
		case arg == "-y" || arg == "--yes" || arg == "run" || arg == "dlx":
		case strings.HasPrefix(arg, "-"):
			return command // The next word may be a flag's value, and a secret.
		case slices.Contains([]string{"npx", "bunx", "pnpm", "uvx", "pipx"}, command):
			name, _, _ := strings.Cut(strings.TrimPrefix(arg, "@"), "@")
			return strings.TrimPrefix(name, "modelcontextprotocol/")
		case isScript:
			return command + "-" + filepath.Base(arg)
		default:
			return command
		}
	}
	return command
}
