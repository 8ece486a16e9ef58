package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/document"
)

// A Sandbox is what a server is confined to.
type Sandbox struct {
	Read, Write        []Text
	Network            []string
	AcceptLandlockOnly bool
	// Omitted says which of the client's rules are left out, and why.
	Omitted []string
}

// readSandbox carries over VS Code's, whose rules are in the entry or at the top of
// the file. That denies within what it allows, which ours cannot, so an allowance
// that a denial may touch is left out.
func readSandbox(e *Entry, root *document.Node) *Sandbox {
	if e.Err != nil || e.IsRemote() || e.Confined != "sandboxEnabled" && e.Confined != "sandbox" {
		return nil
	}
	rules := cmp.Or(e.Node.Get("sandbox"), root.Get("sandbox"))
	list := func(path ...string) (items []string) {
		node := rules.Get(path...)
		if node.Is(document.List) {
			for _, item := range node.Children {
				items = append(items, item.Scalar())
			}
		} else if node.Given() {
			items = append(items, node.Scalar())
		}
		return items
	}
	s := &Sandbox{}
	deniedPaths := slices.Concat(list("filesystem", "denyRead"), list("filesystem", "denyWrite"))
	for _, path := range list("filesystem", "allowWrite") {
		denied := slices.IndexFunc(deniedPaths, func(other string) bool { return mayNest(spell(path), spell(other)) })
		switch {
		case path == "" || strings.ContainsAny(path, "*?["):
			s.Omitted = append(s.Omitted, fmt.Sprintf("writing to %q, which is no plain path", path))
		case denied >= 0:
			s.Omitted = append(s.Omitted, fmt.Sprintf("writing to %q, since %q cannot be denied with it", path, deniedPaths[denied]))
		default:
			s.Write = append(s.Write, untilde(VSCode.Parse(path)))
		}
	}
	for _, path := range list("filesystem", "denyRead") {
		if isSystemPath(path) {
			s.Omitted = append(s.Omitted, fmt.Sprintf("the ban on reading %q; every sandbox reads the system's folders", path))
		}
	}
	deniedHosts := list("network", "deniedDomains")
	for _, host := range list("network", "allowedDomains") {
		denied := slices.IndexFunc(deniedHosts, func(other string) bool { return mayShareHosts(host, other) })
		switch name := strings.ToLower(host); {
		case name == "" || name == "localhost" || name == "::1" || strings.HasPrefix(name, "127.") && !strings.Contains(name, ":"):
			s.Omitted = append(s.Omitted, fmt.Sprintf("the host %q, which needs a port", host))
		case denied >= 0:
			s.Omitted = append(s.Omitted, fmt.Sprintf("the host %q, since %q cannot be denied with it", host, deniedHosts[denied]))
		case host == "*":
			s.Network = append(s.Network, "*:80", "*:443") // Our "*" would skip the proxy.
		default:
			s.Network = append(s.Network, host)
		}
	}
	return s
}

// spell returns as much of a path as is certain, with its variables as names.
func spell(path string) string {
	text := untilde(VSCode.Parse(path))
	var spelled string
	for _, part := range text.Parts {
		switch part.Kind {
		case Literal:
			spelled += part.Value
		case Workspace:
			spelled += "$workspace"
		default:
			spelled += "$" + part.Value
		}
	}
	if glob := strings.IndexAny(spelled, "*?["); glob >= 0 {
		spelled = spelled[:glob]
	}
	return spelled
}

// mayNest is false only of paths that surely lie apart.
func mayNest(a, b string) bool {
	base := func(path string) string { start, _, _ := strings.Cut(path, "/"); return start }
	switch a, b = strings.ToLower(a), strings.ToLower(b); {
	case strings.Contains(a+b, ".."), strings.Contains(a+b, "/./"), strings.Contains(a+b, "//"):
		return true
	case a == "" || b == "":
		return true
	case base(a) == base(b):
		return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
	}
	// A project is taken to lie apart from the system's folders, and from such as ~/.ssh.
	return base(a) != "$workspace" || !strings.HasPrefix(b, "$home/.") && !isSystemPath(b)
}

func isSystemPath(path string) bool {
	return slices.ContainsFunc([]string{"/etc/", "/usr/", "/opt/"}, func(system string) bool { return strings.HasPrefix(path+"/", system) })
}

func mayShareHosts(a, b string) bool {
	covers := func(pattern, host string) bool {
		pattern, _, _ = strings.Cut(strings.ToLower(pattern), ":")
		host, _, _ = strings.Cut(strings.ToLower(host), ":")
		suffix, wild := strings.CutPrefix(pattern, "*")
		return pattern == host || wild && strings.HasSuffix(host, suffix)
	}
	return covers(a, b) || covers(b, a)
}
