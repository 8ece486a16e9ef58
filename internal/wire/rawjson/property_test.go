package rawjson_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line overrides it.
	m.Run()
}

// text draws from the characters that could mislead a scanner.
func text() *rapid.Generator[string] {
	return rapid.StringOfN(rapid.RuneFrom([]rune("ab,:\"\\{}[] \n1é<")), 0, 4, -1)
}

func marshal(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

func drawObject(t *rapid.T, depth int) string {
	space := func() string { return rapid.SampledFrom([]string{"", " ", "\r\n\t"}).Draw(t, "space") }
	var members []string
	for _, name := range rapid.SliceOfNDistinct(text(), 0, 4, rapid.ID).Draw(t, "names") {
		members = append(members, space()+marshal(name)+space()+":"+space()+drawValue(t, depth)+space())
	}
	return "{" + strings.Join(members, ",") + space() + "}"
}

func drawValue(t *rapid.T, depth int) string {
	switch rapid.IntRange(0, min(3, 1+2*depth)).Draw(t, "kind") {
	case 0:
		return rapid.SampledFrom([]string{"null", "true", "-0.10", "1E+400", "9007199254740993", "[]"}).Draw(t, "scalar")
	case 1:
		return marshal(text().Draw(t, "text"))
	case 2:
		return drawObject(t, depth-1)
	}
	return "[" + drawValue(t, depth-1) + " , " + drawValue(t, depth-1) + "]"
}

func TestObjectsAgreeWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		object := drawObject(t, 2)
		if _, err := rawjson.Validate([]byte(object)); err != nil {
			t.Fatal(err)
		}
		checkObject(t, value(object), text().Draw(t, "name"))
	})
}

func TestStringsAgreeWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.String().Draw(t, "s")
		var decoded string
		if err := json.Unmarshal(rawjson.String(s), &decoded); err != nil || decoded != s {
			t.Fatalf("String gave %s: %v", rawjson.String(s), err)
		}
		if v := value(marshal(s)); v.Text() != s || !v.Is(s) || v.Is(s+"x") {
			t.Fatalf("%s was read as %q", v, v.Text())
		}
	})
}

// Strings are scanned eight bytes at a time, so each place in a word counts.
func TestEveryByteAtEveryPlaceInAString(t *testing.T) {
	for _, filler := range []string{"a", "!", "#", "]", "\xff"} {
		for c := range 256 {
			for place := range 42 {
				data := []byte(`["` + strings.Repeat(filler, 42) + `",1]`)
				data[2+place] = byte(c)
				v, err := rawjson.Validate(data)
				if (err == nil) != json.Valid(data) || err == nil && len(slices.Collect(v.Elements())) != 2 {
					t.Fatalf("%q: %v", data, err)
				}
			}
		}
	}
}

func decode(t rapid.TB, object value) (members map[string]value) {
	if err := json.Unmarshal(object, &members); err != nil {
		t.Fatalf("%s: %v", object, err)
	}
	return members
}

// checkObject holds reads and edits of a valid object against encoding/json.
func checkObject(t rapid.TB, object value, newName string) {
	members, count := decode(t, object), 0
	for range object.Members() {
		count++
	}
	if count > len(members) {
		return // Parsers disagree about duplicates.
	}
	equal := func(a, b value) bool { return bytes.Equal(a, b) }
	for _, name := range append(slices.Collect(maps.Keys(members)), newName) {
		if got := object.Get(name); !equal(got, members[name]) {
			t.Fatalf("Get(%q) of %s = %s", name, object, got)
		}
		want := maps.Clone(members)
		want[name] = value("[7]")
		if got := object.Set(want[name], name); !maps.EqualFunc(decode(t, got), want, equal) {
			t.Fatalf("Set(%q) of %s = %s", name, object, got)
		}
		delete(want, name)
		if got := object.Delete(name); !maps.EqualFunc(decode(t, got), want, equal) {
			t.Fatalf("Delete(%q) of %s = %s", name, object, got)
		}
	}
	for name, got := range object.Edges() {
		want, ok := members[name.Text()]
		runsOn := (got.IsObject() || got.IsArray()) && bytes.HasPrefix(got, want)
		if !ok || !equal(got, want) && !runsOn {
			t.Fatalf("Edges of %s gave %s: %s", object, name, got)
		}
	}
}

func addSeeds(f *testing.F) {
	f.Helper()
	for _, seed := range []string{
		``, ` 1 `, `-`, `01`, `1.`, `1e+`, `tru`, `nullx`, `"\u12"`, "\"\n\"", `[1,]`, `[1 ]`, `{"a"}`, `{"a":1,}`, `{}{}`, `{"a":`, `{"`,
		`{"a":{"b":[1,"\\"]},"id":"x"}`, `{"b":[],"a,":":1"}`, `{"a":1,"a":2}`,
	} {
		f.Add([]byte(seed))
	}
}

func FuzzValidate(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		var walked, members []value
		v, err := rawjson.Walk(data, func(name, inner value) { walked = append(walked, name, inner) })
		if !errors.Is(err, rawjson.ErrTooDeep) && (err == nil) != json.Valid(data) || err == nil && !bytes.Equal(v, bytes.TrimSpace(data)) {
			t.Fatalf("Walk(%q) = %q, %v", data, v, err)
		}
		for name, inner := range v.Members() {
			members = append(members, name, inner)
		}
		if err == nil && !bytes.Equal(rawjson.Array(walked...), rawjson.Array(members...)) {
			t.Fatalf("Walk(%q) showed %q", data, walked)
		}
	})
}

func FuzzReadAndEdit(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		// None of these may panic, whatever the input.
		v := value(slices.Clip(data))
		v.Get("a", "b").Text()
		v.Set(value("1"), "a", "b").Delete("a")
		v.Delete("a", "b")
		for name, inner := range v.Edges() {
			name.Is(inner.Text())
		}
		elements := slices.Collect(v.Elements())

		v, err := rawjson.Validate(data)
		switch {
		case err != nil || !utf8.Valid(data):
		case v.IsObject():
			checkObject(t, v, "a")
		case value(data).IsArray():
			var want []value
			if err := json.Unmarshal(v, &want); err != nil || !bytes.Equal(rawjson.Array(elements...), rawjson.Array(want...)) {
				t.Fatalf("Elements of %s = %s (%v)", v, elements, err)
			}
		}
	})
}
