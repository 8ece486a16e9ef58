package install_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/document"
	"github.com/mcpherd/mcpherd/internal/app/clients/install"
	"github.com/mcpherd/mcpherd/internal/app/clients/serverblock"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func samples() []txtar.File { return must(txtar.ParseFile("testdata/clients.txtar")).Files }

func sample(client dialect.Client) []byte {
	files := samples()
	return files[slices.IndexFunc(files, func(f txtar.File) bool { return f.Name == string(client) })].Data
}

func parse(client dialect.Client, raw []byte) (*document.Document, []*dialect.Entry, error) {
	file, err := textfile.FromBytes("/home/me/file", raw)
	if err != nil {
		return nil, nil, err
	}
	d, err := document.Parse(file, client.Format())
	if err != nil {
		return nil, nil, err
	}
	entries, err := dialect.Source{Client: client, Path: file.Path}.Entries(d)
	return d, entries, err
}

// An outcome is a file after install.
type outcome struct {
	*document.Document
	done        []install.Installed
	hcl, stderr string
}

func installAll(d *document.Document, entries []*dialect.Entry) outcome {
	planner := install.Planner{
		Binary: "/bin/mcpherd", ConfigPath: "/c.hcl", StateDir: "/state", Config: &serverblock.File{},
		Env: []string{"MCPHERD_STATE_DIR=/state"},
	}
	o := outcome{Document: d}
	for _, e := range entries {
		plan, err := planner.Plan(e, false)
		if err == nil {
			var done install.Installed
			if d, done, err = plan.Apply(o.Document); err == nil {
				o.Document, o.done = d, append(o.done, done)
			}
		}
		if err != nil {
			o.stderr += fmt.Sprintf("%s: %v\n", e.Name, err)
		}
	}
	o.hcl = planner.Config.Added()
	return o
}

// undo works from the stored form of what was done, on the file as it now is.
func (o outcome) undo(raw []byte) (string, error) {
	var stored []install.Installed
	if err := json.Unmarshal(must(json.Marshal(o.done)), &stored); err != nil {
		return "", err
	}
	d := must(document.Parse(must(textfile.FromBytes("file", raw)), o.Format))
	for _, entry := range slices.Backward(stored) {
		var err error
		if d, err = entry.Undo(d, nil); err != nil {
			return "", err
		}
	}
	return string(d.Bytes()), nil
}

func installed(t *testing.T, client dialect.Client, raw []byte) outcome {
	d, entries, err := parse(client, raw)
	if err != nil {
		t.Fatal(err)
	}
	return installAll(d, entries)
}

func imported(t *testing.T, client dialect.Client, raw []byte) string {
	_, entries, err := parse(client, raw)
	if err != nil {
		t.Fatal(err)
	}
	var file serverblock.File
	var notes strings.Builder
	for _, e := range entries {
		if e = serverblock.Unbridge(e); e.Err != nil {
			fmt.Fprintf(&notes, "# %s: %v\n", e.Name, e.Err)
			continue
		}
		block := must(serverblock.New(e, serverblock.PolicyFor(e, false)))
		file.Join(block)
		for _, note := range append(e.Unread, block.Notes...) {
			fmt.Fprintf(&notes, "# %s: %s\n", e.Name, note)
		}
	}
	return notes.String() + file.Added()
}

// TestSamples compares with testdata/want.txtar. UPDATE=1 writes that anew.
func TestSamples(t *testing.T) {
	var got txtar.Archive
	add := func(name, text string) { got.Files = append(got.Files, txtar.File{Name: name, Data: []byte(text)}) }
	for _, client := range dialect.Clients() {
		o := installed(t, client, sample(client))
		add(string(client)+" imported", imported(t, client, sample(client)))
		add(string(client)+" installed", o.Text()+o.stderr+o.hcl)

		shown := []string{o.hcl, o.stderr}
		for _, done := range o.done {
			shown = slices.Concat(shown, done.Removed, done.Added)
		}
		if strings.Contains(fmt.Sprint(shown), "s3cr3t") {
			t.Errorf("%s: a secret has left the client's file:\n%s", client, shown)
		}
	}
	const path = "testdata/want.txtar"
	text := txtar.Format(&got)
	if os.Getenv("UPDATE") != "" {
		must(0, os.WriteFile(path, text, 0o644))
	}
	if string(text) != string(must(os.ReadFile(path))) {
		t.Errorf("the result differs from %s:\n%s", path, text)
	}
}

