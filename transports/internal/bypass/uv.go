package bypass

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

const uvVariables = "UV UV_* HOME XDG_*_HOME XDG_CONFIG_DIRS VIRTUAL_ENV CONDA_PREFIX PYENV_VERSION"

var (
	uvGrammar = grammar{switches: "-q --quiet --isolated --offline", valued: "-p --python --index --default-index -i --index-url", naming: "--from"}
	// pythonSpec matches a name in the registry, with any extras and versions.
	pythonSpec = lazy.Regexp(`^([A-Za-z0-9][\w-]*)(?:\[[\w,.-]*\])?(?:(?:@|==)(\d[\w.!+-]*)|@latest|[<>=!~][\w.,*<>=!~]*)?$`)
	// interpreter matches the names that uv takes for a Python, not for a package.
	interpreter = lazy.Regexp(`(?i)^(?:python|cpython|pypy|graalpy|pyodide)w?\d*$`)
)

// uv is uvx and uv tool run. An environment in its cache never changes.
type uv struct {
	*invocation
	subcommand []string
	pinned     bool
}

func recognizeUv(c *invocation, args []string) launcher {
	u, program := uv{invocation: c}, filepath.Base(c.program)
	if program == "uv" {
		if u.subcommand = []string{"tool", "run"}; len(args) < 2 || !slices.Equal(args[:2], u.subcommand) {
			return nil
		}
		args = args[2:]
	}
	args, ok := c.readFlags(uvGrammar, args)
	if !ok || !c.readOperands(args) || slices.Index(c.args, "--") == 0 || !isGenuine(resolved(c.program), program) {
		return nil
	}
	match := pythonSpec().FindStringSubmatch(c.spec)
	if match == nil || interpreter().MatchString(match[1]) || c.env.Get("UV_ENV_FILE") != "" {
		return nil
	}
	c.name, u.pinned = match[1], match[2] != ""
	return u
}

// inputs has uv's settings, the Pythons that it may pick, and the tools that
// "uv tool install" has made, which it prefers. Of a project it heeds nothing.
func (u uv) inputs() (settings, files []string) {
	config, data := filepath.Join(u.xdg("XDG_CONFIG_HOME", ".config"), "uv"), filepath.Join(u.xdg("XDG_DATA_HOME", ".local/share"), "uv")
	tool := strings.ReplaceAll(strings.ToLower(u.name), "_", "-")
	return u.settings(uvVariables), []string{
		resolved(u.program), u.onPath("python3"), u.onPath("python"),
		filepath.Join(config, "uv.toml"), "/etc/uv/uv.toml", u.env.Get("UV_CONFIG_FILE"), filepath.Join(config, ".python-version"),
		cmp.Or(u.env.Get("UV_PYTHON_INSTALL_DIR"), filepath.Join(data, "python")),
		filepath.Join(cmp.Or(u.env.Get("UV_TOOL_DIR"), filepath.Join(data, "tools")), tool, "uv-receipt.toml"),
	}
}

func (u uv) cached(ctx context.Context) (choice, error) { return u.ask(ctx, "UV_OFFLINE=1") }

func (u uv) latest(ctx context.Context) (choice, error) { return u.ask(ctx) }

func (u uv) refresh(ctx context.Context) (choice, error) { return u.ask(ctx) }

func (u uv) ask(ctx context.Context, variables ...string) (choice, error) {
	argv := slices.Concat([]string{u.program}, u.subcommand, u.flags, []string{"--from", u.spec, printEnv, printEnvFlag})
	a, err := u.install(ctx, Release{}, argv, variables...)
	if err != nil {
		return choice{}, err
	}
	chosen, err := a.choice(cmp.Or(u.command, u.name), u.dir)
	if err != nil {
		return chosen, err
	}
	environment := filepath.Dir(filepath.Dir(chosen.Bin))
	chosen.Release, chosen.Moves = u.releaseIn(environment), !u.pinned
	// The last changes when uv installs anew, for whomever.
	chosen.Files = append(chosen.Files, filepath.Join(environment, "bin", "python"), filepath.Dir(environment))
	return chosen, nil
}

// releaseIn reads the name of the package's NAME-VERSION.dist-info folder.
func (u uv) releaseIn(environment string) Release {
	prefix := strings.ReplaceAll(strings.ToLower(u.name), "-", "_") + "-"
	for _, folder := range matching(environment, "lib/*/site-packages/*.dist-info") {
		if version, ok := strings.CutPrefix(strings.ToLower(filepath.Base(folder)), prefix); ok {
			return Release{Registry: "PyPI", Name: u.name, Version: strings.TrimSuffix(version, ".dist-info")}
		}
	}
	return Release{}
}
