package serverblock

import (
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/process/cmdline"
)

// These packages keep nothing in their process that belongs to one client.
const (
	// The first use no folder either.
	safeForAll = `mcp-server-time mcp-server-fetch @upstash/context7-mcp @modelcontextprotocol/server-github
		@modelcontextprotocol/server-brave-search @brave/brave-search-mcp-server github-mcp-server ghcr.io/github/github-mcp-server`
	safeInWorkspace = `@modelcontextprotocol/server-filesystem mcp-server-filesystem
		@modelcontextprotocol/server-memory mcp-server-memory mcp-server-git`
)

// A Policy is how an imported server is shared and stopped.
type Policy struct {
	Scope config.Scope
	// IdleTimeout is off if zero.
	IdleTimeout   time.Duration
	RestartNotice bool
	// Clients is nil for a server that all of them are to have.
	Clients []string
}

// PolicyFor chooses an entry's policy. With share, all but browsers are shared:
// two agents in one browser click on each other's pages.
func PolicyFor(e *dialect.Entry, share bool) Policy {
	p := Policy{Scope: config.ScopeSession, IdleTimeout: 15 * time.Minute, RestartNotice: true}
	words := e.Words()
	switch program := Program(words); {
	case isListed(safeForAll, program) && !e.Cwd.Given():
		p.Scope, p.RestartNotice = config.ScopeGlobal, false
	case isListed(safeForAll+" "+safeInWorkspace, program):
		p.Scope, p.RestartNotice = config.ScopeWorkspace, false
	case isBrowser(words) && isHeadless(e):
		p.IdleTimeout = time.Hour
	case isBrowser(words):
		p.IdleTimeout = 0 // Somebody may be working in its window.
	case share:
		p.Scope = config.ScopeWorkspace
	}
	if e.IdleTimeout != nil {
		p.IdleTimeout = *e.IdleTimeout
	}
	return p
}

func isListed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

// Program returns the package, image or program that a command line runs.
func Program(words []string) string {
	i := programIndex(words)
	if i == len(words) {
		return ""
	}
	name := words[i]
	if _, inside, ok := strings.Cut(strings.ReplaceAll(name, `\`, "/"), "node_modules/@"); ok {
		scope, rest, _ := strings.Cut(inside, "/")
		pkg, _, _ := strings.Cut(rest, "/")
		return "@" + scope + "/" + pkg
	}
	if i == 0 || strings.IndexAny(name, "/.~") == 0 {
		return cmdline.Program(name)
	}
	if version := strings.IndexAny(name[min(1, len(name)):], "@=:"); version >= 0 {
		name = name[:version+1]
	}
	return strings.ReplaceAll(name, "_", "-")
}

// programIndex passes launchers and their flags.
func programIndex(words []string) int {
	const (
		launchers = "cmd npx npm exec bunx pnpm yarn dlx uvx uv tool pipx run node python python3 docker podman"
		valued    = `-e --env --env-file -v --volume --mount --name --network --platform -u --user -w --workdir -p --package
			--registry --cache --prefix --userconfig --loglevel --python --with --from --spec --directory --project
			--index --default-index --index-url --extra-index-url`
	)
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case isListed(valued, word):
			i++
		case !strings.HasPrefix(word, "-") && word != "/c" && !isListed(launchers, cmdline.Program(word)):
			return i
		}
	}
	return len(words)
}

// isBrowser looks at the whole command line, since no list of wrappers and their
// flags is complete. Only a URL, or a path that seems to be data, does not count.
func isBrowser(words []string) bool {
	hints := strings.Fields("playwright puppeteer chrome chromium firefox selenium browser --headless")
	program := len(flatten(words[:min(programIndex(words)+1, len(words))]))
	for i, word := range flatten(words) {
		word = strings.ToLower(word)
		isPath := strings.IndexAny(word, `/\.~`) == 0 || strings.Index(word, `:\`) == 1 || strings.Contains(word, "://")
		isData := i >= program && isPath && !strings.Contains(word, "mcp") && !isListed(".js .mjs .cjs .ts .py .sh .jar .exe", path.Ext(word))
		if !isData && slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(word, hint) }) {
			return true
		}
	}
	return false
}

// flatten takes apart the scripts of "sh -c" and its like.
func flatten(words []string) []string {
	return strings.FieldsFunc(strings.Join(words, " "), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;&|()"'`, r) })
}

func isHeadless(e *dialect.Entry) bool {
	words := flatten(e.Words())
	if i := slices.Index(words, "--headless"); i >= 0 {
		return i+1 == len(words) || words[i+1] != "false"
	}
	return slices.Contains(words, "--headless=true") || isContainer(words) || slices.ContainsFunc(e.Env, func(v dialect.Pair) bool {
		value := strings.ToLower(strings.ReplaceAll(v.Value.Written, " ", ""))
		return strings.HasSuffix(v.Name, "HEADLESS") && (value == "true" || value == "1") || strings.Contains(value, `"headless":true`)
	})
}

func isContainer(words []string) bool {
	return len(words) > 0 && isListed("docker podman", cmdline.Program(words[0]))
}

// containerVariables returns the names in "docker run -e NAME", whose values the
// engine's command takes from its own environment.
func containerVariables(words []string) (names []string) {
	for i := 1; isContainer(words) && i < len(words); i++ {
		if (words[i-1] == "-e" || words[i-1] == "--env") && !strings.ContainsAny(words[i], "=$") {
			names = append(names, words[i])
		}
	}
	return names
}
