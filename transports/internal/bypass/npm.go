package bypass

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

//go:embed npm.cjs
var npmHook []byte

var (
	npmGrammar = grammar{switches: "-y --yes -q --quiet -s --silent --prefer-offline --offline", valued: "--registry", naming: "--package"}
	npxGrammar = grammar{switches: npmGrammar.switches, valued: npmGrammar.valued, naming: "-p --package"}
	// knownNpm matches the releases that npm.cjs was tried with. In another it
	// might miss its moment, and start the server.
	knownNpm = lazy.Regexp(`^(?:9|1[012])\.`)
)

// npm is npx and npm exec.
type npm struct {
	*invocation
	node, root string
	// yes is the flag, which is passed as a variable so that it can be overruled.
	yes []string
}

func recognizeNpm(c *invocation, args []string) launcher {
	name, cli := filepath.Base(c.program), resolved(c.program)
	n := &npm{invocation: c, node: c.onPath("node"), root: filepath.Dir(filepath.Dir(cli))}
	if !n.read(name, args) || !isGenuine(cli, name+"-cli") || !isGenuine(n.node, "node") ||
		!knownNpm().MatchString(readNodeRelease(filepath.Join(n.root, "package.json")).Version) {
		return nil
	}
	return n
}

func (n *npm) read(program string, args []string) (ok bool) {
	if program == "npx" {
		args, ok = n.readFlags(npxGrammar, args)
	} else {
		args, ok = n.readExecFlags(args)
	}
	if !ok || !n.readOperands(args) || !n.readNodeSpec() {
		return false
	}
	isYes := func(flag string) bool { return flag == "-y" || flag == "--yes" }
	if slices.ContainsFunc(n.flags, isYes) {
		n.flags, n.yes = slices.DeleteFunc(n.flags, isYes), []string{"npm_config_yes=true"}
	}
	return true
}

// readExecFlags returns the operands. Unlike npx, npm takes all flags up to "--"
// for its own, and "false" for the value of a switch.
func (n *npm) readExecFlags(args []string) (operands []string, ok bool) {
	if len(args) == 0 || args[0] != "exec" && args[0] != "x" {
		return nil, false
	}
	for args = args[1:]; ; operands, args = append(operands, args[0]), args[1:] {
		args, ok = n.readFlags(npmGrammar, args)
		switch {
		case !ok || len(args) == 0:
			return operands, ok
		case args[0] == "--":
			return slices.Concat([]string{"--"}, operands, args[1:]), true
		case slices.Contains([]string{"true", "false", "null"}, args[0]):
			return nil, false
		}
	}
}

// inputs has all by which a project could supply a copy of its own.
func (n *npm) inputs() (settings, files []string) {
	project := upwards(n.dir, "package.json", ".npmrc", "node_modules", "node_modules/.bin", "node_modules/.package-lock.json",
		"node_modules/"+n.name+"/package.json")
	own := []string{n.node, filepath.Join(n.root, "package.json"), filepath.Join(n.root, "npmrc"), filepath.Join(n.env.Get("HOME"), ".npmrc")}
	return append(n.settings(nodeVariables), n.yes...), append(project, own...)
}

func (n *npm) cached(ctx context.Context) (choice, error) {
	chosen, _, err := n.look(ctx, n.caches(), "npm_config_offline=true")
	return chosen, err
}

func (n *npm) latest(ctx context.Context) (choice, error) { return n.fetch(ctx, n.installInPlace) }

// refresh tells the user's cache of a new release only once that is installed. Offline,
// npm would refuse the old one from then on.
func (n *npm) refresh(ctx context.Context) (choice, error) {
	n.pruneSides()
	views, err := n.views()
	if err != nil {
		return choice{}, err
	}
	if _, wanted, err := n.look(ctx, views, "npm_config_fetch_retries=0"); errors.Is(err, errFailed) {
		return n.installApart(ctx, wanted)
	}
	return n.fetch(ctx, n.installAside)
}

