package configfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/configfile"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	secret = "s3cr3t"
	stdio  = "\ntransport \"stdio-direct\" { command = \"x\" }\n"
)

func environment(vars map[string]string) config.LookupEnv {
	return func(name string) (string, bool) {
		value, ok := vars[name]
		return value, ok
	}
}

var options = configfile.Options{Schema: schemaOf, LookupEnv: environment(map[string]string{"SECRET": secret, "IDLE": "90"})}

func schemaOf(p config.Plugin) (shared.Schema, error) {
	if p.Command == "broken" {
		return shared.Schema{}, errors.New("it exited")
	}
	return shared.Schema{Fields: []shared.Field{
		{Name: "port", Type: shared.TypeNumber},
		{Name: "count", Type: shared.TypeInteger},
		{Name: "pause", Type: shared.TypeDuration},
		{Name: "buffer", Type: shared.TypeSize},
		{Name: "mode", Type: shared.TypeChoice, Choices: []string{"fast", "safe"}},
		{Name: "token", Type: shared.TypeString, Secret: true},
		{Name: "login", Type: shared.TypeBlock, Fields: []shared.Field{{Name: "user", Type: shared.TypeString, Required: true}}},
	}}, nil
}

func printed(t *testing.T, diags hcl.Diagnostics) string {
	t.Helper()
	var out strings.Builder
	if err := configfile.WriteDiagnostics(&out, diags); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func loadIn(t *testing.T, dir, text string, opts configfile.Options) (*config.Config, hcl.Diagnostics) {
	t.Helper()
	path := filepath.Join(dir, "config.hcl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return configfile.Load(path, opts)
}

func load(t *testing.T, text string) (*config.Config, hcl.Diagnostics) {
	t.Helper()
	return loadIn(t, t.TempDir(), text, options)
}

func mustLoad(t *testing.T, dir, text string) *config.Config {
	t.Helper()
	c, diags := loadIn(t, dir, text, options)
	if len(diags) > 0 {
		t.Fatal(printed(t, diags))
	}
	return c
}

func assertEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestEveryKey(t *testing.T) {
	dir, digest := t.TempDir(), strings.Repeat("aB", 32)
	c := mustLoad(t, dir, `
listener {
  address         = "[::1]:80"
  auth            = "token"
  token           = env("SECRET")
  allowed_hosts   = ["a.test"]
  allowed_origins = ["https://a.test"]
  tls_cert        = "c.pem"
  tls_key         = "k.pem"
}
plugin "ws" {
  command = "./ws"
  args    = [1]
  sha256  = "`+digest+`"
}
server "My tools (α)" {
  transport "ws" {}
  enabled              = false
  name                 = "tools"
  workspaces           = ["project/"]
  start                = "eager"
  scope                = "session"
  protocol             = "modern"
  connect_timeout      = "3.5"
  timeout              = 15 * 60
  keepalive_interval   = "1m"
  max_concurrent_calls = 4
  max_message_size     = 1048576
  lifecycle {
    idle_timeout   = env("IDLE")
    max_lifetime   = "1d"
    max_memory     = "1GiB"
    stop_grace     = 0.1
    restart_notice = true
  }
  tools {
    include = []
    exclude = ["a*"]
    prefix  = "t"
  }
}`)
	assertEqual(t, configfile.Validate(c), nil)
	assertEqual(t, *c.Listener, config.Listener{
		Address: "[::1]:80", Token: secret, AllowedHosts: []string{"a.test"}, AllowedOrigins: []string{"https://a.test"},
		TLSCert: filepath.Join(dir, "c.pem"), TLSKey: filepath.Join(dir, "k.pem"),
	})
	assertEqual(t, c.Plugins, []config.Plugin{{Name: "ws", Command: filepath.Join(dir, "ws"), Args: []string{"1"}, SHA256: digest}})
	assertEqual(t, c.Servers, []config.Server{{
		Label: "My tools (α)", Name: "tools", Disabled: true, Transport: c.Servers[0].Transport,
		Workspaces: []string{filepath.Join(dir, "project")}, Eager: true, Scope: config.ScopeSession, Protocol: config.ProtocolModern,
		ConnectTimeout: 3500 * time.Millisecond, Timeout: 15 * time.Minute, KeepaliveInterval: time.Minute,
		MaxConcurrentCalls: 4, MaxMessageSize: 1 << 20,
		Lifecycle: config.Lifecycle{
			IdleTimeout: 90 * time.Second, MaxLifetime: 24 * time.Hour, MaxMemory: 1 << 30,
			StopGrace: 100 * time.Millisecond, RestartNotice: true,
		},
		Tools: config.Tools{Include: []string{}, Exclude: []string{"a*"}, Prefix: "t"},
	}})
}

func TestDefaultsMergeKeyByKey(t *testing.T) {
	c := mustLoad(t, t.TempDir(), `
server "own" {`+stdio+`
  start   = "lazy"
  timeout = null
  lifecycle { idle_timeout = 0 }
  tools { exclude = [] }
}
defaults {
  start                = "eager"
  timeout              = 7
  idle_timeout_seconds = 8
  lifecycle { max_lifetime = 9 }
  tools {
    include = ["i"]
    exclude = ["e"]
  }
}
server "heir" {`+stdio+`}`)
	assertEqual(t, c.Servers, []config.Server{{
		Label: "own", Transport: c.Servers[0].Transport, Timeout: 7 * time.Second,
		Lifecycle: config.Lifecycle{MaxLifetime: 9 * time.Second},
		Tools:     config.Tools{Include: []string{"i"}, Exclude: []string{}},
	}, {
		Label: "heir", Transport: c.Servers[1].Transport, Timeout: 7 * time.Second, Eager: true,
		Lifecycle: config.Lifecycle{IdleTimeout: 8 * time.Second, MaxLifetime: 9 * time.Second},
		Tools:     config.Tools{Include: []string{"i"}, Exclude: []string{"e"}},
	}})
}

func TestLimitsAndWarnings(t *testing.T) {
	type life = config.Lifecycle
	for _, test := range []struct {
		body      string
		warnings  int
		lifecycle life
		keepalive time.Duration
	}{
		{`lifecycle { idle_timeout = -1 }`, 1, life{}, 0},
		{`lifecycle { max_lifetime = "soon" }`, 1, life{}, 0},
		{`lifecycle { max_memory = ["1GB"] }`, 1, life{}, 0},
		{`lifecycle { stop_grace = 0 }`, 0, life{StopGrace: -1}, 0},
		{`lifecycle { max_lifetime_seconds = "2" }`, 0, life{MaxLifetime: 2 * time.Second}, 0},
		{"idle_timeout_seconds = 1\nlifecycle { idle_timeout = 2 }", 0, life{IdleTimeout: time.Second}, 0},
		{"idle_timeout_seconds = -1\nlifecycle { idle_timeout = 2 }", 1, life{IdleTimeout: 2 * time.Second}, 0},
		{"lifecycle {\nidle_timeout = 2\nidle_timeout_seconds = 1\n}", 1, life{IdleTimeout: 2 * time.Second}, 0},
		{`keepalive_interval = 0`, 0, life{}, -1},
		{`keepalive_interval = 1`, 1, life{}, config.MinKeepalive},
	} {
		c, diags := load(t, `server "s" {`+stdio+test.body+"\n}")
		if c == nil || len(diags) != test.warnings || c.Servers[0].Lifecycle != test.lifecycle || c.Servers[0].KeepaliveInterval != test.keepalive {
			t.Errorf("%s: got %+v\n%s", test.body, c, printed(t, diags))
		}
	}
}

func TestUnsetVariableFailsOneServer(t *testing.T) {
	for body, want := range map[string]string{
		`timeout = env("NOPE")`:                      "NOPE is not set",
		`tools { exclude = [env("NOPE")] }`:          "NOPE is not set",
		"name = \"b\"\nworkspaces = [env(\"NOPE\")]": "NOPE is not set",
		`workspaces = ["~/src"]`:                     "starts with ~",
	} {
		c := mustLoad(t, t.TempDir(), `server "a" {`+stdio+body+"\n}\n"+`server "b" {`+stdio+`}`)
		if err := c.Servers[0].Unusable; err == nil || !strings.Contains(err.Error(), want) || c.Servers[1].Unusable != nil {
			t.Errorf("%s: got %v and %v", body, err, c.Servers[1].Unusable)
		}
	}
}

func TestPluginWithAMistakeIsNeverRun(t *testing.T) {
	opts := configfile.Options{Schema: func(p config.Plugin) (shared.Schema, error) {
		t.Errorf("ran %+v", p)
		return shared.Schema{}, nil
	}}
	for _, digest := range []string{`sha265 = "00"`, `sha256 = "00"`, `sha256 = ""`} {
		c, _ := loadIn(t, t.TempDir(), "plugin \"p\" {\ncommand = \"p\"\n"+digest+"\n}\nserver \"s\" {\ntransport \"p\" {}\n}", opts)
		assertEqual(t, c, nil)
	}
}

func TestBrokenPluginOfDisabledServerIsAWarning(t *testing.T) {
	c, diags := load(t, "plugin \"p\" { command = \"broken\" }\nserver \"s\" {\nenabled = false\ntransport \"p\" {}\n}")
	if c == nil || len(diags) != 1 || configfile.Validate(c) != nil {
		t.Errorf("got %+v\n%s", c, printed(t, diags))
	}
}

func TestDocumentedExamplesLoad(t *testing.T) {
	example, err := os.ReadFile("../../config.hcl")
	assertEqual(t, err, nil)
	windows := "\uFEFF" + strings.ReplaceAll(string(example), "\n", "\r\n")
	for _, text := range []string{string(example), windows} {
		servers := mustLoad(t, t.TempDir(), text).Servers
		assertEqual(t, len(servers), 4)
		for _, s := range servers {
			if _, err := s.Transport.Settings(environment(nil)); err != nil && !s.Disabled {
				t.Errorf("%s: %v", s.Label, err)
			}
		}
	}

	manual, err := os.ReadFile("../../docs/configuration.md")
	assertEqual(t, err, nil)
	blocks := regexp.MustCompile("(?s)```hcl(.*?)```").FindAllStringSubmatch(string(manual), -1)
	assertEqual(t, len(blocks) > 0, true)
	for _, block := range blocks {
		mustLoad(t, t.TempDir(), block[1]+server("")) // A file with no server is a warning.
	}
}

func TestDecodeInsideAnotherFile(t *testing.T) {
	native, _ := hclsyntax.ParseConfig([]byte("mine = 1\nserver \"s\" {"+stdio+"}"), "app.hcl", hcl.InitialPos)
	json, _ := hcljson.Parse([]byte(`{"mine": 1, "server": {"s": {"transport": {"stdio-direct": {"command": "x"}}}}}`), "app.json")
	for _, file := range []*hcl.File{native, json} {
		_, rest, _ := file.Body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "mine"}}})
		c, diags := configfile.Decode(rest, ".", options)
		if len(diags) > 0 {
			t.Fatal(printed(t, diags))
		}
		assertEqual(t, settings(t, c, nil), `{"command":"x"}`)
	}
}

func TestDefaultPath(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData", "USERPROFILE"} {
		t.Setenv(name, home)
	}
	t.Setenv("MCPHERD_CONFIG", "")
	path, err := configfile.DefaultPath()
	if err != nil || !strings.HasPrefix(path, home) || !strings.HasSuffix(path, filepath.Join("mcpherd", "config.hcl")) {
		t.Errorf("got %q, %v", path, err)
	}
	if _, diags := configfile.Load(path, options); !strings.Contains(printed(t, diags), "no file at "+path) {
		t.Error(printed(t, diags))
	}

	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, ".")
	}
	if path, err := configfile.DefaultPath(); err == nil {
		t.Errorf("got %q, which is in the working directory", path)
	}

	t.Setenv("MCPHERD_CONFIG", "mine.hcl")
	path, _ = configfile.DefaultPath()
	assertEqual(t, path, "mine.hcl")
}
