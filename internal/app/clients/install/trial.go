package install

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
	"github.com/mcpherd/mcpherd/internal/process/environ"
)

// A Trial is how the client would start an entry once it is changed.
type Trial struct {
	Dir string
	Env environ.Env
	// Run is the server of an entry that becomes "mcpherd run", without a label.
	Run config.Server
	// Secrets are values to keep out of any message about it.
	Secrets []string
}

// Trial expands the entry's references as far as can be done outside the client.
func (p Planner) Trial(plan *Plan) Trial {
	e := plan.Entry
	t := Trial{Dir: cmp.Or(e.Project, p.Dir), Env: p.Env}
	if !e.Client.PassesEnvironment() {
		t.Env = slices.Concat(p.Env.Safe(), p.Env.Matching(slices.Concat(e.PassEnv, plan.forwarded)))
	}
	for _, v := range e.Env {
		t.Env = t.Env.With(v.Name, p.expand(e, v.Value))
		t.Secrets = append(t.Secrets, t.Env.Get(v.Name))
	}
	for _, v := range plan.added {
		t.Env = t.Env.With(v.name, p.expand(e, v.value))
	}
	for _, pair := range t.Env {
		if name, value, _ := strings.Cut(pair, "="); redact.Name(name) && !strings.HasSuffix(name, "PWD") || slices.Contains(plan.forwarded, name) {
			t.Secrets = append(t.Secrets, value, strings.TrimPrefix(value, "Bearer "))
		}
	}
	if e.IsRemote() {
		t.Secrets = append(t.Secrets, p.expand(e, e.URL))
		return t
	}

	var words []string
	for _, word := range e.CommandLine() {
		words = append(words, p.expand(e, word))
	}
	for i, shown := range redact.Hide(words) {
		if shown != words[i] {
			t.Secrets = append(t.Secrets, words[i], words[i][strings.LastIndexAny(words[i], "= ")+1:])
		}
	}
	t.Dir = p.folder(e)
	t.Run = config.Server{
		Scope: config.ScopeSession, InheritEnv: true, ConnectTimeout: max(e.ConnectTimeout, config.DefaultConnectTimeout),
		Transport: config.Stdio{Command: words[0], Args: words[1:]},
	}
	return t
}

// Surroundings returns the folder and the variables that an entry's client would give it.
func (p Planner) Surroundings(e *dialect.Entry) (dir string, own environ.Env) {
	for _, v := range e.Env {
		// What only the client knows may be set in the shell instead.
		if !slices.ContainsFunc(v.Value.Parts, func(part dialect.Part) bool { return part.Kind == dialect.Private }) {
			own = own.With(v.Name, p.expand(e, v.Value))
		}
	}
	return p.folder(e), own
}

func (p Planner) folder(e *dialect.Entry) string {
	cwd := p.expand(e, e.Cwd)
	if filepath.IsAbs(cwd) {
		return cwd
	}
	return filepath.Join(cmp.Or(e.Project, p.Dir), cwd)
}

// expand leaves out what it cannot know. The server may well start without it.
func (p Planner) expand(e *dialect.Entry, text dialect.Text) string {
	var b strings.Builder
	for _, part := range text.Parts {
		switch part.Kind {
		case dialect.Literal:
			b.WriteString(part.Value)
		case dialect.Variable:
			value, set := p.Env.Lookup(part.Value)
			if !set && part.Default != nil {
				value = *part.Default
			}
			b.WriteString(value)
		case dialect.Workspace:
			b.WriteString(cmp.Or(e.Project, p.Dir))
		case dialect.File:
			b.WriteString(p.fileValue(e, part.Value))
		case dialect.Private, dialect.Secret:
		}
	}
	return b.String()
}

func (p Planner) fileValue(e *dialect.Entry, path string) string {
	const limit = 1 << 20
	if path != "" && path[0] == '~' && (len(path) == 1 || os.IsPathSeparator(path[1])) {
		path = filepath.Join(p.Env.Get(dialect.HomeVariable()), path[1:])
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(e.File), path)
	}
	content, _ := textfile.Read(path, limit) // The trial shows whether it matters.
	return strings.TrimSpace(string(content))
}
