package doctor

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/configfile/secret"
	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// watched returns the server as a trial runs it. One with a sandbox is traced, and
// is not its session's own, or its status would go with that.
func watched(server config.Server, client host.Client) config.Server {
	settings, _, _ := secret.Refer(server.Transport, client.Env, client.Dir)
	if confine.Requested(server.Transport.Plugin(), rawjson.Value(settings)) {
		server.Transport = traced{server.Transport}
		if server.Scope == config.ScopeSession {
			server.Scope, server.InheritEnv = config.ScopeWorkspace, false
		}
	}
	return server
}

// traced is a transport whose sandbox names each path that it refuses.
type traced struct{ config.Transport }

// Expand implements [config.Template].
func (t traced) Expand(in config.Inputs) (json.RawMessage, error) {
	settings, err := in.Settings(t.Transport)
	if err == nil {
		settings = json.RawMessage(rawjson.Value(settings).Set(rawjson.Value("true"), "sandbox", "trace"))
	}
	return settings, err
}

// File implements [confine.Written].
func (t traced) File() string { return confine.FileOf(t.Transport) }

// checkSandbox tells of the gaps and denials of a server's instances. A start that
// works is often refused a path that it can do without.
func checkSandbox(subject string, statuses []host.ServerStatus, works bool) (findings []Finding) {
	var gaps, denials []string
	for _, status := range statuses {
		if status.Sandbox != nil {
			gaps, denials = append(gaps, status.Sandbox.Gaps...), append(denials, status.Sandbox.Denials...)
		}
	}
	list := func(lines []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n")
	}
	if len(gaps) > 0 {
		findings = append(findings, Finding{Warning, subject, "its sandbox has gaps on this machine:\n" + list(gaps), "docs/sandbox.md says what closes each."})
	}
	switch {
	case len(denials) > 0 && works:
		findings = append(findings, Finding{Verdict: OK, Subject: subject, Text: "it runs, although:\n" + list(denials)})
	case len(denials) > 0:
		findings = append(findings, Finding{Warning, subject, list(denials), "Allow what it needs in its sandbox block, and no more."})
	}
	return findings
}
