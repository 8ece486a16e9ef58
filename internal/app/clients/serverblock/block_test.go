package serverblock_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
	"github.com/mcpherd/mcpherd/internal/configfile"
)

// entry takes a + for a space inside a word.
func entry(name, line string) *dialect.Entry {
	e := &dialect.Entry{Client: dialect.Cursor, Name: name}
	for word := range strings.FieldsSeq(line) {
		e.Args = append(e.Args, dialect.Plain(strings.ReplaceAll(word, "+", " ")))
	}
	e.Command, e.Args = e.Args[0], e.Args[1:]
	return e
}

func load(t *testing.T, file *serverblock.File) *config.Config {
	cfg, diags := configfile.Parse([]byte(file.Merged().Text()), "/config.hcl", configfile.Options{})
	if diags.HasErrors() {
		t.Fatalf("%v in\n%s", diags, file.Added())
	}
	return cfg
}

func FuzzTextReachesTheServer(f *testing.F) {
	for _, text := range []string{"${A}", "$${A}", "$$${", "%{if}", "%%{", "$%{", "a$", "%", "$$", `"q" \n \\ \u0041`, "\r\n\t\x1b", "~}", "😀\U000e0001", "for"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// A drive letter before a tab is refused as a mistyped path.
		if !utf8.ValidString(text) || !norm.NFC.IsNormalString(text+"-"+text) || strings.Index(text, ":") == 1 || text == "" {
			return
		}
		e := entry(text, "server")
		e.Args = []dialect.Text{dialect.Plain(text), {Parts: []dialect.Part{{Value: text}, {Kind: dialect.Variable, Value: "V", Default: new("-")}, {Value: text}}}}
		e.Env = []dialect.Pair{{Name: text, Value: dialect.Text{Parts: []dialect.Part{{Kind: dialect.Variable, Value: "V", Default: &text}}}}}
		block, err := serverblock.New(e, serverblock.PolicyFor(e, false))
		if err != nil {
			t.Fatal(err)
		}
		var file serverblock.File
		file.Join(block)
		settings, err := load(t, &file).Servers[0].Transport.Settings(func(string) (string, bool) { return "", false })
		var got config.Stdio
		if err != nil || json.Unmarshal(settings, &got) != nil || !slices.Equal(got.Args, []string{text, text + "-" + text}) || got.Env[text] != text {
			t.Errorf("got %s, %v from\n%s", settings, err, file.Added())
		}
		if file.Join(block).HCL != "" {
			t.Error("it was added twice")
		}
	})
}

func TestPolicy(t *testing.T) {
	const usual = 15 * time.Minute
	for _, c := range []struct {
		line   string
		share  bool
		scope  config.Scope
		idle   time.Duration
		notice bool
	}{
		{"npx -y unknown", false, config.ScopeSession, usual, true},
		{"npx -y unknown", true, config.ScopeWorkspace, usual, true},
		{"npx -y wrapper mcp-server-time", false, config.ScopeSession, usual, true},
		{"npx -y @other/mcp-server-time", false, config.ScopeSession, usual, true},
		{"uvx mcp-server-time==1.0", false, config.ScopeGlobal, usual, false},
		{"python -m mcp_server_fetch", false, config.ScopeGlobal, usual, false},
		{"cmd /c npx.cmd -y @modelcontextprotocol/server-memory@latest", false, config.ScopeWorkspace, usual, false},
		{"node /x/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js /src/browser", false, config.ScopeWorkspace, usual, false},
		{"npx @playwright/mcp --headless", true, config.ScopeSession, time.Hour, true},
		{"docker run -i mcp/puppeteer", false, config.ScopeSession, time.Hour, true},
		{"npx chrome-devtools-mcp --headless=false", true, config.ScopeSession, 0, true},
		{"npx --registry https://example.com chrome-devtools-mcp@1.0.0", true, config.ScopeSession, 0, true},
		{"npx --unheard-of value @playwright/mcp", true, config.ScopeSession, 0, true},
		{"npx --registry https://example.com @upstash/context7-mcp", false, config.ScopeGlobal, usual, false},
		{"op run -- /opt/chrome-mcp/start", true, config.ScopeSession, 0, true},
		{"mise exec node@22 -- node /opt/browser/index.js", true, config.ScopeSession, 0, true},
		{"sh -c cd+/srv&&npx+@playwright/mcp+--headless;true", true, config.ScopeSession, time.Hour, true},
		{"npx notes /src/browser https://chrome.example.com", true, config.ScopeWorkspace, usual, true},
		{"npx @playwright/mcp", false, config.ScopeSession, 0, true},
	} {
		want := serverblock.Policy{Scope: c.scope, IdleTimeout: c.idle, RestartNotice: c.notice}
		if got := serverblock.PolicyFor(entry("s", c.line), c.share); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", c.line, got, want)
		}
	}
}

func TestNames(t *testing.T) {
	var file serverblock.File
	for _, c := range [][3]string{{"git", "a"}, {"other", "a"}, {"git", "b"}, {"git", "c"}, {"git", "a", "/one/app"}, {"git", "d", "/two/app"}, {"-io/x", "e"}} {
		e := entry(c[0], c[1])
		e.Project = c[2]
		block, err := serverblock.New(e, serverblock.PolicyFor(e, false))
		if err != nil {
			t.Fatal(err)
		}
		file.Join(block)
	}
	var got []string
	for _, s := range load(t, &file).Servers {
		got = append(got, s.Label+":"+s.Name)
	}
	if want := strings.Fields("git: git-cursor: git-cursor-2: git-app:git git-app-2:git io-x:"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
