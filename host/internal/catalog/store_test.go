package catalog

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func withTool(tool string) *Entry {
	return &Entry{Revision: mcp.LatestLegacy, Identity: rawjson.Value(`{}`), Lists: map[mcp.List]List{mcp.Tools: {Items: []rawjson.Value{rawjson.Value(tool)}}}}
}

func save(tb testing.TB, dir string, key Key, entry *Entry) {
	tb.Helper()
	if err := Open(dir).Save(key, entry); err != nil {
		tb.Fatal(err)
	}
}

func TestTripToDiskIsNoChange(t *testing.T) {
	dir, key := t.TempDir(), Key{Hash: "h"}
	for _, tool := range []string{`{"name": "spaced, as Python writes it"}`, `{"max":18446744073709551615,"s":"<\u0041>"}`, `null`} {
		save(t, dir, key, withTool(tool))
		loaded := Open(dir).Load(key)
		if changes := withTool(tool).Changes(loaded); len(changes) > 0 {
			t.Errorf("%s came back as %+v", tool, loaded)
		}
	}
	if len(withTool(`"a b"`).Changes(withTool(`"ab"`))) != 1 {
		t.Error("a change was missed")
	}
}

func TestEntryOfARebuiltServerIsMissing(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, Key{Hash: "h", Stamp: "old"}, withTool(`{}`))
	if entry := Open(dir).Load(Key{Hash: "h", Stamp: "new"}); entry != nil {
		t.Errorf("got %+v", entry)
	}
}

func TestOnlyUnusedEntriesArePruned(t *testing.T) {
	dir, used, unused := t.TempDir(), Key{Hash: "used"}, Key{Hash: "unused"}
	save(t, dir, used, withTool(`{}`))
	save(t, dir, unused, withTool(`{}`))
	for _, key := range []Key{used, unused} {
		if err := os.Chtimes(Open(dir).path(key), time.Time{}, time.Now().Add(-2*unusedLimit)); err != nil {
			t.Fatal(err)
		}
	}
	Open(dir).Load(used)
	save(t, dir, Key{Hash: "new"}, withTool(`{}`))
	if Open(dir).Load(used) == nil || Open(dir).Load(unused) != nil {
		t.Error("want the used entry alone")
	}
}

func FuzzFile(f *testing.F) {
	for _, lists := range []string{`{"tools":{"items":[{"name":"t"},null],"rest":{"ttlMs":1}}}`, `{"tools":{"rest":5}}`, `{"tools":{"rest":{"tools":1}}}`, `null`, `{"to`} {
		f.Add([]byte(`{"version":1,"stamp":"","revision":"2025-11-25","identity":{"capabilities":{}},"lists":` + lists + `}`))
	}
	dir, key := f.TempDir(), Key{Hash: "h"}
	save(f, dir, key, withTool(`{}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		store := Open(dir)
		if err := os.WriteFile(store.path(key), data, 0o600); err != nil {
			t.Fatal(err)
		}
		entry := store.Load(key)
		if entry == nil {
			return
		}
		for _, kind := range mcp.Lists() {
			list := entry.Lists[kind]
			items := rawjson.Array(list.Items...)
			if result := list.Rest.With(string(kind), items); !json.Valid(result) || string(result.Get(string(kind))) != string(items) {
				t.Fatalf("a client would be sent %s", result)
			}
		}
		save(t, dir, key, entry)
		if again := Open(dir).Load(key); again == nil || len(entry.Changes(again)) > 0 {
			t.Fatalf("%+v came back as %+v", entry, again)
		}
	})
}
