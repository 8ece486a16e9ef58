package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
	"github.com/mcpherd/mcpherd/internal/app/daemon"
	"github.com/mcpherd/mcpherd/internal/app/mcpclient"
)

// trialsAtOnce keeps cold starts from timing each other out.
const trialsAtOnce = 4

// dropFailing starts each planned server as its client will, which fills the
// catalogue, and takes those that fail out of the plan.
func (in *installation) dropFailing(ctx context.Context, planner install.Planner, planned []*filePlan) error {
	var plans []*install.Plan
	for _, file := range planned {
		plans = append(plans, file.plans...)
	}
	if len(plans) == 0 {
		return nil
	}
	failures, err := in.try(ctx, planner, plans)
	if ctx.Err() != nil {
		return errors.New("interrupted; nothing was changed")
	}
	if err != nil {
		return err
	}
	for _, file := range planned {
		file.plans = slices.DeleteFunc(file.plans, func(plan *install.Plan) bool {
			failure := failures[slices.Index(plans, plan)]
			if failure != "" {
				in.notef(plan.Entry.File, plan.Entry.Name, "left as it is, since it failed: %s", failure)
				in.outcome = errReported
			}
			return failure != ""
		})
	}
	return nil
}

// try returns, for each plan, why its server failed or else "".
func (in *installation) try(ctx context.Context, planner install.Planner, plans []*install.Plan) ([]string, error) {
	options := host.Options{Logger: in.logger(hclog.Off), Env: []string{}}
	body, diagnostics := planner.Config.Body()
	var cfg *config.Config
	if !diagnostics.HasErrors() {
		cfg, diagnostics = host.DecodeConfig(body, filepath.Dir(planner.ConfigPath), host.Options{})
	}
	if diagnostics.HasErrors() {
		return nil, fmt.Errorf("the servers cannot be added: %w", diagnostics)
	}

	// The host has only these servers, so that no eager one starts with them.
	declared, trials := cfg.Servers, make([]install.Trial, len(plans))
	cfg.Servers = nil
	for i, plan := range plans {
		trials[i] = planner.Trial(plan)
		server := trials[i].Run
		if at := slices.IndexFunc(declared, func(s config.Server) bool { return s.Label == plan.Server.Label }); at >= 0 {
			server = declared[at]
		}
		server.Label = freeLabel(cmp.Or(plan.Server.Label, serverblock.Label(plan.Entry.Name)), cfg.Servers)
		server.Name, server.Workspaces = "", nil
		cfg.Servers = append(cfg.Servers, server)
	}
	h, err := daemon.NewHost(cfg, options)
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(in.stderr, "Starting each server once.")
	failures, slots := make([]string, len(plans)), make(chan struct{}, trialsAtOnce)
	var group sync.WaitGroup
	for i, trial := range trials {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			if err := mcpclient.Visit(ctx, h, host.Client{Server: cfg.Servers[i].Label, Dir: trial.Dir, Env: trial.Env}, in.client.Capabilities()); err != nil {
				failures[i] = redact.Scrub(err.Error(), trial.Secrets)
			}
		})
	}
	group.Wait()
	return failures, h.Close()
}

func freeLabel(wanted string, servers []config.Server) string {
	label := wanted
	for n := 2; slices.ContainsFunc(servers, func(s config.Server) bool { return s.Label == label }); n++ {
		label = fmt.Sprintf("%s-%d", wanted, n)
	}
	return label
}