func (n *npm) fetch(ctx context.Context, install func(context.Context, Release) (choice, error)) (choice, error) {
	// Where the registry is out of reach, npm then soon goes by what it has.
	chosen, wanted, err := n.look(ctx, n.caches(), "npm_config_fetch_retries=0", "npm_config_fetch_timeout=5000")
	if !errors.Is(err, errFailed) {
		return chosen, err
	}
	return install(ctx, wanted)
}

// look asks with a ban on installing. If no cache has what npm wants, it says what that is.
func (n *npm) look(ctx context.Context, caches []npmCache, variables ...string) (chosen choice, wanted Release, err error) {
	argv, err := n.argv()
	if err != nil {
		return chosen, wanted, err
	}
	var a answer
	for _, cache := range caches {
		a, err = n.question(ctx, argv, slices.Concat(cache.variables(), variables, []string{"npm_config_yes=false"})...)
		if err == nil {
			chosen, err = n.choice(a, cache)
		}
		if !errors.Is(err, errFailed) {
			return chosen, wanted, err
		}
	}
	// Only its refusal tells: ...missing packages and no YES option: ["name@1.0.0"]
	_, version, _ := strings.Cut(a.stderr, `["`+n.name+"@")
	if version, _, _ = strings.Cut(version, `"]`); nodeVersion().MatchString(version) {
		wanted = Release{Registry: npmRegistry, Name: n.name, Version: version}
	}
	return chosen, wanted, err
}

func (n *npm) installInto(ctx context.Context, cache npmCache, release Release) (choice, error) {
	argv, err := n.argv()
	if err != nil {
		return choice{}, err
	}
	a, err := n.install(ctx, release, argv, slices.Concat(cache.variables(), n.yes)...)
	if err != nil {
		return choice{}, err
	}
	return n.choice(a, cache)
}

func (n *npm) argv() ([]string, error) {
	hook, operands := filepath.Join(n.TempDir, "npm.cjs"), []string{"--", n.spec}
	if n.command != "" {
		operands = []string{"--package=" + n.spec, "--", n.command}
	}
	argv := []string{n.node, "--require", hook, resolved(n.program)}
	if filepath.Base(n.program) == "npm" {
		argv = append(argv, "exec")
	}
	return slices.Concat(argv, n.flags, operands), os.WriteFile(hook, npmHook, 0o600)
}

func (n *npm) choice(a answer, cache npmCache) (choice, error) {
	// Some releases put the command in quotes.
	chosen, err := a.choice(strings.Trim(a.given.Get("npm_lifecycle_script"), `'"`), a.given.Get("PWD"))
	if err != nil {
		return chosen, err
	}
	usersCache, err := n.usersCache(a, cache)
	if err != nil {
		return choice{}, err
	}
	chosen.Env = append(chosen.Env.With("PWD", chosen.Dir).With("npm_config_cache", usersCache), n.yes...)
	chosen.Lock = n.lockOf(cache)

	prefix := a.given.Get("npm_config_global_prefix")
	global, modules := filepath.Join(prefix, "lib", "node_modules"), filepath.Dir(filepath.Dir(chosen.Bin))
	if modules == filepath.Clean(prefix) {
		modules = global
	}
	manifest := filepath.Join(n.name, "package.json")
	chosen.Release = readNodeRelease(filepath.Join(modules, manifest))
	chosen.Files = append(chosen.Files, filepath.Join(modules, manifest), filepath.Join(modules, ".package-lock.json"),
		filepath.Join(prefix, "bin"), filepath.Join(global, manifest), n.path(newestLink),
		a.given.Get("npm_config_userconfig"), a.given.Get("npm_config_globalconfig"))

	// npx installs into CACHE/_npx/HASH/node_modules.
	installed := filepath.Dir(modules)
	fromCache := filepath.Base(filepath.Dir(installed)) == "_npx"
	if fromCache {
		chosen.Files = append(chosen.Files, filepath.Join(usersCache, "_npx", filepath.Base(installed), "node_modules", manifest))
	}
	// By its bare name, any copy of the project's or a global one will do.
	chosen.Moves = !n.pinsNodeVersion() && (fromCache || n.spec != n.name) && a.given.Get("npm_config_prefer_offline") != "true"
	return chosen, nil
}
