package configfile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/glob"
)

func (d *decoder) profile(block *hcl.Block, cfg *config.Config) config.Profile {
	p := config.Profile{Name: block.Labels[0]}
	s := d.open(block.Body, block.DefRange, profileLayout)
	s.list("servers", &p.Servers)
	if block := s.block("tools"); block != nil {
		tools := s.nested(block, profileToolsLayout)
		tools.list("include", &p.Include)
		tools.list("exclude", &p.Exclude)
		tools.flag("read_only", &p.ReadOnly)
	}
	s.report(profileProblems(p, cfg.Profiles))

	var names []string
	for _, server := range cfg.Servers {
		names = append(names, cmp.Or(server.Name, server.Label))
	}
	// Only a warning, so that removing a server does not spoil the file.
	for _, pattern := range p.Servers {
		if !slices.ContainsFunc(names, func(name string) bool { return glob.Match(pattern, name) }) {
			d.warn(s.at("servers"), "Unknown server", fmt.Sprintf("No server is named %q.%s", pattern, didYouMean(pattern, names)))
		}
	}
	return p
}

func profileProblems(p config.Profile, earlier []config.Profile) (found problems) {
	found.checkName("name", p.Name)
	found.addIf(slices.ContainsFunc(earlier, func(other config.Profile) bool { return other.Name == p.Name }), "name", "is taken by another profile")
	return found
}
