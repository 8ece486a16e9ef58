package document_test

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/app/clients/document"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

func parsed(t *testing.T, format document.Format, source string) *document.Document {
	t.Helper()
	d, err := document.Parse(textfile.File{}.WithSource(source), format)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func inserted(t *testing.T, d *document.Document, names ...string) *document.Document {
	t.Helper()
	entry := document.NewMap().With("command", document.NewString("x")).With("env", document.NewMap().With("A", document.NewString("1")))
	for _, name := range names {
		changed, err := d.Insert([]string{"servers", name}, entry)
		if err != nil {
			t.Fatalf("%v in\n%s", err, d.Text())
		}
		d = changed
	}
	return d
}

func deleted(t *testing.T, d *document.Document, path ...string) (*document.Document, document.Change) {
	t.Helper()
	changed, change, err := d.Delete(path)
	if err != nil {
		t.Fatalf("%v in\n%s", err, d.Text())
	}
	return changed, change
}

func TestInsertFollowsTheFilesLayout(t *testing.T) {
	for _, c := range []struct {
		format       document.Format
		source, want string
	}{
		{document.JSON, "{\n\t\"k\": 1\n}", "{\n\t\"k\": 1,\n\t\"servers\": {\n\t\t\"a\": {\n\t\t\t\"command\": \"x\",\n\t\t\t\"env\": {\n\t\t\t\t\"A\": \"1\"\n\t\t\t}\n\t\t}\n\t}\n}"},
		{document.JSON, `{"k": 1}`, `{"k": 1, "servers": {"a": {"command": "x", "env": {"A": "1"}}}}`},
		{document.TOML, "k = 1\n", "k = 1\n\n[servers.a]\ncommand = \"x\"\nenv = {A = \"1\"}\n"},
		{document.YAML, "servers: # None.\nk: 1\n", "servers: # None.\n  a:\n    command: \"x\"\n    env:\n      A: \"1\"\nk: 1\n"},
	} {
		if got := inserted(t, parsed(t, c.format, c.source), "a").Text(); got != c.want {
			t.Errorf("got\n%s\nwant\n%s", got, c.want)
		}
	}
}

func TestDeleteUndoesInsertInAnyOrder(t *testing.T) {
	for format, sources := range map[document.Format][]string{
		document.JSON: {
			"{}", "{}\n", `{"servers": {"mine": {},},}`, `{"servers":{}}`, `{"servers":{"mine":{"command":"y"}},"k":1}`, "// Mine.\n{\n  \"k\": 1, // One.\n}\n",
			"{\n  \"servers\": {},\n  \"k\": 1\n}", "{\n  \"servers\": {\n    // None.\n  }\n}", "{\n    \"servers\": {\n        \"mine\": {} // Mine.\n    }\n}\n",
		},
		document.TOML: {
			"", "# Mine.", "k = 1", "k = 1\n\n", "[servers]\n", "servers = {}\n", "servers = { mine = { command = 'y' } }\n", "servers.mine.command = 'y'\n",
			"[servers.mine]\ncommand = 'y'\n\n[other]\nk = 1 # One.\n",
		},
		document.YAML: {"", "# Mine.\n", "k: 1", "k: 1\n\n", "servers:\n", "servers: {}\n", "servers:\n    mine:\n        command: y # Mine.\n\nk: 1\n"},
	} {
		for _, source := range sources {
			for _, source := range []string{source, "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n")} {
				for _, order := range [][2]string{{"a", "b-2"}, {"b-2", "a"}} {
					original := parsed(t, format, source)
					d, _ := deleted(t, inserted(t, original, "a", "b-2"), "servers", order[0])
					d, _ = deleted(t, d, "servers", order[1])
					if original.Root.Get("servers") == nil {
						d, _ = deleted(t, d, "servers")
					}
					if d.Source() != source {
						t.Errorf("%s, deleting %s: got %q, want %q", format, order, d.Source(), source)
					}
				}
			}
		}
	}
}

func TestRestoreUndoesDelete(t *testing.T) {
	for _, c := range []struct {
		format       document.Format
		source, left string
	}{
		{document.JSON, "{\"servers\": {\n  \"a\": {/* Mine. */},\n  \"b\": {}\n}}", "{\"servers\": {\n  \"b\": {}\n}}"},
		{document.TOML, "[servers.a]\nk = 1 # One.\n", ""},
		{document.TOML, "[servers.a]\nd.k = 1\n\n[servers.b]\n\n[servers.a.env]\nA = '1'\n\n[[servers.a.list]]\n[other]\n", "[servers.b]\n\n[other]\n"},
		{document.TOML, "[servers]\na.k = 1\nb.k = 2\na.env.A = '1'\n", "[servers]\nb.k = 2\n"},
		{document.YAML, "servers:\n  a:\n    k: 1 # One.\nk: 2\n", "servers:\nk: 2\n"},
	} {
		d, change := deleted(t, parsed(t, c.format, c.source), "servers", "a")
		if d.Text() != c.left {
			t.Errorf("left %q, want %q", d.Text(), c.left)
		}
		if back, err := d.Restore(change); err != nil || back.Text() != c.source {
			t.Errorf("%q was not restored: %v", c.source, err)
		}
	}
}

func TestRestoreKeepsCommentsWhenItsPlaceIsGone(t *testing.T) {
	for format, source := range map[document.Format]string{
		document.JSON: "{\"servers\": {\n  \"a\": {/* Mine. */},\n  \"gone\": {},\n  \"other\": {}\n}}",
		document.TOML: "k = 1\n\n[servers.a]\nk = 1 # Mine.\n\n[servers.gone]\n",
		document.YAML: "servers:\n  a:\n    k: 1 # Mine.\n    l: 2\n  gone: {}\n  other: {}\n",
	} {
		d, change := deleted(t, parsed(t, format, source), "servers", "a")
		d, _ = deleted(t, d, "servers", "gone")
		if back, err := d.Restore(change); err != nil || !strings.Contains(back.Text(), "Mine.") {
			t.Errorf("%s: got %v, %v", format, back, err)
		}
	}
}
