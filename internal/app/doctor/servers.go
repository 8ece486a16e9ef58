package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/configfile/secret"
	"github.com/mcpherd/mcpherd/shared"
)

// parallelStarts keeps many cold starts from timing each other out.
const parallelStarts = 4

// A serverCheck starts a configuration's servers.
type serverCheck struct {
	cfg    *config.Config
	client host.Client
	// asInstalled gives the client what a server's entry in a real one does.
	asInstalled func(host.Client) host.Client
	secrets     host.Secrets
}

func (c serverCheck) checkServers(ctx context.Context, running map[string][]host.ServerStatus) []Finding {
	perServer := make([][]Finding, len(c.cfg.Servers))
	slots := make(chan struct{}, parallelStarts)
	var group sync.WaitGroup
	for i, server := range c.cfg.Servers {
		group.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			perServer[i] = c.checkServer(ctx, server.WithDefaults(), running[server.Label])
		})
	}
	group.Wait()
	return slices.Concat(perServer...)
}

func (c serverCheck) checkServer(ctx context.Context, server config.Server, instances []host.ServerStatus) []Finding {
	subject, client := "server "+server.Label, c.client
	if client.Server = server.Name; len(server.Workspaces) > 0 {
		client.Dir = server.Workspaces[0]
	}
	client = c.asInstalled(client)
	var start Finding
	switch {
	case server.Disabled:
		return []Finding{{Verdict: OK, Subject: subject, Text: "disabled"}}
	case len(instances) > 0:
		// A second copy might fight the first over a port or a profile.
		start = Finding{Verdict: OK, Subject: subject, Text: "running in the shared host"}
	default:
		start, instances = c.startOnce(ctx, subject, server, client)
	}
	return slices.Concat([]Finding{start}, checkSandbox(subject, instances, start.Verdict == OK), advise(subject, server, client))
}

func (c serverCheck) startOnce(ctx context.Context, subject string, server config.Server, client host.Client) (Finding, []host.ServerStatus) {
	began := time.Now()
	h, err := host.New(&config.Config{Plugins: c.cfg.Plugins, Secrets: c.cfg.Secrets, Servers: []config.Server{watched(server, client)}}, host.Options{Secrets: c.secrets})
	if err != nil {
		return Finding{Failure, subject, err.Error(), "Mend its plugin block."}, nil
	}
	tools, err := h.Check(ctx, client)
	took, instances := time.Since(began).Round(10*time.Millisecond), h.Status()
	if err = errors.Join(err, h.Close()); err != nil {
		return Finding{Failure, subject, err.Error(), c.remedyFor(server, client, err)}, instances
	}
	return Finding{Verdict: OK, Subject: subject, Text: fmt.Sprintf("started in %s; tools: %d", took, tools)}, instances
}

func (c serverCheck) remedyFor(server config.Server, client host.Client, err error) string {
	_, names, unset := secret.Refer(server.Transport, client.Env, client.Dir)
	source := secret.Source{Commands: c.cfg.Secrets, Store: c.secrets}
	missing := slices.IndexFunc(names, func(name string) bool { return source.Version(name) == "" })
	failure, _ := errors.AsType[*shared.Failure](err)
	switch {
	case cmp.Or(unset, server.Unusable) != nil:
		return `Set the variable where your client starts, or give env("NAME", DEFAULT) a default.`
	case missing >= 0:
		return fmt.Sprintf("Run `mcpherd secret set %s`.", names[missing])
	case failure != nil && failure.Kind == shared.NeedsLogin:
		return fmt.Sprintf("Run `mcpherd login %q`.", server.Label)
	case server.Transport.Plugin() == config.RemoteHTTP:
		return "Check its url and headers, and that it can be reached from here."
	}
	return fmt.Sprintf("Run its command by hand, and see `mcpherd logs %q`. It gets only a safe list of variables, "+
		"so name others in env or pass_env; a slow first install needs a longer connect_timeout.", server.Label)
}

// advise finds settings that work, but that few people would want.
func advise(subject string, server config.Server, client host.Client) (findings []Finding) {
	settings, _, _ := secret.Refer(server.Transport, client.Env, client.Dir)
	browser := slices.ContainsFunc([]string{"playwright", "puppeteer", "chrome-devtools"}, func(name string) bool {
		return strings.Contains(string(settings), name)
	})
	if browser && server.Scope != config.ScopeSession {
		findings = append(findings, Finding{Warning, subject, "it looks like a browser, and is shared: agents will click on each other's pages", `Set scope = "session".`})
	}
	if server.Lifecycle.IdleTimeout == 0 && !server.Eager && server.Transport.Plugin() != config.RemoteHTTP {
		findings = append(findings, Finding{Warning, subject, "it is never stopped for being idle", `Unless you mean that, add lifecycle { idle_timeout = "15m" }.`})
	}
	return findings
}
