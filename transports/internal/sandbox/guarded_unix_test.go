//go:build unix

package sandbox

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestGuardsFollowWhereGitAndClientsAreLed(t *testing.T) {
	for name, test := range map[string]struct {
		files                map[string]string
		write, guarded, free string
	}{
		"a repository beside its .git file": {
			map[string]string{"project/.git": "gitdir: ./.bare\r\n", "project/.bare/HEAD": "", "project/.bare/worktrees/a/HEAD": ""},
			".", "project/.git project/.bare/hooks project/.bare/config project/.bare/worktrees/a/commondir", "project/.bare/HEAD",
		},
		"a worktree that may commit": {
			map[string]string{"project/.git": "gitdir: ~/main/.git/worktrees/a\n", "main/.git/worktrees/a/commondir": "../..\n", "main/.git/worktrees/a/HEAD": ""},
			". ../main/.git", "main/.git/hooks main/.git/config main/.git/worktrees/a/config.worktree", "main/.git/objects",
		},
		"hooksPath": {
			map[string]string{"project/.git/config": "[core]\n\thooksPath = .githooks\n", "project/.githooks/pre-commit": ""},
			".", "project/.githooks/pre-commit", "project/README.md",
		},
		"links in a guarded folder": {
			map[string]string{"project/.git/hooks/pre-commit": "-> ../../scripts/check", "project/scripts/check": "", "project/.cursor/mcp.json": "-> ../servers.json"},
			".", "project/scripts/check project/servers.json", "project/scripts/other",
		},
	} {
		home := plant(t, test.files)
		cmd := &exec.Cmd{Args: []string{"server"}, Dir: home + "/project", Env: []string{"HOME=" + home}}
		l, err := planLayout(Policy{Write: strings.Fields(test.write)}, Server{Command: cmd}, privateFolders{home: home + "/private"})
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range in(home, test.guarded) {
			if !withinAny(path, l.guarded) {
				t.Errorf("%s: %s is writable", name, path)
			}
		}
		if withinAny(filepath.Join(home, test.free), l.guarded) {
			t.Errorf("%s: %s is read-only", name, test.free)
		}
	}
}