func asUTF16(text string) (raw []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		raw = append(raw, byte(unit), byte(unit>>8))
	}
	return raw
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	ending := func(text, end string) string { return strings.ReplaceAll(text, "\n", end) }
	for name, save := range map[string]func(string) []byte{
		"plain":         func(s string) []byte { return []byte(s) },
		"BOM and CRLF":  func(s string) []byte { return []byte("\uFEFF" + ending(s, "\r\n")) },
		"CR":            func(s string) []byte { return []byte(ending(s, "\r")) },
		"UTF-16":        func(s string) []byte { return asUTF16("\uFEFF" + ending(s, "\r\n")) },
		"unmarked":      asUTF16,
		"no last break": func(s string) []byte { return []byte(strings.TrimSuffix(s, "\n")) },
	} {
		for _, client := range dialect.Clients() {
			t.Run(name+"/"+string(client), func(t *testing.T) {
				clean := sample(client)
				raw := save(string(clean))
				if got, want := imported(t, client, raw), imported(t, client, clean); got != want {
					t.Errorf("imported as\n%s\nwant\n%s", got, want)
				}
				o := installed(t, client, raw)
				if want := save(installed(t, client, clean).Text()); string(o.Bytes()) != string(want) {
					t.Errorf("installed as\n%q\nwant\n%q", o.Bytes(), want)
				}
				if back, err := o.undo(o.Bytes()); back != string(raw) {
					t.Errorf("uninstalled as\n%q, %v", back, err)
				}
			})
		}
	}
}

func TestUndoKeepsTheUsersChanges(t *testing.T) {
	for _, c := range []struct {
		client   dialect.Client
		from, to string
	}{
		{dialect.Codex, `model = "o3"`, "# New.\nmodel = \"o4\""},
		{dialect.Codex, "90.5", "120"},
		{dialect.Codex, "s3cr3t-four", "renewed"},
		{dialect.Cursor, "s3cr3t-three", "renewed"},
		{dialect.Cursor, `"notes": {`, `"renamed": {`},
		{dialect.VSCode, `"servers": {`, `"servers": { "mine": {"command": "x"},`},
		{dialect.Gemini, `"DEBUG": true`, `"DEBUG": false, "MORE": "1"`},
		{dialect.Hermes, "# Hermes", "# Hermes\nmodel: other"},
	} {
		o := installed(t, c.client, sample(c.client))
		got, err := o.undo([]byte(strings.Replace(o.Text(), c.from, c.to, 1)))
		if want := strings.Replace(string(sample(c.client)), c.from, c.to, 1); got != want || !strings.Contains(got, c.to) {
			t.Errorf("%s, after %s: got %v and\n%s", c.client, c.to, err, got)
		}
	}
}

func TestUndoAfterTheClientHasRewrittenItsFile(t *testing.T) {
	for _, client := range dialect.Clients() {
		o := installed(t, client, sample(client))
		rewritten := o.Format.Render(o.Root)
		if client == dialect.Codex {
			rewritten = ""
			for _, member := range o.Root.Members() {
				rewritten += member.Key + " = " + o.Format.Render(member) + "\n"
			}
		}
		got, err := o.undo([]byte(rewritten))
		if err != nil {
			t.Fatal(client, err)
		}
		before, _, _ := parse(client, sample(client))
		if after, _, _ := parse(client, []byte(got)); !after.Root.Equal(before.Root) {
			t.Errorf("%s: got\n%s", client, got)
		}
	}
}

