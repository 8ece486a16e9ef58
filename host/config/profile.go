package config

import (
	"slices"

	"github.com/mcpherd/mcpherd/internal/base/glob"
)

// ReadOnly names the profile that needs no declaration: every server, with only
// the tools that say they change nothing.
const ReadOnly = "read-only"

// A Profile is a set of tools that a client may choose to be held to. It narrows
// what each server's own [Tools] allow. The zero Profile narrows nothing.
type Profile struct {
	Name string
	// Servers are globs for the servers' names. Nil admits all.
	Servers []string
	// Include and Exclude are as in [Tools], and match a server's own tool names.
	Include []string
	Exclude []string
	// ReadOnly admits only the tools whose readOnlyHint is true.
	ReadOnly bool
}

// HasServer reports whether the profile's clients see the server of this name.
func (p Profile) HasServer(name string) bool {
	return p.Servers == nil || glob.MatchAny(p.Servers, name)
}

// Allows reports whether the profile's clients may see and call a tool.
func (p Profile) Allows(tool string, readOnly bool) bool {
	return (readOnly || !p.ReadOnly) && Tools{Include: p.Include, Exclude: p.Exclude}.Allows(tool)
}

// Profile looks one up by name. The empty name gives the zero Profile.
func (c *Config) Profile(name string) (profile Profile, ok bool) {
	if i := slices.IndexFunc(c.Profiles, func(p Profile) bool { return p.Name == name }); i >= 0 {
		return c.Profiles[i], true
	}
	return Profile{Name: name, ReadOnly: name == ReadOnly}, name == ReadOnly || name == ""
}
