// Package install points clients' entries at mcpherd, and back again.
//
// Whatever in an entry refers to a variable or may be a secret stays in the
// client's file, among the entry's variables. The client so expands it by its own
// rules, and the configuration only names it.
package install

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/process/environ"
)

// A Planner decides what becomes of entries.
type Planner struct {
	// Binary, ConfigPath and StateDir are absolute.
	Binary, ConfigPath, StateDir string
	// ConfigIsDefault says that a client finds the configuration without being told.
	ConfigIsDefault bool
	// OS is as runtime.GOOS.
	OS string
	// Config gets the servers.
	Config *serverblock.File
	// Known, if set, returns the server that an entry like this one became before.
	Known func(*Plan) (serverblock.Placed, bool)
	Share bool
	// Env and Dir stand in for the client's.
	Env environ.Env
	Dir string
}

// A Plan is what becomes of one entry.
type Plan struct {
	Entry *dialect.Entry
	// Server is zero if the entry becomes "mcpherd run", which needs no configuration.
	Server serverblock.Placed
	Origin Origin
	// Ambient are the client's variables that the server seems to read unannounced.
	Ambient []string
	// Preview is the new server's HCL, without what may be a secret.
	Preview string

	policy serverblock.Policy
	// words is the entry's new command line.
	words []string
	// added are its new variables, and forwarded those that Codex must pass on.
	added     []variable
	forwarded []string
}

// A variable is one that is added to an entry. Its Path, if any, is where in the
// entry it was moved from.
type variable struct {
	name  string
	value dialect.Text
}

// Variable returns how the changed entry will write one of its variables.
func (plan *Plan) Variable(name string) string {
	if i := slices.IndexFunc(plan.added, func(v variable) bool { return v.name == name }); i >= 0 {
		return plan.added[i].value.Written
	}
	return plan.Entry.Variable(name)
}

// Plan returns why not, if the entry is to stay as it is. A team's entry must work
// on other machines, so it refers to nothing on this one.
func (p Planner) Plan(e *dialect.Entry, team bool) (*Plan, error) {
	if err := p.objection(e, team); err != nil {
		return nil, err
	}
	plan := &Plan{Entry: e, policy: serverblock.PolicyFor(e, p.Share)}
	if team {
		plan.runWith("mcpherd")
		return plan, nil
	}
	// An entry that moves HOME would otherwise move the state folder too.
	if p.Env.Get(state.DirVariable) != "" || declares(e, dialect.HomeVariable()) {
		plan.added = []variable{{state.DirVariable, dialect.Plain(p.StateDir)}}
	}
	direct := *plan
	served := p.served(plan)
	block, err := serverblock.New(served, plan.policy)
	if err == nil && p.alters(plan) {
		err = errors.New("its client would alter a value that has to move among its variables")
	}
	if err != nil && e.IsRemote() {
		return nil, err
	}
	if err != nil || !p.fitsHCL(e) {
		direct.runWith(p.Binary)
		return &direct, nil
	}

	plan.Origin = originOf(e, served)
	known := false
	if p.Known != nil {
		plan.Server, known = p.Known(plan)
	}
	if !known {
		plan.Server = p.Config.Add(block)
	}
	plan.words = p.connect(plan.Server.Name, e.Project, slices.ContainsFunc(e.Env, movesConfig))
	if masked, err := serverblock.New(hidden(served), plan.policy); err == nil && plan.Server.HCL != "" {
		plan.Preview = masked.Text(plan.Server.Label, plan.Server.Name)
	}
	return plan, nil
}

// OwnVariables returns those that a new entry needs for mcpherd itself.
func (p Planner) OwnVariables() map[string]string {
	if p.Env.Get(state.DirVariable) == "" {
		return nil
	}
	return map[string]string{state.DirVariable: p.StateDir}
}

// Connect returns the command line of an entry for a server.
func (p Planner) Connect(server, project string) []string { return p.connect(server, project, false) }

