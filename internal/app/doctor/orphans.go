package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

var serverName = lazy.Regexp(`(?i)(^|[^a-z])mcp([^a-z]|server|$)|modelcontextprotocol`)

// checkOrphans lists what looks like another program's abandoned MCP server. That
// is a guess from names and parentage, and so is only ever reported.
func checkOrphans() []Finding {
	const subject = "orphans"
	all, err := proc.All()
	if err != nil {
		return []Finding{{Warning, subject, err.Error(), "Run mcpherd outside any sandbox that hides processes."}}
	}
	var findings []Finding
	var covered []proc.ID
	for _, p := range all {
		name := nameOf(proc.Args(p.PID))
		if name == "" || p.Zombie || slices.Contains(covered, p.ID) || !orphaned(p) || isService(p) {
			continue
		}
		if marker, _ := proc.Marker(p.PID); marker != "" {
			continue
		}
		tree := proc.Descendants(p.ID)
		covered = append(covered, proc.IDs(tree)...)
		pids := make([]string, len(tree))
		for i, member := range tree {
			pids[i] = strconv.Itoa(member.PID)
		}
		findings = append(findings, Finding{
			Warning, subject, fmt.Sprintf("%s (process %d) has lost its parent, and holds %s", name, p.PID, humanize.IBytes(proc.Memory(tree))),
			fmt.Sprintf("If you do not need it, run `kill %s`. To keep it from happening again, use `mcpherd install`.", strings.Join(pids, " ")),
		})
	}
	if len(findings) == 0 {
		return []Finding{{Verdict: OK, Subject: subject, Text: "no other program seems to have abandoned an MCP server"}}
	}
	return findings
}

// nameOf returns the word of a command line that marks it as an MCP server. It
// stops at the first flag with a value, and drops what follows an equals sign:
// either may be a secret.
func nameOf(args []string) string {
	const searched = 5
	if len(args) == 0 || strings.HasPrefix(filepath.Base(args[0]), "mcpherd") {
		return ""
	}
	words := strings.Fields(strings.Join(args[:min(len(args), searched)], " "))
	for _, word := range words[:min(len(words), searched)] {
		name, _, _ := strings.Cut(word, "=")
		switch {
		case slices.Contains([]string{"-y", "--yes", "-m", "-c", "-u", "-i", "--rm"}, word):
		case strings.HasPrefix(word, "-") || strings.Contains(word, "://"):
			return ""
		case serverName().MatchString(name):
			return name
		}
	}
	return ""
}

func orphaned(p proc.Process) bool {
	parent, ok := proc.Lookup(p.Parent)
	if !ok || p.Predates(parent.ID) {
		return p.Parent != 0
	}
	// A process stays in its parent's session unless it makes one of its own.
	adopted := p.Session != p.PID && p.Session != parent.Session
	return adopted || p.Parent == 1 || slices.Contains([]string{"systemd", "init", "tini", "dumb-init"}, parent.Name)
}

// isService reports whether systemd started the process on purpose.
func isService(p proc.Process) bool {
	group, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", p.PID))
	return p.Session == p.PID && strings.HasSuffix(strings.TrimSpace(string(group)), ".service")
}
