package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
	"github.com/mcpherd/mcpherd/internal/process/cmdline"
)

// served returns the entry as the configuration is to have it.
func (p Planner) served(plan *Plan) *dialect.Entry {
	e := plan.Entry
	s := *e
	// The client goes on applying its filters and limits; ours must not be tighter.
	s.Include, s.Exclude = nil, nil
	if s.Timeout <= config.DefaultTimeout {
		s.Timeout = 0
	}
	if s.ConnectTimeout <= config.DefaultConnectTimeout {
		s.ConnectTimeout = 0
	}
	if e.Project == "" {
		s.Cwd = dialect.Text{} // The client starts connect there.
	}

	s.Env, s.Args, s.Headers, s.Inherits = nil, nil, nil, !e.IsRemote()
	plan.Ambient = p.ambient(e)
	s.PassEnv = slices.Concat(e.PassEnv, plan.Ambient)
	for _, v := range e.Env {
		s.PassEnv = append(s.PassEnv, v.Name)
	}
	s.Command = plan.keep("COMMAND", e.Command, false)
	words := e.Words()
	for i, arg := range e.Args {
		s.Args = append(s.Args, plan.keep(fmt.Sprint("ARG_", i+1), arg, redact.Word(words, i+1)))
	}
	s.Cwd, s.EnvFile = plan.keep("CWD", s.Cwd, false), plan.keep("ENV_FILE", e.EnvFile, false)
	s.URL = plan.keep("URL", e.URL, redact.Value(e.URL.Written))
	s.CAFile = plan.keep("CA_FILE", e.CAFile, false)
	s.ClientCert, s.ClientKey = plan.keep("CLIENT_CERT", e.ClientCert, false), plan.keep("CLIENT_KEY", e.ClientKey, false)
	for _, header := range e.Headers {
		header.Value = plan.keep("HEADER_"+serverblock.VariableName(header.Name), header.Value, true)
		s.Headers = append(s.Headers, header)
	}
	return &s
}

// keep moves a value into a variable of the entry if the client has to expand it
// or it is a secret, and returns what stands for it in the configuration.
func (plan *Plan) keep(name string, value dialect.Text, isSecret bool) dialect.Text {
	if value.Written == "" {
		for _, part := range value.Parts {
			if part.Kind == dialect.Variable {
				plan.forwarded = append(plan.forwarded, part.Value)
			}
		}
		return value
	}
	if value.IsLiteral() && !isSecret {
		return value
	}
	name = "MCPHERD_" + name
	for declares(plan.Entry, name) || slices.ContainsFunc(plan.added, func(v variable) bool { return v.name == name }) {
		name += "_"
	}
	plan.added = append(plan.added, variable{name, value})
	return dialect.Env(name)
}

// ambient guesses which of the client's variables the server reads unannounced:
// those named after it, such as GITHUB_TOKEN, and those of common tools.
func (p Planner) ambient(e *dialect.Entry) (names []string) {
	if e.IsRemote() || !e.Client.PassesEnvironment() {
		return nil
	}
	globs := strings.Fields("SSH_AUTH_SOCK KUBECONFIG VIRTUAL_ENV PYTHONPATH JAVA_HOME")
	tools := map[string]string{"NPX": "NPM_", "UVX": "UV_", "PIPX": "PIP_", "AWSLABS": "AWS_", "POSTGRES": "PG"}
	for word := range strings.SplitSeq(serverblock.VariableName(e.Name+" "+cmdline.Program(e.Command.Written)+" "+serverblock.Program(e.Words())), "_") {
		if tool, ok := tools[word]; ok {
			globs = append(globs, tool+"*")
		}
		if len(word) > 2 && !slices.Contains([]string{"MCP", "MCPHERD", "SERVER", "CLAUDE"}, word) {
			globs = append(globs, word+"_*")
		}
	}
	for _, pair := range p.Env.Matching(globs) {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, name)
	}
	return names
}

func declares(e *dialect.Entry, name string) bool {
	return slices.ContainsFunc(e.Env, func(v dialect.Pair) bool { return v.Name == name })
}

// hidden returns a copy of e that is safe to show.
func hidden(e *dialect.Entry) *dialect.Entry {
	shown, words := *e, redact.Hide(e.Words())
	shown.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		if arg.IsLiteral() {
			shown.Args[i] = dialect.Plain(words[i+1])
		}
	}
	if e.IsRemote() && e.URL.IsLiteral() {
		shown.URL = dialect.Plain(redact.HideURL(e.URL.Written))
	}
	return &shown
}
