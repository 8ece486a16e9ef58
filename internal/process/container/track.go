package container

import (
	"cmp"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/process/cmdline"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

// The flags without a value, of both engines. They are few and seldom added to.
const (
	globalSwitches = `-D --debug --tls --tlsverify -r --remote --noout --syslog --transient-store -h --help -v --version`
	runSwitches    = `-d --detach -i --interactive -t --tty -P --publish-all -q --quiet --rm --rmi --init --privileged
		--read-only --read-only-tmpfs --sig-proxy --no-healthcheck --oom-kill-disable --disable-content-trust --use-api-socket
		--env-host --http-proxy --no-hosts --no-hostname --passwd --replace --rootfs --tls-verify --unsetenv-all --help`
)

// IsEngine reports whether a program is one whose containers [Track] follows.
func IsEngine(program string) bool {
	return slices.Contains([]string{"docker", "podman", "podman-remote"}, cmdline.Program(program))
}

// Track returns nil unless cmd runs a container. If it does, Track adds the
// label by which that container will be known, with the marker in cmd.Env. It
// asks for no id file: an engine that is a snap cannot write to a hidden folder.
func Track(cmd *exec.Cmd) *Container {
	if !IsEngine(cmd.Path) {
		return nil
	}
	args := cmd.Args[1:]
	_, rest := cmdline.Switches(globalSwitches).Split(args)
	global := slices.Clone(args[:len(args)-len(rest)])
	if len(rest) > 0 && rest[0] == "container" {
		rest = rest[1:]
	}
	if len(rest) == 0 || rest[0] != "run" {
		return nil
	}
	rest = rest[1:]
	flags, _ := cmdline.Switches(runSwitches).Split(rest)

	env := environ.Env(cmd.Env)
	c := &Container{Engine: Engine{
		Path: cmd.Path, Flags: global, Dir: cmd.Dir,
		Env: env.Matching(strings.Fields(daemonVariables)).Sorted(), Marker: env.Get(proc.MarkerVariable),
	}}
	for _, value := range flags.Values("--rm") {
		c.Volumes, _ = strconv.ParseBool(cmp.Or(value, "true")) // The engine refuses any other value.
	}
	cmd.Args = slices.Concat(cmd.Args[:len(cmd.Args)-len(rest)], []string{"--label", c.Engine.label()}, rest)
	return c
}
