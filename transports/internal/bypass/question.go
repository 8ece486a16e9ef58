package bypass

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/process/proc"
)

const (
	// printEnv is what a launcher is given to run in the server's place.
	printEnv, printEnvFlag = "/usr/bin/env", "-0"
	// maxOutput is how much of a launcher's stdout or stderr is read.
	maxOutput = 4 << 20
	// ownVariables are those that the launchers and their runtimes set. Any other comes
	// from a source that is not watched, such as a preloaded dotenv, and may be a secret.
	ownVariables = "npm_* pnpm_* PNPM_* COREPACK_* PKG_EXECPATH NODE NODE_ENV NODE_OPTIONS NODE_PATH " +
		"HOME INIT_CWD EDITOR COLOR FORCE_COLOR UV UV_* __CF_*"
)

// errFailed is a launcher that has exited with an error.
var errFailed = errors.New("the launcher failed")

var (
	// credential matches a setting that is a secret by its name, or has a login in an address.
	credential = lazy.Regexp(`(?i)^[^=]*(?:auth|key|otp|pass|secret|token)[^=]*=|://[^/]*@|proxy=.*@`)
	// secretVariable captures a value that is too long to turn up in a setting by chance.
	secretVariable = lazy.Regexp(`(?i)^[^=]*(?:auth|key|pass|password|_pat|secret|token)=(.{8,})`)
)

// An answer is the environment in which a launcher would run the server.
type answer struct {
	asked, given environ.Env
	stderr       string
}

// question runs the launcher, with more variables. Its output goes to files, which
// unlike pipes need no end: an install script may leave a child behind.
func (c *invocation) question(ctx context.Context, argv []string, variables ...string) (answer, error) {
	a := answer{asked: slices.Concat(c.env, variables)}
	if err := ctx.Err(); err != nil {
		return a, err
	}
	stdout, err := os.CreateTemp(c.TempDir, "answer")
	if err != nil {
		return a, err
	}
	defer discard(stdout)
	stderr, err := os.CreateTemp(c.TempDir, "remarks")
	if err != nil {
		return a, err
	}
	defer discard(stderr)

	cmd := &exec.Cmd{Path: argv[0], Args: argv, Dir: c.dir, Env: a.asked, Stdout: stdout, Stderr: stderr}
	child, err := c.start(cmd)
	if err != nil {
		return a, err
	}
	a.asked = cmd.Env // What a sandbox adds is not the launcher's.
	defer child.Reap()
	select {
	case <-child.Exited():
		if exit := child.Exit(); !exit.Success {
			err = fmt.Errorf("%w: it %s", errFailed, exit.Description)
		}
	case <-ctx.Done():
		err = errors.Join(ctx.Err(), proc.Sweep{Tree: proc.Tree{Known: []proc.ID{child.ID}}, Grace: c.StopGrace}.Run())
	}
	a.given, a.stderr = strings.Split(contents(stdout), "\x00"), contents(stderr)
	return a, err
}

// install is a question that may change the launcher's cache, so the user hears of it.
func (c *invocation) install(ctx context.Context, release Release, argv []string, variables ...string) (answer, error) {
	if err := c.Vet(ctx, release); err != nil {
		return answer{}, refusal{err}
	}
	a, err := c.question(ctx, argv, variables...)
	fmt.Fprint(c.Log, a.stderr)
	return a, err
}

func contents(f *os.File) string {
	data, _ := io.ReadAll(io.NewSectionReader(f, 0, maxOutput))
	return string(data)
}

func discard(f *os.File) {
	_ = f.Close()
	_ = os.Remove(f.Name())
}

// folders returns what the launcher has put before PATH, up to the last separator.
func (a answer) folders() string {
	added, ok := strings.CutSuffix(a.given.Get("PATH"), ":"+a.asked.Get("PATH"))
	if !ok {
		return ""
	}
	return added + ":"
}

// choice finds the command among the launcher's own folders.
func (a answer) choice(command, dir string) (choice, error) {
	bin := environ.LookIn(filepath.SplitList(a.folders()), command)
	// What has no "#!" may need a shell to start it.
	if !plainCommand().MatchString(command) || !isScript(bin) {
		return choice{}, errDoubt
	}
	set := slices.DeleteFunc(a.given.Without("", "PATH", "PWD", "OLDPWD", "SHLVL", "_"), func(entry string) bool {
		return slices.Contains(a.asked, entry) || a.isSecret(entry)
	})
	if len(set.Without(strings.Fields(ownVariables)...)) > 0 {
		return choice{}, errDoubt
	}
	return choice{Bin: bin, Dir: dir, Env: set, Path: a.folders(), Files: []string{bin}}, nil
}

// isSecret reports a setting that npm exports, and that must not be stored. A program
// that needs it finds it where npm did. An .npmrc can put a variable into any setting.
func (a answer) isSecret(entry string) bool {
	quoted := func(variable string) bool {
		match := secretVariable().FindStringSubmatch(variable)
		return match != nil && strings.Contains(entry, match[1])
	}
	return strings.HasPrefix(entry, "npm_config_") && (credential().MatchString(entry) || slices.ContainsFunc(a.asked, quoted))
}
