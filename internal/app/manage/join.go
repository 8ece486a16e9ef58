package manage

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
)

// known finds the server that was made of an entry like this one, so that what the
// user has changed in it holds for this entry too.
func (s *session) known(ctx context.Context, plan *install.Plan) (serverblock.Placed, bool) {
	for placed := range s.madeFrom(func(o install.Origin) bool { return o.Exact == plan.Origin.Exact }) {
		return placed, true
	}
	alike := s.madeFrom(func(o install.Origin) bool { return o.Shape == plan.Origin.Shape })
	differs := func(stored serverblock.Stored) bool { return !s.holds(ctx, stored, plan.Variable(stored.Variable)) }
	for placed, from := range alike {
		if !slices.ContainsFunc(from.Stored, differs) {
			return placed, true
		}
	}
	for placed, from := range alike {
		// The entry may be for another account.
		return s.planner.Config.Copy(placed.Label, plan.Entry, from.Stored)
	}
	return serverblock.Placed{}, false
}

// madeFrom yields the servers that have such an origin, by label.
func (s *session) madeFrom(matches func(install.Origin) bool) iter.Seq2[serverblock.Placed, *provenance] {
	return func(yield func(serverblock.Placed, *provenance) bool) {
		for _, key := range slices.Sorted(maps.Keys(s.book.Servers)) {
			if from := s.book.Servers[key]; slices.ContainsFunc(from.Origins, matches) {
				if placed, ok := s.planner.Config.Find(key); ok && !yield(placed, from) {
					return
				}
			}
		}
	}
}

func (s *session) holds(ctx context.Context, stored serverblock.Stored, value string) bool {
	secret, err := s.pending().Get(ctx, stored.Secret)
	return err == nil && stored.Prefix+secret == value
}

func (s *session) noteConversion(plan *install.Plan) {
	label := plan.Server.Label
	if plan.Server.HCL != "" {
		s.book.Servers[label] = &provenance{Converted: true}
	} else if server, ok := s.server(plan); ok {
		s.book.Servers[label] = s.book.provenanceOf(server)
	}
	if label != "" {
		s.book.noteOrigin(label, plan.Origin)
	}
}

// server returns a plan's server, if the configuration has that yet.
func (s *session) server(plan *install.Plan) (config.Server, bool) {
	for _, server := range s.cfg.Servers {
		if plan != nil && server.Label == plan.Server.Label {
			return server, true
		}
	}
	return config.Server{}, false
}

// passAmbient lets a joined server have the variables that this entry's client gave
// it unasked, and the first did not.
func (s *session) passAmbient(plan *install.Plan) error {
	server, ok := s.server(plan)
	for _, name := range plan.Ambient {
		if block, _ := s.text.Server(server.Label); ok && !server.InheritEnv && !slices.Contains(block.PassEnv(), name) {
			text, err := serverblock.PassOn(block, name)
			if err != nil {
				s.noteOn(plan.Entry.File, plan.Entry.Name, "add %s to pass_env if the server reads it: %v", name, err)
			} else if err := s.setBlock(server.Label, text); err != nil {
				return err
			}
		}
	}
	return nil
}
