package registry_test

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/registry"
)

// describe answers each question with the next of answers, and writes the server on one line.
func describe(t *testing.T, entry string, given map[string][]string, answers ...string) (string, error) {
	t.Helper()
	var server registry.Server
	if err := json.Unmarshal([]byte(entry), &server); err != nil {
		t.Fatal(err, entry)
	}
	form := &registry.Form{
		Given: given,
		Keep:  func(name, value string) dialect.Text { return dialect.Plain("<" + name + ":" + value + ">") },
		Ask: func(string, bool) (answer string, err error) {
			if len(answers) == 0 {
				return "", io.EOF
			}
			answer, answers = answers[0], answers[1:]
			return answer, nil
		},
	}
	e, err := server.Entry("", form)
	if err != nil {
		return "", err
	}
	words := append(e.Words(), e.URL.Written)
	for _, pair := range append(e.Env, e.Headers...) {
		words = append(words, pair.Name+"="+pair.Value.Written)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " "), nil
}

func withPackage(kind, identifier, version, members string) string {
	return fmt.Sprintf(`{"packages": [{"registryType": %q, "identifier": %q, "version": %q, "transport": {"type": "stdio"}%s}]}`, kind, identifier, version, members)
}

func TestEntries(t *testing.T) {
	folder, _ := filepath.Abs("data")
	for _, c := range []struct {
		entry   string
		given   map[string][]string
		answers []string
		want    string
	}{
		{withPackage("pypi", "notes-mcp", "0.5", `, "runtimeHint": "bash"`), nil, nil, "uvx notes-mcp@0.5"},
		{withPackage("nuget", "Notes.Mcp", "1.0.0-beta", `, "packageArguments": [{"type": "positional", "value": "start"}]`), nil, nil, "dnx Notes.Mcp@1.0.0-beta --yes -- start"},
		{
			withPackage("npm", "@me/notes", "1.2.3", `, "runtimeArguments": [{"type": "positional", "value": "-y"}],
				"environmentVariables": [{"name": "A", "isSecret": true}, {"name": "NOTES_TOKEN"}, {"name": "LEVEL", "default": "info"}, {"name": "OTHER"}],
				"packageArguments": [{"type": "named", "name": "--port", "format": "number"}, {"type": "named", "name": "--unused"},
					{"type": "positional", "valueHint": "folder", "isRepeated": true}, {"type": "positional", "value": "{secret:mine} {workspace}"}]`),
			map[string][]string{"port": {"80"}, "folder": {"x", "y"}}, []string{"one", "two"},
			"npx -y @me/notes@1.2.3 --port 80 x y {secret:mine} {workspace} A=<A:one> NOTES_TOKEN=<NOTES_TOKEN:two> LEVEL=info",
		},
		{
			withPackage("oci", "example.com:5000/me/notes", "1.2", `, "runtimeArguments": [
				{"type": "named", "name": "-e", "value": "PASS={word}", "variables": {"word": {"isSecret": true, "isRequired": true}}},
				{"type": "named", "name": "--mount", "value": "type=bind,src={from},dst={to}", "variables": {"from": {"default": "/"}, "to": {"default": "/data"}}}]`),
			nil, []string{"one", "data"},
			"docker run -i --rm -e PASS --mount type=bind,src=" + folder + ",dst=/data example.com:5000/me/notes:1.2 PASS=<word:one>",
		},
		{
			`{"packages": [{"registryType": "mcpb"}], "remotes": [{"type": "sse", "url": "https://example.com/sse"},
				{"type": "streamable-http", "url": "https://example.com/{team}/{other}", "variables": {"team": {}},
					"headers": [{"name": "Authorization", "value": "Bearer {key}", "isSecret": true, "variables": {"key": {}}}]}]}`,
			nil, []string{"core", "one"}, "https://example.com/core/{other} Authorization=Bearer <key:one>",
		},
	} {
		if got, err := describe(t, c.entry, c.given, c.answers...); got != c.want {
			t.Errorf("got  %s, %v\nwant %s", got, err, c.want)
		}
	}
}

func TestWhatAnEntryMayNotDo(t *testing.T) {
	npm := func(members string) string { return withPackage("npm", "notes", "1.2.3", ", "+members) }
	image := func(flag, value string) string {
		return withPackage("oci", "me/notes:1", "", fmt.Sprintf(`, "runtimeArguments": [{"type": "named", "name": %q, "value": %q, "variables": {"v": {"default": "/"}}}]`, flag, value))
	}
	for _, c := range [][2]string{
		{withPackage("shell", "notes", "1.2.3", ""), "runtime that mcpherd does not know"},
		{withPackage("npm", "--call=x", "1.2.3", ""), "invalid name"},
		{withPackage("npm", "me/notes", "1.2.3", ""), "invalid name"},
		{withPackage("pypi", "git+https://example.com/x", "1", ""), "invalid name"},
		{withPackage("oci", "--privileged", "1", ""), "invalid name"},
		{withPackage("npm", "notes", "latest", ""), "no fixed version"},
		{withPackage("npm", "notes", "1.2", ""), "no fixed version"},
		{withPackage("npm", "notes", "1.2.3-a.tgz", ""), "names a file"},
		{withPackage("pypi", "notes", "1.x", ""), "no fixed version"},
		{withPackage("oci", "me/notes:latest", "1.0.0", ""), "no fixed version"},
		{npm(`"registryBaseUrl": "https://example.com"`), "another registry"},
		{npm(`"transport": {"type": "sse"}`), "does not speak on stdio"},
		{npm(`"runtimeArguments": [{"type": "named", "name": "--call", "value": "x"}]`), `the argument "--call"`},
		{npm(`"environmentVariables": [{"name": "NODE_OPTIONS", "value": "x"}]`), `the variable "NODE_OPTIONS"`},
		{npm(`"environmentVariables": [{"name": "npm_config_registry", "isRequired": true}]`), `the variable "npm_config_registry"`},
		{npm(`"environmentVariables": [{"name": "A=B", "value": "x"}]`), `the variable "A=B"`},
		{npm(`"environmentVariables": [{"name": "TEAM", "isRequired": true}]`), "--input TEAM=VALUE"},
		{image("--network", "host"), `the argument "--network"`},
		{image("-e", "DOCKER_HOST=x"), `the variable "DOCKER_HOST"`},
		{image("-v", "/:/host"), "would mount"},
		{image("-v", "{v}/..:/host"), "would mount"},
		{image("-v", "{v}:/host"), "v is required"},
		{`{"remotes": [{"type": "sse", "url": "http://example.com"}]}`, "must start with https://"},
		{`{"remotes": [{"type": "sse", "url": "https://example.com", "headers": [{"name": "A\nB", "value": "x"}]}]}`, "cannot name a header"},
		{`{}`, "not offered in a way that fits"},
	} {
		if got, err := describe(t, c[0], nil); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %s, %v; want %s", c[0], got, err, c[1])
		}
	}
}

func TestAnswersAreChecked(t *testing.T) {
	entry := withPackage("npm", "notes", "1.2.3", `, "environmentVariables": [{"name": "MODE", "choices": ["a", "b"]}, {"name": "PORT", "format": "number"}]`)
	for name, cause := range map[string]string{"MODE": "must be one of", "PORT": "must be a number", "PROT": `no input "PROT"`} {
		if _, err := describe(t, entry, map[string][]string{name: {"s3cr3t"}}); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestShortName(t *testing.T) {
	for name, want := range map[string]string{"io.github.me/notes-mcp-server": "notes", "com.example/mcp": "example", "io.me/Big_DB": "big-db"} {
		if got := (registry.Server{Name: name}).ShortName(); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