func (p Planner) connect(server, project string, nameConfig bool) []string {
	words := []string{p.Binary, "connect"}
	// Cursor is said to split arguments at spaces, and on macOS the default path has one.
	if !p.ConfigIsDefault || nameConfig {
		words = append(words, "--config", p.ConfigPath)
	}
	if project != "" {
		words = append(words, "--workspace", project)
	}
	if strings.HasPrefix(server, "-") {
		words = append(words, "--")
	}
	return append(words, server)
}

func (p Planner) objection(e *dialect.Entry, team bool) error {
	// These keys are the client's own business, whatever the server's transport.
	const harmless = "description trust alwaysAllow autoApprove required tools sampling name icon version gallery"
	unknown := slices.IndexFunc(e.Unread, func(key string) bool {
		key, _, _ = strings.Cut(key, ".")
		return !slices.Contains(strings.Fields(harmless), key)
	})
	switch {
	case e.Err != nil:
		return e.Err
	case e.Off != "":
		return errors.New(e.Off)
	case e.Confined != "":
		return fmt.Errorf("mcpherd would run it outside what %s sets up", e.Confined)
	case e.Debugged:
		return errors.New("its dev settings need the client to start the server itself")
	case e.OAuth != nil:
		return errors.New("its login belongs to the client")
	case e.IsRemote() && team:
		return errors.New("it is remote, so it has no process to leak")
	case e.IsRemote() && unknown >= 0:
		return fmt.Errorf("mcpherd has nothing like its %s", e.Unread[unknown])
	}
	if _, err := exec.LookPath("mcpherd"); team && err != nil {
		return errors.New("a team's file must name mcpherd without a path, and it is not on PATH")
	}
	return nil
}

func movesConfig(v dialect.Pair) bool {
	return slices.Contains([]string{"HOME", "APPDATA", "XDG_CONFIG_HOME", "MCPHERD_CONFIG"}, v.Name)
}

var percentVariable = lazy.Regexp(`%\w+%`)

// alters reports whether the client would treat a moved value otherwise than it did
// in its old place. Among variables and headers, Gemini unescapes \$, and on Windows
// expands %NAME%.
func (p Planner) alters(plan *Plan) bool {
	return plan.Entry.Client == dialect.Gemini && slices.ContainsFunc(plan.added, func(v variable) bool {
		text := v.value.Written
		return !strings.HasPrefix(v.name, "MCPHERD_HEADER_") && (strings.Contains(text, `\$`) || p.OS == "windows" && percentVariable().MatchString(text))
	})
}

// fitsHCL reports whether the command line would reach the server as it does now.
func (p Planner) fitsHCL(e *dialect.Entry) bool {
	// Gemini keeps an unset $NAME in an argument, but empties it in a variable.
	keptIfUnset := func(part dialect.Part) bool {
		_, set := p.Env.Lookup(part.Value)
		return !set && part.Default != nil && *part.Default == "$"+part.Value
	}
	return !slices.ContainsFunc(e.CommandLine(), func(word dialect.Text) bool {
		return !norm.NFC.IsNormalString(word.Written) || slices.ContainsFunc(word.Parts, keptIfUnset)
	})
}

func (plan *Plan) runWith(binary string) {
	plan.words = []string{binary, "run"}
	if idle := plan.policy.IdleTimeout; idle > 0 {
		plan.words = append(plan.words, "--idle-timeout", serverblock.Duration(idle))
	}
	if plan.policy.RestartNotice {
		plan.words = append(plan.words, "--restart-notice")
	}
	if timeout := plan.Entry.ConnectTimeout; timeout > config.DefaultConnectTimeout {
		plan.words = append(plan.words, "--connect-timeout", serverblock.Duration(timeout))
	}
	if timeout := plan.Entry.Timeout; timeout > config.DefaultTimeout {
		plan.words = append(plan.words, "--timeout", serverblock.Duration(timeout))
	}
	plan.words = slices.Concat(plan.words, []string{"--"}, plan.Entry.Words())
}
