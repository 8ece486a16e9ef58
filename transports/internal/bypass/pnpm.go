package bypass

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

var pnpmGrammar = grammar{switches: "-s --silent", naming: "--package"}

// pnpm is pnpm dlx. It installs each release in a new folder, and so never
// changes a running copy.
type pnpm struct{ *invocation }

func recognizePnpm(c *invocation, args []string) launcher {
	args, ok := c.readFlags(pnpmGrammar, args)
	if !ok || len(args) == 0 || args[0] != "dlx" {
		return nil
	}
	args, ok = c.readFlags(pnpmGrammar, args[1:])
	if !ok || !c.readOperands(args) || slices.Index(c.args, "--") == 0 || !c.readNodeSpec() ||
		!isGenuine(resolved(c.program), "pnpm") || !isGenuine(c.onPath("node"), "node") {
		return nil
	}
	return pnpm{c}
}

func (p pnpm) inputs() (settings, files []string) {
	home := p.env.Get("HOME")
	files = append(upwards(p.dir, "package.json", ".npmrc", "pnpm-workspace.yaml"), resolved(p.program), p.onPath("node"), filepath.Join(home, ".npmrc"))
	for _, folder := range []string{p.xdg("XDG_CONFIG_HOME", ".config"), filepath.Join(home, "Library", "Preferences")} {
		files = append(files, filepath.Join(folder, "pnpm", "rc"), filepath.Join(folder, "pnpm", "config.yaml"))
	}
	return p.settings(nodeVariables), files
}

func (p pnpm) cached(ctx context.Context) (choice, error) {
	return p.ask(ctx, "--config.offline=true")
}

func (p pnpm) latest(ctx context.Context) (choice, error) { return p.ask(ctx) }

func (p pnpm) refresh(ctx context.Context) (choice, error) { return p.ask(ctx) }

func (p pnpm) ask(ctx context.Context, flags ...string) (choice, error) {
	a, err := p.install(ctx, Release{}, slices.Concat([]string{p.program}, p.flags, flags, []string{"--package=" + p.spec, "dlx", printEnv, printEnvFlag}))
	if err != nil {
		return choice{}, err
	}
	// pnpm installs into CACHE/dlx/KEY/TIME/node_modules.
	bins, _, _ := strings.Cut(a.folders(), ":")
	chosen, err := a.choice(p.commandIn(bins), p.dir)
	if err != nil {
		return chosen, err
	}
	manifest := filepath.Join(bins, "..", p.name, "package.json")
	chosen.Release, chosen.Moves = readNodeRelease(manifest), !p.pinsNodeVersion()
	// The last two change when pnpm installs anew, for whomever.
	chosen.Files = append(chosen.Files, manifest, filepath.Join(bins, "../../.."), filepath.Join(bins, "../../../.."))
	return chosen, nil
}

// commandIn picks as pnpm does: the package's only bin, or else the one of its name.
func (p pnpm) commandIn(bins string) string {
	if p.command != "" {
		return p.command
	}
	if entries, _ := os.ReadDir(bins); len(entries) == 1 {
		return entries[0].Name()
	}
	return path.Base(p.name)
}
