package config

import "github.com/mcpherd/mcpherd/internal/base/glob"

// Tools chooses and names a server's tools.
type Tools struct {
	// Include and Exclude are globs, with * and ?. A nil Include admits every
	// tool, and Exclude wins. They bind calls as well as lists.
	Include []string
	Exclude []string
	// Prefix leads each name where all servers are offered as one; the
	// server's name if empty.
	Prefix string
	// Pin trusts the server's first list of tools, and withholds each that later
	// appears or changes, until it is approved.
	Pin bool
}

// Allows reports whether clients may see and call the tool.
func (t Tools) Allows(name string) bool {
	return (t.Include == nil || glob.MatchAny(t.Include, name)) && !glob.MatchAny(t.Exclude, name)
}
