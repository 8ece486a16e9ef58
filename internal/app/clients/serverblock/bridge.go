package serverblock

import (
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
)

// Unbridge turns "npx mcp-remote URL" into the remote server behind it, which
// needs no process. It returns any other entry as it is, as it does one with
// options that have no counterpart.
func Unbridge(e *dialect.Entry) *dialect.Entry {
	words := e.Words()
	if Program(words) != "mcp-remote" || e.EnvFile.Given() {
		return e
	}
	remote := *e
	remote.Command, remote.Args, remote.Env, remote.Cwd = dialect.Text{}, nil, nil, dialect.Text{}
	unused := slices.Clone(e.Env)
	for i := programIndex(words) + 1; i < len(words); i++ {
		switch word, hasValue := words[i], i+1 < len(words); {
		case word == "--allow-http":
		case word == "--transport" && hasValue:
			i++
			remote.SSE = words[i] == "sse-only"
		case word == "--header" && hasValue:
			i++
			name, value, _ := strings.Cut(words[i], ":")
			remote.Headers = append(remote.Headers, dialect.Pair{Name: strings.TrimSpace(name), Value: bridgedHeader(e, value, &unused)})
		case strings.HasPrefix(word, "http") && !remote.URL.Given():
			remote.URL = e.CommandLine()[i]
		default:
			return e
		}
	}
	if !remote.URL.Given() || len(unused) > 0 {
		return e
	}
	return &remote
}

// bridgedHeader fills in ${NAME} from the entry's variables, as mcp-remote does.
func bridgedHeader(e *dialect.Entry, value string, unused *[]dialect.Pair) (header dialect.Text) {
	value = strings.TrimSpace(value)
	if text := e.Client.Parse(value); !text.IsLiteral() && e.Client != dialect.ClaudeCode {
		return text
	}
	for _, part := range dialect.ClaudeCode.Parse(value).Parts {
		named := func(v dialect.Pair) bool { return part.Kind == dialect.Variable && v.Name == part.Value }
		if i := slices.IndexFunc(e.Env, named); i >= 0 {
			header.Parts = append(header.Parts, e.Env[i].Value.Parts...)
			*unused = slices.DeleteFunc(*unused, named)
		} else {
			header.Parts = append(header.Parts, part)
		}
	}
	return header
}
