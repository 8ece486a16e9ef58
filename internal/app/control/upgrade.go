package control

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// idleCheck is how often a host with an upgrade pending looks whether it is idle.
const idleCheck = 100 * time.Millisecond

// ErrUpgrade is the [Server.Reason] of a host that makes way for a newer one.
var ErrUpgrade = errors.New("a newer mcpherd is taking over")

// offerUpgrade has the host make way for a newer build, now or once it is idle.
func (s *Server) offerUpgrade(newer Build) {
	s.mu.Lock()
	first := s.newer == Build{}
	if first || newer.supersedes(s.newer) {
		s.newer = newer
	}
	s.mu.Unlock()
	if s.configuration.Problem() == "" && !s.host.Busy() {
		s.finish(ErrUpgrade)
	} else if first {
		s.logger.Info("an upgrade waits until the host is idle", "version", newer.Version)
		go s.upgradeWhenIdle()
	}
}

func (s *Server) successor() Build {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.newer
}

// upgradeWhenIdle does not give up a host that works for one that could not start.
func (s *Server) upgradeWhenIdle() {
	type trial struct {
		build   Build
		problem string
	}
	var tried trial
	for fit := false; s.done.Err() == nil; time.Sleep(idleCheck) {
		if now := (trial{s.successor(), s.configuration.Problem()}); now != tried {
			tried, fit = now, now.problem == "" || s.accepts(now.build)
		}
		if _, err := os.Stat(tried.build.Path); fit && err == nil && !s.host.Busy() {
			s.finish(ErrUpgrade)
		}
	}
}

// accepts reports whether a build can load the file that we could not, which may
// have been written for it.
func (s *Server) accepts(build Build) bool {
	child, err := proc.Start(exec.Command(build.Path, "validate", s.place.Config), proc.SameGroup)
	if err != nil {
		return false
	}
	defer child.Reap()
	if !child.ExitedWithin(answerPatience) {
		child.Signal(proc.Kill)
	}
	return child.Exit().Success
}

// isBusy judges for a host of the first release, which would yield at any time.
func (p Place) isBusy(ctx context.Context) bool {
	reply, _ := p.Ask(ctx, Request{Op: Status})
	return slices.ContainsFunc(reply.Status, func(s host.ServerStatus) bool {
		return s.InFlight > 0 || s.Scope == config.ScopeSession && len(s.PIDs) > 0
	})
}

// Status asks a running host for its status.
func (p Place) Status(ctx context.Context) (Reply, error) {
	// Only a host of the first release takes up this offer, and only to say that it is outdated.
	reply, err := p.Ask(ctx, Request{Op: Status, Upgrade: true})
	if reply.Outdated {
		reply, err = p.Ask(ctx, Request{Op: Status})
		reply.Host.PendingUpgrade = thisBuild().Version
	}
	return reply, err
}
