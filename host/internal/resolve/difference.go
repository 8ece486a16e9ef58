package resolve

import (
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// Variables returns the names of those that a local server gets. It reads the disk.
func (s *Spec) Variables() []string {
	if s.Server.Schema.Remote {
		return []string{}
	}
	return namesIn(s.Launch().Variables())
}

func namesIn(env environ.Env) []string {
	names := make([]string, len(env))
	for i, entry := range env {
		names[i], _, _ = strings.Cut(entry, "=")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Differences says why two instances of one server are not one. It names no value.
func (s *Spec) Differences(other *Spec) (reasons []string) {
	a, b := s.Key, other.Key
	if a.Session != 0 {
		return []string{`its scope is "session", so each client has its own`}
	}
	if a.Settings != b.Settings {
		reasons = append(reasons, s.settingsDifference(other))
	}
	if a.Dir != b.Dir {
		reasons = append(reasons, "its clients work in another folder")
	} else if a.Roots != b.Roots || (a.Lacks^b.Lacks)&mcp.Roots != 0 {
		reasons = append(reasons, "its clients show the server other folders as their roots")
	}
	if a.Offer != b.Offer || (a.Lacks^b.Lacks)&^mcp.Roots != 0 {
		reasons = append(reasons, "its clients support other features, such as sampling, forms or extensions")
	}
	if len(reasons) == 0 {
		reasons = append(reasons, "the server's questions could have reached the wrong client")
	}
	return reasons
}

func (s *Spec) settingsDifference(other *Spec) string {
	// The rest of a client's environment keeps nobody apart.
	declared := func(s *Spec) environ.Env {
		spec := s.Launch()
		spec.Env = s.declared
		return spec.Variables()
	}
	ours, theirs := declared(s), declared(other)
	differing := slices.DeleteFunc(slices.Concat(ours, theirs), func(entry string) bool {
		return slices.Contains(ours, entry) && slices.Contains(theirs, entry)
	})
	switch {
	case len(differing) > 0:
		return "it gets another value of " + strings.Join(namesIn(differing), ", ")
	case !slices.Equal(s.files, other.files):
		return "its command leads to another program"
	}
	return "its command, URL or headers come out differently"
}