func TestUndoLeavesAnEditedCommand(t *testing.T) {
	o := installed(t, dialect.Zed, sample(dialect.Zed))
	if _, err := o.undo([]byte(strings.ReplaceAll(o.Text(), "/bin/mcpherd", "mine"))); !errors.Is(err, install.ErrEdited) {
		t.Errorf("got %v", err)
	}
}

func TestAnEntryThatAnAliasSharesIsLeft(t *testing.T) {
	const text = "mcp_servers:\n  a: &a\n    command: x\n  b: *a\n"
	if o := installed(t, dialect.Hermes, []byte(text)); o.Text() != text || strings.Count(o.stderr, "in place") != 2 {
		t.Errorf("got\n%s%s", o.Text(), o.stderr)
	}
}

func TestWhatHCLWouldAlterIsRunDirectly(t *testing.T) {
	for _, entry := range []string{`"command": "./server"`, `"command": "x", "args": ["e\u0301"]`, `"command": "x", "args": ["pa$word"]`} {
		o := installed(t, dialect.Gemini, []byte(`{"mcpServers": {"s": {`+entry+`}}}`))
		_, before, _ := parse(dialect.Gemini, []byte(`{"mcpServers": {"s": {`+entry+`}}}`))
		want := append(strings.Fields("run --idle-timeout 15m --restart-notice --"), before[0].Words()...)
		if got := o.Root.Get("mcpServers", "s", "args").Strings(); !slices.Equal(got, want) || o.hcl != "" {
			t.Errorf("got %q and %s", got, o.hcl)
		}
	}
}

func TestStablePath(t *testing.T) {
	dir := t.TempDir()
	binary := filepath.Join(dir, "go-build1", "exe", "mcpherd")
	must(0, os.MkdirAll(filepath.Dir(binary), 0o700))
	must(0, os.WriteFile(binary, nil, 0o700))
	if _, err := install.StablePath(binary, binary, nil); !errors.Is(err, install.ErrGoRun) {
		t.Errorf("go run: got %v", err)
	}

	versioned, link := filepath.Join(dir, "1.2.3"), filepath.Join(dir, "mcpherd")
	must(0, os.Rename(binary, versioned))
	if err := os.Symlink(versioned, link); err != nil {
		t.Skip(err)
	}
	if got, err := install.StablePath(versioned, versioned, []string{"PATH=" + dir}); got != link {
		t.Errorf("got %s, %v; want the link", got, err)
	}
	if !install.Fleeting("/opt/homebrew/Cellar/mcpherd/1.2.3/bin/mcpherd") || install.Fleeting("/opt/homebrew/bin/mcpherd") {
		t.Error("a version's folder is not told from a lasting one")
	}
}

func FuzzJSON(f *testing.F) { fuzzFormat(f, document.JSON) }
func FuzzTOML(f *testing.F) { fuzzFormat(f, document.TOML) }
func FuzzYAML(f *testing.F) { fuzzFormat(f, document.YAML) }

// fuzzFormat checks that uninstall gives back, byte for byte, any file that install took.
func fuzzFormat(f *testing.F, format document.Format) {
	f.Helper()
	clients := slices.DeleteFunc(dialect.Clients(), func(c dialect.Client) bool { return c.Format() != format })
	for i, client := range clients {
		f.Add(uint8(i), sample(client))
	}
	f.Fuzz(func(t *testing.T, client uint8, raw []byte) {
		d, entries, err := parse(clients[int(client)%len(clients)], raw)
		if err != nil {
			return
		}
		o := installAll(d, slices.DeleteFunc(entries, (*dialect.Entry).UsesHerd))
		if back, err := o.undo(o.Bytes()); back != string(raw) {
			t.Errorf("installed as\n%q\nand uninstalled as\n%q, %v", o.Bytes(), back, err)
		}
	})
}
