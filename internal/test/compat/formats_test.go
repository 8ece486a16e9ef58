//go:build linux

package compat

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpherd/mcpherd/internal/remote/oauth/oauthtest"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

var formats = map[string]format{
	"catalog":  {writeCatalog, openCatalog},
	"installs": {writeInstalls, openInstalls},
	"ledger":   {writeLedger, openLedger},
	"logins":   {writeLogin, openLogin},
	"logs":     {writeLog, openLog},
	"osv":      {writeVerdict, openVerdict},
	"schemas":  {writeSchema, openSchema},
	"token":    {writeToken, openToken},
}

// A program that is found off the PATH leaves no path or date in its entry's key.
func writeCatalog(m *machine) []string {
	m.install(testkit.Server(m.t), "home/.local/bin/catalogued")
	m.WriteConfig(serverBlock("s", "stdio-watchdog", "", "catalogued", "-tools", "remembered"))
	m.must("tools")
	return []string{"config.hcl", "state/catalog"}
}

// The program is gone, so only the catalogue can answer.
func openCatalog(m *machine) {
	client := m.Start(m.binary, "serve", "--stdio")
	client.Initialize("{}")
	for method, phrase := range map[string]string{
		"tools/list": "s__remembered", "prompts/list": "s__greet", "resources/list": "test://greeting", "resources/templates/list": "test://items/{id}",
	} {
		wantPhrase(m.t, string(client.Result(method, "")), phrase)
	}
}

const (
	clientFile  = "mcp.json"
	clientEntry = `{"mcpServers": {
  "notes": {"command": %q, "args": ["-name", "notes"], "env": {"API_TOKEN": "s3cret"}}
}}
`
)

func installPrograms(m *machine) (original string) {
	m.binary = m.install(m.binary, "bin/mcpherd")
	return fmt.Sprintf(clientEntry, m.install(testkit.Server(m.t), "bin/server"))
}

func writeInstalls(m *machine) []string {
	m.must("install", "cursor", m.Write(clientFile, installPrograms(m)))
	return []string{"config.hcl", clientFile, "state/installs"}
}

func openInstalls(m *machine) {
	original := installPrograms(m)
	entry := rawjson.Value(readFile(m.t, m.Dir, clientFile)).Get("mcpServers", "notes")
	cmd := m.Command(entry.Get("command").Text())
	for arg := range entry.Get("args").Elements() {
		cmd.Args = append(cmd.Args, arg.Text())
	}
	for name, value := range entry.Get("env").Members() {
		cmd.Env = append(cmd.Env, name.Text()+"="+value.Text())
	}
	m.t.Cleanup(func() { m.must("stop") })
	client := m.StartCommand(cmd)
	client.Initialize("{}")
	wantPhrase(m.t, client.Info("info").Env["API_TOKEN"], "s3cret")

	m.must("uninstall", "cursor", clientFile)
	wantPhrase(m.t, readFile(m.t, m.Dir, clientFile), original)
}

var containerID = strings.Repeat("c0ffee00", 8)

// engine stands in for Docker. Its one container runs the test server, and exists
// while the file "container" does, which lists the filters that find it.
func (m *machine) engine() string {
	return m.script("bin/docker", fmt.Sprintf(`id=%s
cd '%s' && ! test -e engine-is-down || exit 1
case $1 in
run)
	echo id=$id >container
	for argument; do
		case $flag in
		--label) echo "label=$argument" >>container ;;
		--cidfile) echo $id >"$argument" ;;
		esac
		flag=$argument
	done
	exec '%s' -ignore-eof ;;
ps)
	for filter; do :; done
	! grep -qsxF -e "$filter" container || echo $id ;;
rm) rm container ;;
esac`, containerID, m.Dir, testkit.Server(m.t)))
}

func writeLedger(m *machine) []string {
	_ = m.abandon(m.binary, m.engine(), "run", "image").Signal(os.Kill)
	return []string{"container", "state/ledger"}
}

func openLedger(m *machine) {
	m.engine()
	wantPhrase(m.t, m.must("reap"), "container "+containerID[:12]+" of abandoned")
	if left, _ := filepath.Glob(m.Path("state/ledger/*/*")); len(left) > 0 {
		m.t.Errorf("the ledger still holds %q", left)
	}
}

// Logins and verdicts are filed under a URL, so their servers have a fixed one.
const (
	fixedAddress = "127.77.17.1:27717"
	fixedURL     = "http://" + fixedAddress
)

func (m *machine) serveAtFixedURL(handler http.Handler) {
	server := &httptest.Server{Config: &http.Server{Handler: handler}}
	testkit.Eventually(m.t, fixedAddress+" is free", func() bool {
		var err error
		server.Listener, err = net.Listen("tcp", fixedAddress)
		return err == nil
	})
	server.Start()
	m.t.Cleanup(server.Close)
}

