package osv

import (
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/process/cmdline"
)

// The flags that take a value. Such a value is neither the package nor OSV's business.
const (
	npmFlags = `--package -c --call -w --workspace -C --prefix -L --location --registry --reg --cache --userconfig --globalconfig
		--loglevel --logs-dir --logs-max --node-options --script-shell --shell --tag --before --enjoy-by --scope --otp --_auth
		--min-release-age --min-release-age-exclude --proxy --https-proxy --noproxy --ca --cafile --cert --key --local-address
		--include --omit --only --also --os --cpu --libc --install-strategy --audit-level --auth-type --git --node-gyp --umask
		--allow-directory --allow-file --allow-git --allow-remote --allow-scripts --cache-max --cache-min --maxsockets
		--fetch-retries --fetch-retry-factor --fetch-retry-maxtimeout --fetch-retry-mintimeout --fetch-timeout
		--replace-registry-host --user-agent`
	// To npm itself, -p means --parseable.
	npxFlags = npmFlags + ` -p -n --node-arg --npm`
	uvFlags  = `--from -w --with --with-editable --with-requirements -c --constraints --constraint -b --build-constraints
		--overrides --override --env-file -p --python --python-platform --python-preference --torch-backend
		--index --default-index -i --index-url --extra-index-url -f --find-links --index-strategy --keyring-provider
		-P --upgrade-package --upgrade-group --resolution --prerelease --prerelease-package --fork-strategy
		--exclude-newer --exclude-newer-package --reinstall-package --refresh-package --link-mode
		-C --config-setting --config-settings --config-settings-package --no-binary-package --no-build-package
		--no-build-isolation-package --no-sources-package --no-editable-package --extra --no-extra --group --no-group
		--only-group --package --cache-dir --color --allow-insecure-host --trusted-host --directory --project --config-file`
	pipxFlags = `--spec --with --python -i --index-url --pip-args --backend --fetch-python`
	envFlags  = `-u --unset -C --chdir -S --split-string -a --argv0 -P`
	// maxWrappers is how deep commands may be nested in each other.
	maxWrappers = 16
)

var python = lazy.Regexp(`^(?:py|python|pypy)[\d.]*(?:@.*)?$`)

// releasesOf lists the packages that a command line would fetch and run.
func releasesOf(argv []string) []release {
	var releases []release
	commands := [][]string{argv}
	for range maxWrappers {
		var inner [][]string
		for _, command := range commands {
			found, nested := inspect(command)
			for _, r := range found {
				if !slices.Contains(releases, r) {
					releases = append(releases, r)
				}
			}
			inner = append(inner, nested...)
		}
		commands = inner
	}
	return releases
}

// inspect returns what one command fetches, and the commands that it runs in turn.
func inspect(argv []string) (releases []release, nested [][]string) {
	if len(argv) == 0 {
		return nil, nil
	}
	switch args := argv[1:]; cmdline.Program(argv[0]) {
	case "npx":
		flags, command := cmdline.Valued(npxFlags).Split(args)
		return npmExec(flags.Values("-p", "--package"), flags, command)
	case "npm":
		return inspectNpm(args)
	case "uvx":
		return uvToolRun(args)
	case "uv":
		return inspectUv(args)
	case "pipx":
		return inspectPipx(args), nil
	default:
		return nil, unwrap(argv)
	}
}

// inspectNpm reads flags up to "--", even between operands, unlike npx.
func inspectNpm(args []string) ([]release, [][]string) {
	var flags cmdline.Flags
	var operands, verbatim []string
	if end := slices.Index(args, "--"); end >= 0 {
		args, verbatim = args[:end], args[end+1:]
	}
	for len(args) > 0 {
		read, rest := cmdline.Valued(npmFlags).Split(args)
		flags, operands, args = append(flags, read...), append(operands, head(rest)...), rest[len(head(rest)):]
	}
	if command, ok := subcommand(append(operands, verbatim...), "exec", "x"); ok {
		return npmExec(flags.Values("--package"), flags, command)
	}
	return nil, nil
}

func npmExec(packages []string, flags cmdline.Flags, command []string) ([]release, [][]string) {
	scripts := flags.Values("-c", "--call")
	if len(packages) == 0 && len(scripts) == 0 {
		return npmReleases(head(command)...), nil
	}
	return npmReleases(packages...), append(splitScript(strings.Join(scripts, ";")), command)
}

func inspectUv(args []string) ([]release, [][]string) {
	_, args = cmdline.Valued(uvFlags).Split(args)
	if args, ok := subcommand(args, "run"); ok {
		flags, command := cmdline.Valued(uvFlags).Split(args)
		return pythonReleases(flags.Values("-w", "--with")...), [][]string{command}
	}
	if args, ok := subcommand(args, "tool"); ok {
		_, args = cmdline.Valued(uvFlags).Split(args)
		if args, ok := subcommand(args, "run", "uvx"); ok {
			return uvToolRun(args)
		}
	}
	return nil, nil
}

func uvToolRun(args []string) ([]release, [][]string) {
	flags, command := cmdline.Valued(uvFlags).Split(args)
	specs, with := flags.Values("--from"), flags.Values("-w", "--with")
	if len(specs) > 0 || len(command) == 0 || python().MatchString(command[0]) {
		return pythonReleases(append(specs, with...)...), [][]string{command}
	}
	return pythonReleases(append([]string{command[0]}, with...)...), nil
}

func inspectPipx(args []string) []release {
	_, args = cmdline.Valued(pipxFlags).Split(args)
	args, ok := subcommand(args, "run")
	if !ok {
		return nil
	}
	flags, command := cmdline.Valued(pipxFlags).Split(args)
	specs := flags.Values("--spec")
	if len(specs) == 0 && len(command) > 0 && len(flags.Values("--path")) == 0 && !strings.HasSuffix(command[0], ".py") {
		specs = command[:1]
	}
	return pythonReleases(slices.Concat(specs, flags.Values("--with"))...)
}

func subcommand(args []string, names ...string) (rest []string, ok bool) {
	if len(args) == 0 || !slices.Contains(names, args[0]) {
		return nil, false
	}
	return args[1:], true
}

func head(args []string) []string { return args[:min(1, len(args))] }
