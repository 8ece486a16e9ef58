package serverblock_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
)

func bridged(args string, env ...dialect.Pair) *dialect.Entry {
	e := &dialect.Entry{Client: dialect.ClaudeDesktop, Name: "site", Command: dialect.Plain("npx"), Env: env}
	for arg := range strings.FieldsSeq("-y mcp-remote " + args) {
		e.Args = append(e.Args, dialect.Plain(arg))
	}
	return e
}

// unbridged returns the transport block for mcp-remote with these arguments, on one line.
func unbridged(t *testing.T, args string, env ...dialect.Pair) string {
	e := serverblock.Unbridge(bridged(args, env...))
	block, err := serverblock.New(e, serverblock.PolicyFor(e, false))
	if err != nil {
		t.Fatal(err)
	}
	var file serverblock.File
	file.Join(block)
	_, transport, _ := strings.Cut(strings.Join(strings.Fields(file.Added()), " "), "transport ")
	transport, _, _ = strings.Cut(transport, " } lifecycle")
	return transport
}

func TestTheLoginOptionsOfABridgeBecomeKeys(t *testing.T) {
	const address = "https://mcp.example.com/mcp"
	host := map[bool]string{true: "127.0.0.1", false: "localhost"}[runtime.GOOS == "windows"]
	for args, want := range map[string]string{
		"--debug --allow-http --auth-timeout 60": ``,
		"9696 --host 127.0.0.1":                  `redirect_host = "127.0.0.1" redirect_port = 9696`,
		"--device-code --use-id-token":           `grant = "device_code" use_id_token = true`,

		"--resource https://one.example/":                              `account = "site" resource = "https://one.example/"`,
		"--resource https://one.example/ --disable-resource-parameter": `send_resource = false`,
		"--authorize-param access_type=offline":                        `account = "site" auth_params = { access_type = "offline" }`,
		`--static-oauth-client-metadata {"scope":"read"}`:              `scopes = ["read"]`,

		`--client-credentials --static-oauth-client-info {"client_id":"c","client_secret":"${KEY}"}`: `grant = "client_credentials" client_id = "c" client_secret = env("KEY")`,
		`3334 --static-oauth-client-info {"client_id":"c"}`: `client_id = "c" redirect_host = "` + host +
			`" redirect_port = 3334 redirect_path = "/oauth/callback" assume_pkce = true`,
	} {
		if want != "" {
			want = " oauth { " + want + " }"
		}
		if got := unbridged(t, address+" "+args); got != `"http" { url = "`+address+`"`+want {
			t.Errorf("%s:\n got %s\nwant %s", args, got, want)
		}
	}
	if got := unbridged(t, "http://intranet.example/mcp --allow-http"); !strings.Contains(got, "oauth { allow_http = true }") {
		t.Errorf("got %s", got)
	}
	if got := unbridged(t, address, dialect.Pair{Name: "MCP_REMOTE_CONFIG_DIR", Value: dialect.Plain("/work")}); !strings.Contains(got, `account = "site"`) {
		t.Errorf("got %s", got)
	}
}

func TestABridgeStaysIfItWouldLoseSomething(t *testing.T) {
	for _, args := range []string{
		"--ignore-tool what?", "--header ${LINE}", "--header-file relative", "--host laptop.example", "--authorize-param scope=all", "--resource",
		`--static-oauth-client-info {"client_id":"c"}`, "3334 --static-oauth-client-info @client.json", `--static-oauth-client-metadata {"client_name":"mine"}`,
	} {
		if got := unbridged(t, "https://mcp.example.com/mcp "+args); !strings.HasPrefix(got, `"stdio-watchdog"`) {
			t.Errorf("%s: got %s", args, got)
		}
	}
}

func TestIgnoredToolsStayHiddenInAnyCase(t *testing.T) {
	e := serverblock.Unbridge(bridged("https://mcp.example.com/mcp --ignore-tool delete* --ignore-tool *account"))
	tools := config.Tools{Exclude: e.Exclude}
	if !e.IsRemote() || tools.Allows("DeleteTask") || tools.Allows("getAccount") || !tools.Allows("undelete") {
		t.Errorf("got %q for %q", e.Exclude, e.Words())
	}
}

func TestTheHeadersOfABridge(t *testing.T) {
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "h")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return " --header-file " + path
	}
	for args, want := range map[string]string{
		"--header X-Site:one --header x-site:two":                                     `/mcp" headers = { x-site = "two" } oauth { account = "site" }`,
		"--header X-Api-Key:one":                                                      `headers = { X-Api-Key = "one" }`,
		"--header X-Site:one --header Authorization:old" + file("authorization: new"): `h" headers = { X-Site = "one" }`,
		file("Authorization: ${KEY}"):                                                 `stdio`,
		file("") + "-gone":                                                            `stdio`,
	} {
		got := unbridged(t, "https://mcp.example.com/mcp "+args)
		if !strings.HasSuffix(got, want) && !strings.HasPrefix(got, `"`+want) {
			t.Errorf("%s:\n got %s\nwant %s", args, got, want)
		}
	}
}

func TestABridgeKeepsItsAuthorities(t *testing.T) {
	got := unbridged(t, "https://mcp.example.com/mcp", dialect.Pair{Name: "NODE_EXTRA_CA_CERTS", Value: dialect.Plain("/vpn.pem")})
	if !strings.Contains(got, `ca_file = "/vpn.pem"`) {
		t.Errorf("got %s", got)
	}
}
