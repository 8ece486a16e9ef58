//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/manual"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

const repository = "../../.."

var flagName = regexp.MustCompile(`\B--?[a-z][a-z-]*`)

func readPage(t *testing.T, name string) manual.Page {
	t.Helper()
	page, err := manual.Read(os.DirFS(repository), name)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func readManual(t *testing.T) []manual.Page {
	t.Helper()
	pages, err := manual.ReadAll(os.DirFS(repository))
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func blocksIn(page manual.Page, language string) (blocks []string) {
	for _, block := range page.Blocks() {
		if block.Language == language {
			blocks = append(blocks, block.Code)
		}
	}
	return blocks
}

// flagsInHelp returns each command's own flags, with the global ones under "".
func flagsInHelp(f *fixture) map[string][]string {
	help := func(args ...string) string {
		own, _, _ := strings.Cut(f.Run(testkit.Binary(f.t), append(args, "--help")...).Stdout, "Global Flags:")
		return own
	}
	flagsOf := func(help string) []string {
		listed := manual.Captures(regexp.MustCompile(`(?m)^ +((?:-\w, )?--[\w-]+)`), help)
		return flagName.FindAllString(strings.Join(listed, " "), -1)
	}
	root := help()
	flags := map[string][]string{"": flagsOf(root)}
	for _, command := range manual.Captures(regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`), root) {
		flags[command] = slices.DeleteFunc(flagsOf(help(command)), func(flag string) bool { return slices.Contains(flags[""], flag) })
	}
	if !slices.Contains(flags["run"], "--idle-timeout") || !slices.Contains(flags[""], "--config") {
		f.t.Fatalf("the help was not understood: %v", flags)
	}
	return flags
}

func TestManualIsListedInTheReadme(t *testing.T) {
	t.Parallel()
	pages := readManual(t)
	for _, page := range pages[1:] {
		if !strings.Contains(pages[0].Text, "]("+page.Name+") |") {
			t.Errorf("the README's tables lack %s", page.Name)
		}
	}
}

func TestManualConfigurationsAreValid(t *testing.T) {
	f := newFixture(t)
	for _, page := range readManual(t) {
		if page.Name == "docs/transports.md" {
			continue // Its blocks need the example plugins, whose own tests run them.
		}
		for _, hcl := range blocksIn(page, "hcl") {
			if strings.HasPrefix(hcl, "transport ") {
				hcl = "server \"fragment\" {\n" + hcl + "}\n"
			}
			if outcome := f.Run(testkit.Binary(t), "validate", f.WriteConfig(hcl)); outcome.Status != 0 {
				t.Errorf("%s:\n%s", page.Name, outcome.Stderr)
			}
		}
	}
}

// An unknown key in a block makes validate list the keys that it takes.
func TestManualCoversEveryKey(t *testing.T) {
	const unknown = "zzz = 1\n"
	block := func(head string, inner ...string) string {
		return head + " {\n" + unknown + strings.Join(inner, "") + "}\n"
	}
	file := unknown + block("listener") + block("budget") + block("record") +
		block(`secret "s"`) + block(`plugin "p"`) + block(`profile "p"`, block("tools")) +
		block(`server "local"`, block("lifecycle"), block("tools"), block(`transport "stdio-watchdog"`, block("sandbox"))) +
		block(`server "remote"`, block(`transport "http"`, block("oauth")))
	f := newFixture(t)
	lists := manual.Captures(regexp.MustCompile(`Remove it, or use (.*)`), f.Run(testkit.Binary(t), "validate", f.WriteConfig(file)).Stderr)
	wantEqual(t, "the lists of keys", len(lists), strings.Count(file, unknown))

	var described []string
	for _, name := range []string{"configuration", "profiles", "remote", "sandbox", "secrets"} {
		described = append(described, readPage(t, "docs/"+name+".md").Spans()...)
	}
	for _, key := range manual.Captures(regexp.MustCompile(`"(\w+)"`), strings.Join(lists, "")) {
		if !slices.Contains(described, key) {
			t.Errorf("the manual does not describe the key %s", key)
		}
	}
}

// commandLines returns the arguments of each use of mcpherd in a shell block, a
// code span, a client's entry or a table of commands.
func commandLines(p manual.Page) []string {
	code := strings.Join(slices.Concat(blocksIn(p, "sh"), p.Spans()), "\n")
	lines := manual.Captures(regexp.MustCompile(`(?m)(?:^|=\S+ )mcpherd ([^#|\n]+)`), code)
	for _, args := range manual.Captures(regexp.MustCompile(`mcpherd"\W+args\W+\[(.*)\]`), p.Text) {
		lines = append(lines, strings.NewReplacer(`"`, "", ",", "").Replace(args))
	}
	if p.Name == "docs/commands.md" {
		lines = append(lines, manual.Captures(regexp.MustCompile("(?m)^\\| `([a-z]+(?: [^`]+)?)`"), p.Text)...)
	}
	return lines
}

func TestManualUsesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	flags := flagsInHelp(newFixture(t))
	leadingConfig := regexp.MustCompile(`^--config \S+ `)
	for _, page := range readManual(t) {
		for _, line := range commandLines(page) {
			ours, _, _ := strings.Cut(leadingConfig.ReplaceAllString(line, ""), " -- ")
			command, _, _ := strings.Cut(ours, " ")
			own, exists := flags[command]
			if !exists {
				t.Errorf("%s: mcpherd %s: there is no such command", page.Name, line)
			}
			for _, flag := range flagName.FindAllString(ours, -1) {
				if !slices.Contains(own, flag) && !slices.Contains(flags[""], flag) {
					t.Errorf("%s: mcpherd %s: there is no %s", page.Name, line, flag)
				}
			}
		}
	}
}

// A command's flags must be in its rows, or in a section that those link to.
func TestManualCoversEveryCommandAndFlag(t *testing.T) {
	page := readPage(t, "docs/commands.md")
	for command, flags := range flagsInHelp(newFixture(t)) {
		text := page.Text
		if command != "" {
			text = strings.Join(regexp.MustCompile("(?m)^\\| `"+command+"[ `].*").FindAllString(page.Text, -1), "\n")
			for _, link := range manual.Links(text) {
				section, err := page.Follow(link)
				if err != nil {
					t.Error(err)
				}
				text += section
			}
		}
		if text == "" {
			t.Errorf("%s has no row for %s", page.Name, command)
		}
		for _, flag := range flags {
			if !slices.Contains(flagName.FindAllString(text, -1), flag) {
				t.Errorf("%s does not lead to mcpherd %s %s", page.Name, command, flag)
			}
		}
	}
}

func TestManualQuotesRealErrors(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	for _, dir := range []string{"host", "internal", "shared", "transports"} {
		err := fs.WalkDir(os.DirFS(repository), dir, func(name string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(name, ".go") && !strings.Contains(name, "test") {
				source.WriteString(readPage(t, name).Text)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	quotes := manual.Captures(regexp.MustCompile("(?m)^\\| `([^`]+)` \\|"), readPage(t, "docs/troubleshooting.md").Text)
	wantEqual(t, "errors are quoted", len(quotes) > 0, true)
	for _, quote := range quotes {
		for part := range strings.SplitSeq(quote, "…") {
			if !strings.Contains(source.String(), strings.TrimSpace(part)) {
				t.Errorf("no error says %q", part)
			}
		}
	}
}

// The page's blocks are followed in order, with the test server in place of npx.
func TestManualGettingStarted(t *testing.T) {
	d := newDesk(t)
	npx := d.Write("bin/npx", fmt.Sprintf("#!/bin/sh\nexec '%s' -tools read_graph,list_allowed_directories\n", testkit.Server(t)))
	if err := os.Chmod(npx, 0o700); err != nil {
		t.Fatal(err)
	}
	d.vars = []string{"PATH=" + filepath.Dir(npx)} // So the machine's own clients are not found.
	const entries = "[mcp_servers.notes]\ncommand = \"npx\"\nargs = [\"-y\", \"notes-mcp\"]\n"
	codex := d.Write("home/.codex/config.toml", entries)

	var output string
	for _, block := range readPage(t, "docs/getting-started.md").Blocks() {
		switch block.Language {
		case "json":
			d.Write("home/.cursor/mcp.json", `{"mcpServers": {"memory": `+block.Code+"}}")
			var entry struct{ Args []string }
			if err := json.Unmarshal([]byte(block.Code), &entry); err != nil {
				t.Fatal(err)
			}
			client := d.start(entry.Args...)
			client.Initialize("")
			client.CallTool("read_graph", `{}`)
		case "sh":
			for line := range strings.Lines(strings.ReplaceAll(block.Code, "'", "")) {
				command, _, _ := strings.Cut(line, "#")
				output = d.must(strings.Fields(strings.TrimPrefix(command, "mcpherd "))...)
			}
		case "text":
			wantLike(t, output, block.Code)
		}
	}
	restored, err := os.ReadFile(codex)
	wantEqual(t, "the client's file", string(restored), entries)
	wantEqual(t, "the error in reading it", err, nil)
}

// wantLike compares output with the manual's sample of it. A line counts up to its
// first figure, and not for a package, which the test server is not.
func wantLike(t *testing.T, output, sample string) {
	t.Helper()
	varies := regexp.MustCompile(`(?m)(?:\d|@|PACKAGE).*$`)
	words := func(text string) string { return strings.Join(strings.Fields(varies.ReplaceAllString(text, "")), " ") }
	wantEqual(t, "the output", words(output), words(sample))
}
