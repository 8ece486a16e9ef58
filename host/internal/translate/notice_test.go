package translate_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/host/internal/routing"
	"github.com/mcpherd/mcpherd/host/internal/translate"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// listed returns the outputSchema that a client is shown.
func listed(schema string, notice bool) rawjson.Value {
	tool := rawjson.Value(`{"name":"t","outputSchema":` + schema + `}`)
	source := routing.Source{
		Server: &config.Server{Lifecycle: config.Lifecycle{RestartNotice: notice}},
		Entry:  &catalog.Entry{Lists: map[mcp.List]catalog.List{mcp.Tools: {Items: []rawjson.Value{tool}}}},
	}
	list := routing.NewCache().Table([]routing.Source{source}, false).List(mcp.Tools)
	return list[1 : len(list)-1].Get("outputSchema")
}

func validate(t *testing.T, schema, value rawjson.Value) error {
	t.Helper()
	var parsed jsonschema.Schema
	var instance any
	if json.Unmarshal(schema, &parsed) != nil || json.Unmarshal(value, &instance) != nil {
		t.Fatalf("%s or %s is malformed", schema, value)
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		t.Fatalf("%s: %v", schema, err)
	}
	return resolved.Validate(instance)
}

func TestTheNoticeFitsTheListedSchema(t *testing.T) {
	const closed = `"type":"object","properties":{"n":{"type":"integer"}},"additionalProperties":false`
	for name, tc := range map[string]struct{ schema, good, bad string }{
		"open":        {`{"type":"object","required":["n"]}`, `{"n":9007199254740993}`, `{}`},
		"closed":      {`{` + closed + `}`, `{ "n" : 1 }`, `{"m":1}`},
		"empty":       {`{"type":"object","additionalProperties":false}`, `{ }`, `{"m":1}`},
		"a map":       {`{"type":"object","additionalProperties":{"type":"integer"}}`, `{"a":1}`, `{"a":"b"}`},
		"unevaluated": {`{"type":"object","properties":{"n":{}},"unevaluatedProperties":false}`, `{"n":1}`, `{"m":1}`},
		"counted":     {`{"type":"object","maxProperties":1}`, `{"n":1}`, `{"n":1,"m":1}`},
		"named":       {`{"type":"object","propertyNames":{"maxLength":1}}`, `{"n":1}`, `{"nn":1}`},
		"$ref":        {`{"type":"object","$ref":"#/$defs/a","$defs":{"a":{` + closed + `}}}`, `{"n":1}`, `{"m":1}`},
		"oneOf":       {`{"type":"object","oneOf":[{` + closed + `},{"required":["m"]}]}`, `{"n":1}`, `{"o":1}`},
		"a pointer":   {`{"type":"object","allOf":[{"properties":{"a":{"type":"integer"},"b":{"$ref": "#/allOf/0/properties/a"}}}]}`, `{"b":1}`, `{"b":"c"}`},
		"recursive":   {`{"type":"array","items":{"$ref":"#"}}`, `[[],[[]]]`, `[1]`},
		"a number":    {`{"type":"number"}`, `1.50`, `"1"`},
	} {
		t.Run(name, func(t *testing.T) {
			result := rawjson.Value(`{"content":[],"structuredContent":` + tc.good + `}`)
			schema := listed(tc.schema, true)
			if validate(t, schema, rawjson.Value(tc.good)) != nil || validate(t, schema, rawjson.Value(tc.bad)) == nil {
				t.Errorf("%s no longer tells good from bad", schema)
			}
			noted := translate.TellModel(result, "idle", schema)
			structured := noted.Get("structuredContent")
			if err := validate(t, schema, structured); err != nil || !strings.Contains(string(structured), "restarted") ||
				!strings.Contains(string(structured), strings.Trim(tc.good, "{ }")) || !strings.Contains(string(noted.Get("content")), "restarted") {
				t.Errorf("got %s for %s: %v", noted, schema, err)
			}

			// The client listed before a reload turned the notice on.
			if schema = listed(tc.schema, false); string(schema) != tc.schema {
				t.Errorf("without a notice, the schema became %s", schema)
			}
			if err := validate(t, schema, translate.TellModel(result, "idle", schema).Get("structuredContent")); err != nil {
				t.Error(err)
			}
		})
	}
}