func writeLogin(m *machine) []string {
	server := oauthtest.New(m.t, http.NotFoundHandler(), func(*http.Request) string { return "read" })
	server.URL = fixedURL
	m.serveAtFixedURL(server.Config.Handler)
	login := m.Start("/bin/sh", "-c", `exec "$0" login --no-browser "$1" >&2`, m.binary, fixedURL+"/mcp")
	var address string
	testkit.Eventually(m.t, "the login's address", func() bool {
		address = regexp.MustCompile(`http\S+/authorize\S+\n`).FindString(login.Stderr())
		return address != ""
	})
	oauthtest.User{TB: m.t}.Visit(strings.TrimSpace(address))
	if login.Wait() != 0 {
		m.t.Fatal(login.Stderr())
	}
	return []string{"state/logins"}
}

// The access token is refused, so a list takes all that a refresh needs.
func openLogin(m *machine) {
	files, _ := filepath.Glob(m.Path("state/logins/*.json"))
	stored := rawjson.Value(readFile(m.t, files[0])).Get("login")
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		wantPhrase(m.t, id+":"+secret, stored.Get("client", "id").Text()+":"+stored.Get("client", "secret").Text())
		for _, field := range []string{"refresh_token", "resource"} {
			wantPhrase(m.t, r.PostFormValue(field), stored.Get(field).Text())
		}
		oauthtest.JSON(http.StatusOK, `{"access_token":"fresh","token_type":"Bearer"}`)(w, r)
	})
	server := sdk.NewServer(&sdk.Implementation{Name: "remote"}, nil)
	server.AddTool(&sdk.Tool{Name: "guarded", InputSchema: map[string]string{"type": "object"}}, nil)
	guarded := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer fresh" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		guarded.ServeHTTP(w, r)
	})
	m.serveAtFixedURL(mux)

	m.WriteConfig(fmt.Sprintf("server \"remote\" {\n transport \"http\" { url = %q }\n}\n", fixedURL+"/mcp"))
	wantPhrase(m.t, m.must("tools"), "guarded")
}

// A label that is no file name has a digest in its log's name.
func writeLog(m *machine) []string {
	m.WriteConfig(serverBlock("my notes", "stdio-watchdog", "", m.install(testkit.Server(m.t), "bin/server"), "-stderr", "last words"))
	m.must("tools")
	return []string{"state/logs"}
}

func openLog(m *machine) { wantPhrase(m.t, m.must("logs", "my notes"), "last words") }

func callMalware(m *machine, osv http.HandlerFunc) {
	m.serveAtFixedURL(osv)
	check := fmt.Sprintf("malware_check = true\nenv = { MCPHERD_OSV_URL = %q }", fixedURL)
	m.WriteConfig(serverBlock("s", "stdio-watchdog", check, m.script("bin/npx", "exit 1"), "evil@1.0.0"))
	wantPhrase(m.t, m.Run(m.binary, "call", "s", "echo").Stderr, "MAL-2026-1")
}

func writeVerdict(m *machine) []string {
	callMalware(m, oauthtest.JSON(http.StatusOK, `{"vulns":[{"id":"MAL-2026-1"}]}`))
	return []string{"state/osv"}
}

func openVerdict(m *machine) { callMalware(m, http.NotFound) }

// A schema is filed under its plugin's digest, and a script's never changes.
func validateWithPlugin(m *machine) {
	plugin := m.script("bin/plugin", `exec "$HOME/plugin"`)
	m.WriteConfig(fmt.Sprintf("plugin \"careless\" { command = %q }\n", plugin) + serverBlock("s", "careless", `motto = "kept"`, "server"))
	m.must("validate")
}

func writeSchema(m *machine) []string {
	m.install(testkit.Program(m.t, "internal/test/e2e/testdata/plugin"), "home/plugin")
	validateWithPlugin(m)
	return []string{"state/schemas"}
}

// The plugin is gone, so only the stored schema can answer.
func openSchema(m *machine) { validateWithPlugin(m) }

func writeToken(m *machine) []string {
	m.WriteConfig("")
	m.serve()
	return []string{"config.hcl", "state/listener-token"}
}

func openToken(m *machine) {
	token := strings.TrimSpace(readFile(m.t, m.StateDir, "listener-token"))
	if page := fetch(m.t, http.MethodGet, m.serve()+"/metrics", "", http.Header{"Authorization": {"Bearer " + token}}); page.status != http.StatusOK {
		m.t.Errorf("the token was refused: %+v", page)
	}
}
