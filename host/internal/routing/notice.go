package routing

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// NoticeMember is where a structured result tells the model of a restart.
const NoticeMember = "mcpherd_notice"

const (
	noticeSchema = `{"type":"string"}`
	// noticeBranch is any object with a notice in it.
	noticeBranch = `{"type":"object","required":["` + NoticeMember + `"]}`
)

var localRef = regexp.MustCompile(`"\$ref"\s*:\s*"#(/\$defs/|/definitions/|/|")`)

// AdmitsNotice reports whether what fits an outputSchema still does with a notice
// in it, or around it if it is no object. schema is nil for a tool that has none.
func AdmitsNotice(schema rawjson.Value) bool { return bytes.Equal(admitNotice(schema), schema) }

// admitNotice widens schema as little as will make [AdmitsNotice] true.
func admitNotice(schema rawjson.Value) rawjson.Value {
	has := func(keyword string) bool { return schema.Get(keyword) != nil }
	closes := func(keyword string) bool {
		rest := string(schema.Get(keyword))
		return rest != "" && rest != "true" && rest != "{}"
	}
	switch {
	case !schema.IsObject(), bytes.HasSuffix(schema, []byte(noticeBranch+"]}")):
		return schema
	case !schema.Get("type").Is("object"), slices.ContainsFunc([]string{
		"$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "not", "if", "const", "enum",
		"maxProperties", "propertyNames", "patternProperties", "dependentSchemas", "dependencies",
	}, has):
		return orNotice(schema)
	case closes("additionalProperties"), closes("unevaluatedProperties"):
		return schema.Set(rawjson.Value(noticeSchema), "properties", NoticeMember)
	}
	return schema
}

// orNotice returns a schema that is either the given one or [noticeBranch].
func orNotice(schema rawjson.Value) rawjson.Value {
	schema = localRef.ReplaceAllFunc(schema, func(ref []byte) []byte {
		if bytes.Contains(ref, []byte("def")) {
			return ref // Definitions stay at the root, where clients look for them.
		}
		return bytes.Replace(ref, []byte("#"), []byte("#/anyOf/0"), 1)
	})
	var root rawjson.Value
	for _, keyword := range []string{"$schema", "$id", "$defs", "definitions"} {
		root, schema = root.With(keyword, schema.Get(keyword)), schema.Delete(keyword)
	}
	if kind := schema.Get("type"); kind.Is("object") {
		root = root.With("type", kind)
	}
	return root.With("anyOf", rawjson.Array(schema, rawjson.Value(noticeBranch)))
}

// withRoomForNotice notes a tool's outputSchema, and widens it first if its server
// gives notice of restarts.
func (t *Table) withRoomForNotice(it item) item {
	it.Output = it.json.Get("outputSchema")
	if t.sources[it.Source].Server.Lifecycle.RestartNotice && !AdmitsNotice(it.Output) {
		it.Output = admitNotice(it.Output)
		it.json = it.json.Set(it.Output, "outputSchema")
	}
	return it
}
