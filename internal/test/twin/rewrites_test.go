//go:build interop

package twin

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const recycled = "mcpherd/recycled"

// A rewrite is a difference that the manual allows. Its erase is applied to both twins.
type rewrite struct {
	// manual is what docs/gateway.md says of it.
	manual  string
	applies func(pairing, front, entry) bool
	erase   func(entry) rawjson.Value
}

func isIdentity(e entry) bool { return e.method == mcp.Initialize || e.method == mcp.Discover }

func isList(e entry) bool {
	_, ok := mcp.ListFor(e.method)
	return ok
}

func rewrites() []rewrite {
	return []rewrite{
		{
			`_meta["mcpherd/recycled"]`,
			func(p pairing, _ front, _ entry) bool { return p.rests },
			func(e entry) rawjson.Value { return withoutMeta(e.value, recycled) },
		},
		{
			"`listChanged` is always offered",
			func(_ pairing, _ front, e entry) bool { return isIdentity(e) },
			func(e entry) rawjson.Value {
				for _, list := range mcp.Lists() {
					e.value = e.value.Delete("capabilities", list.Capability(), "listChanged")
				}
				return e.value
			},
		},
		{
			"`supportedVersions`",
			func(_ pairing, _ front, e entry) bool { return e.method == mcp.Discover },
			func(e entry) rawjson.Value { return e.value.Delete("supportedVersions") },
		},
		{
			"Adds `resultType`, `ttlMs` and `cacheScope`",
			func(p pairing, _ front, e entry) bool { return p.bridged() && e.kind == "result" },
			func(e entry) rawjson.Value {
				return withoutMeta(e.value, mcp.MetaServerInfo).Delete("resultType").Delete("ttlMs").Delete("cacheScope")
			},
		},
		{
			"Tasks pass between peers of one era",
			func(p pairing, _ front, e entry) bool { return p.bridged() && (isIdentity(e) || isList(e)) },
			func(e entry) rawjson.Value {
				if isIdentity(e) {
					return rawjson.Object("capabilities", e.value.Get("capabilities").Delete("tasks")).With("instructions", e.value.Get("instructions"))
				}
				return e.value.Map("tools", func(tool rawjson.Value) rawjson.Value {
					if tool.Get("execution", "taskSupport").Is("required") {
						return nil
					}
					return tool
				})
			},
		},
		{
			"`elicitationId`",
			func(p pairing, _ front, e entry) bool { return p.bridged() && e.method == mcp.Elicit },
			func(e entry) rawjson.Value { return e.value.Delete("elicitationId") },
		},
		{
			"replaces the retired error codes",
			func(p pairing, _ front, e entry) bool { return p.bridged() && p.modernClient && e.kind == "error" },
			func(e entry) rawjson.Value { return bytes.Replace(e.value, []byte("-32002"), []byte("-32602"), 1) },
		},
		{
			"share until the server shows that the difference matters",
			func(p pairing, f front, _ entry) bool { return !f.hasRoots(p) && f.scope == "workspace" },
			func(e entry) rawjson.Value {
				return withoutMeta(e.value, recycled).Map("tools", func(tool rawjson.Value) rawjson.Value {
					if strings.HasSuffix(tool.Get("name").Text(), "get-roots-list") {
						return nil
					}
					return tool
				})
			},
		},
		{
			"`<prefix>__<name>`",
			func(_ pairing, f front, e entry) bool { return f.combined && isList(e) },
			func(e entry) rawjson.Value {
				list, _ := mcp.ListFor(e.method)
				items := bytes.ReplaceAll(e.value.Get(string(list)), []byte(`"`+serverName+"__"), []byte(`"`))
				return rawjson.Object(string(list), items)
			},
		},
		{
			"## All servers as one",
			func(_ pairing, f front, e entry) bool { return f.combined && isIdentity(e) },
			func(entry) rawjson.Value { return nil },
		},
	}
}

func withoutMeta(v rawjson.Value, key string) rawjson.Value {
	if v = v.Delete(mcp.Meta, key); string(v.Get(mcp.Meta)) == "{}" {
		return v.Delete(mcp.Meta)
	}
	return v
}

// rewritten erases the allowed differences from a transcript. All else is compared
// byte for byte, but for the order of members in what mcpherd answers itself.
func rewritten(transcript []entry, p pairing, f front) []entry {
	transcript = slices.Clone(transcript)
	for i := range transcript {
		e := &transcript[i]
		for _, r := range rewrites() {
			if r.applies(p, f, *e) {
				e.value = r.erase(*e)
			}
		}
		if isIdentity(*e) || isList(*e) {
			e.value = sorted(e.value)
		}
		if isIdentity(*e) {
			e.method = "identity"
		}
	}
	return transcript
}

func sorted(object rawjson.Value) rawjson.Value {
	var members []string
	for name, value := range object.Members() {
		members = append(members, string(name)+":"+string(value))
	}
	slices.Sort(members)
	return rawjson.Value("{" + strings.Join(members, ",") + "}")
}

func TestTheManualListsEachRewrite(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/gateway.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range rewrites() {
		if !bytes.Contains(manual, []byte(r.manual)) {
			t.Errorf("the manual lacks %s", r.manual)
		}
	}
}
