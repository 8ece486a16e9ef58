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

	"github.com/mcpherd/mcpherd/internal/test/testkit"
)

const repository = "../../.."

var (
	fencedBlock  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan     = regexp.MustCompile("`([^`]+)`")
	markdownLink = regexp.MustCompile(`\]\(([^):]+)\)`) // With no colon, it is relative.
	headingLine  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
	flagName     = regexp.MustCompile(`\B--?[a-z][a-z-]*`)
)

// A manualPage is one Markdown file.
type manualPage struct{ name, text string }

func readPage(t *testing.T, name string) manualPage {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(repository, name))
	if err != nil {
		t.Fatal(err)
	}
	return manualPage{name, string(text)}
}

func readManual(t *testing.T) (pages []manualPage) {
	names, _ := fs.Glob(os.DirFS(repository), "docs/*.md")
	for _, name := range append(names, "README.md") {
		pages = append(pages, readPage(t, name))
	}
	return pages
}

func (p manualPage) prose() string { return fencedBlock.ReplaceAllString(p.text, "") }

func (p manualPage) blocks(language string) (blocks []string) {
	for _, match := range fencedBlock.FindAllStringSubmatch(p.text, -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

// follow returns the prose under the heading that a link names, and nothing for
// a link to a whole file.
func (p manualPage) follow(t *testing.T, link string) string {
	t.Helper()
	file, anchor, _ := strings.Cut(link, "#")
	name := p.name
	if file != "" {
		name = filepath.Join(filepath.Dir(p.name), file)
	}
	if _, err := os.Stat(filepath.Join(repository, name)); err != nil {
		t.Errorf("%s links to %s: %v", p.name, link, err)
		return ""
	}
	if anchor == "" {
		return ""
	}
	prose := readPage(t, name).prose()
	for i, heading := range captures(headingLine, prose) {
		if strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor {
			return headingLine.Split(prose, -1)[i+1]
		}
	}
	t.Errorf("%s links to %s, which has no such heading", p.name, link)
	return ""
}

// captures returns the first group of each match.
func captures(pattern *regexp.Regexp, text string) (groups []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// flagsInHelp returns each command's own flags, with the global ones under "".
func flagsInHelp(f *fixture) map[string][]string {
	help := func(args ...string) string {
		own, _, _ := strings.Cut(f.Run(testkit.Binary(f.t), append(args, "--help")...).Stdout, "Global Flags:")
		return own
	}
	flagsOf := func(help string) []string {
		listed := captures(regexp.MustCompile(`(?m)^ +((?:-\w, )?--[\w-]+)`), help)
		return flagName.FindAllString(strings.Join(listed, " "), -1)
	}
	root := help()
	flags := map[string][]string{"": flagsOf(root)}
	for _, command := range captures(regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`), root) {
		flags[command] = slices.DeleteFunc(flagsOf(help(command)), func(flag string) bool { return slices.Contains(flags[""], flag) })
	}
	if !slices.Contains(flags["run"], "--idle-timeout") || !slices.Contains(flags[""], "--config") {
		f.t.Fatalf("the help was not understood: %v", flags)
	}
	return flags
}

func TestManualLinksResolve(t *testing.T) {
	t.Parallel()
	readme := readPage(t, "README.md")
	for _, page := range readManual(t) {
		for _, link := range captures(markdownLink, page.prose()) {
			page.follow(t, link)
		}
		if page != readme && !strings.Contains(readme.text, "]("+page.name+") |") {
			t.Errorf("the README's table lacks %s", page.name)
		}
	}
}

func TestManualConfigurationsAreValid(t *testing.T) {
	f := newFixture(t)
	for _, page := range readManual(t) {
		if page.name == "docs/transports.md" {
			continue // Its blocks need the example plugins, whose own tests run them.
		}
		for _, hcl := range page.blocks("hcl") {
			if strings.HasPrefix(hcl, "transport ") {
				hcl = "server \"fragment\" {\n" + hcl + "}\n"
			}
			if outcome := f.Run(testkit.Binary(t), "validate", f.WriteConfig(hcl)); outcome.Status != 0 {
				t.Errorf("%s:\n%s", page.name, outcome.Stderr)
			}
		}
	}
}

// commandLines returns the arguments of each use of mcpherd in a shell block, a
// code span, a client's entry or a table of commands.
func (p manualPage) commandLines() []string {
	spans := captures(codeSpan, strings.ReplaceAll(p.prose(), "\n", " "))
	code := strings.Join(slices.Concat(p.blocks("sh"), spans), "\n")
	lines := captures(regexp.MustCompile(`(?m)(?:^|=\S+ )mcpherd ([^#|\n]+)`), code)
	for _, args := range captures(regexp.MustCompile(`mcpherd"\W+args\W+\[(.*)\]`), p.text) {
		lines = append(lines, strings.NewReplacer(`"`, "", ",", "").Replace(args))
	}
	if p.name == "docs/commands.md" {
		lines = append(lines, captures(regexp.MustCompile("(?m)^\\| `([a-z]+(?: [^`]+)?)`"), p.text)...)
	}
	return lines
}

func TestManualUsesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	flags := flagsInHelp(newFixture(t))
	leadingConfig := regexp.MustCompile(`^--config \S+ `)
	for _, page := range readManual(t) {
		for _, line := range page.commandLines() {
			ours, _, _ := strings.Cut(leadingConfig.ReplaceAllString(line, ""), " -- ")
			command, _, _ := strings.Cut(ours, " ")
			own, exists := flags[command]
			if !exists {
				t.Errorf("%s: mcpherd %s: there is no such command", page.name, line)
			}
			for _, flag := range flagName.FindAllString(ours, -1) {
				if !slices.Contains(own, flag) && !slices.Contains(flags[""], flag) {
					t.Errorf("%s: mcpherd %s: there is no %s", page.name, line, flag)
				}
			}
		}
	}
}

// A command's flags must be in its rows, or in a section that those link to.
func TestManualCoversEveryCommandAndFlag(t *testing.T) {
	page := readPage(t, "docs/commands.md")
	for command, flags := range flagsInHelp(newFixture(t)) {
		text := page.text
		if command != "" {
			text = strings.Join(regexp.MustCompile("(?m)^\\| `"+command+"[ `].*").FindAllString(page.text, -1), "\n")
			for _, link := range captures(markdownLink, text) {
				text += page.follow(t, link)
			}
		}
		if text == "" {
			t.Errorf("%s has no row for %s", page.name, command)
		}
		for _, flag := range flags {
			if !slices.Contains(flagName.FindAllString(text, -1), flag) {
				t.Errorf("%s does not lead to mcpherd %s %s", page.name, command, flag)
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
				source.WriteString(readPage(t, name).text)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	quotes := captures(regexp.MustCompile("(?m)^\\| `([^`]+)` \\|"), readPage(t, "docs/troubleshooting.md").text)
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
	npx := d.Write("bin/npx", fmt.Sprintf("#!/bin/sh\nexec '%s' -tools read_graph\n", testkit.Server(t)))
	if err := os.Chmod(npx, 0o700); err != nil {
		t.Fatal(err)
	}
	const entries = "[mcp_servers.notes]\ncommand = \"npx\"\nargs = [\"-y\", \"notes-mcp\"]\n"
	codex := d.Write("home/.codex/config.toml", entries)
	d.vars = []string{"PATH=" + filepath.Dir(npx) + ":" + os.Getenv("PATH"), "CODEX_HOME=" + filepath.Dir(codex)}

	var output strings.Builder
	var client *testkit.Peer
	for _, block := range fencedBlock.FindAllStringSubmatch(readPage(t, "docs/getting-started.md").text, -1) {
		switch language, code := block[1], block[2]; language {
		case "hcl":
			d.WriteConfig(code)
		case "json":
			var entry struct{ Args []string }
			if err := json.Unmarshal([]byte(code), &entry); err != nil {
				t.Fatal(err)
			}
			client = d.start(entry.Args...)
			client.Initialize("")
			client.CallTool("read_graph", `{}`)
		case "sh":
			for line := range strings.Lines(code) {
				command, _, _ := strings.Cut(line, "#")
				output.WriteString(d.must(strings.Fields(strings.TrimPrefix(command, "mcpherd "))...))
			}
		case "text":
			columns, _, _ := strings.Cut(code, "\n")
			wantPhrases(t, strings.Join(strings.Fields(output.String()), " "), strings.Join(strings.Fields(columns), " "), "memory ready 1")
		}
	}
	wantPhrases(t, output.String(), "is valid", "read_graph", "Restarted memory", "Stopped memory", "Added notes", "Restored "+codex)
	wantEqual(t, "a call after the stop", testkit.Text(client.CallTool("read_graph", `{"a":1}`)), `{"a":1}`)
}
