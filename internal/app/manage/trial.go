package manage

import (
	"cmp"
	"context"
	"errors"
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

// withHost runs a host that has only this server, so that no eager one starts with it.
func (s *session) withHost(cfg *config.Config, server config.Server, use func(h *host.Host) error) error {
	server.Name, server.Workspaces = "", nil
	alone := &config.Config{Plugins: cfg.Plugins, Secrets: cfg.Secrets, Servers: []config.Server{server}}
	h, err := daemon.NewHost(alone, host.Options{Logger: hclog.NewNullLogger(), Env: []string{}, Secrets: s.pending()})
	if err != nil {
		return err
	}
	return errors.Join(use(h), h.Close())
}

// dropFailing starts each planned server as its client will, which fills the
// catalogue, and takes those that fail out of the plan.
func (s *session) dropFailing(ctx context.Context, conversions []*conversion) error {
	var plans []*install.Plan
	for _, c := range conversions {
		plans = append(plans, c.plans...)
	}
	if len(plans) == 0 || s.DryRun {
		return nil
	}
	cfg, err := s.decode(s.planner.Config.Merged())
	if err != nil {
		return err
	}
	s.notef("Starting each server once.")
	failures := s.tryAll(ctx, cfg, plans)
	if ctx.Err() != nil {
		return errors.New("interrupted; nothing was changed")
	}
	for _, c := range conversions {
		c.plans = slices.DeleteFunc(c.plans, func(plan *install.Plan) bool {
			failure := failures[slices.Index(plans, plan)]
			if failure != nil {
				s.Report.Fail(errors.New(about(plan.Entry.File, plan.Entry.Name, "left as it is, since it failed: %v", failure)))
			}
			return failure != nil
		})
	}
	return nil
}

// tryAll returns, for each plan, why its server failed.
func (s *session) tryAll(ctx context.Context, cfg *config.Config, plans []*install.Plan) []error {
	// Two copies of one server might fight over a port or a profile, so those take turns.
	turns := map[string][]int{}
	for i, plan := range plans {
		turns[plan.Entry.Name] = append(turns[plan.Entry.Name], i)
	}
	failures, slots := make([]error, len(plans)), make(chan struct{}, trialsAtOnce)
	var group sync.WaitGroup
	for _, turn := range turns {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			for _, i := range turn {
				failures[i] = s.try(ctx, cfg, plans[i])
			}
		})
	}
	group.Wait()
	return failures
}

func (s *session) try(ctx context.Context, cfg *config.Config, plan *install.Plan) error {
	trial := s.planner.Trial(plan)
	server := trial.Run
	if i := slices.IndexFunc(cfg.Servers, func(s config.Server) bool { return s.Label == plan.Server.Label }); i >= 0 {
		server = cfg.Servers[i]
	}
	server.Label = cmp.Or(server.Label, serverblock.Label(plan.Entry.Name))
	err := s.withHost(cfg, server, func(h *host.Host) error {
		return mcpclient.Visit(ctx, h, host.Client{Server: server.Label, Dir: trial.Dir, Env: trial.Env}, plan.Entry.Client.Capabilities())
	})
	if err != nil {
		return errors.New(redact.Scrub(err.Error(), trial.Secrets))
	}
	return nil
}
