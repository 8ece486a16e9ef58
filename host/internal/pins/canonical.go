package pins

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// sortedDepth bounds the work, as each level reads all below it. Deeper down, order counts.
const sortedDepth = 64

// canonical spells a tool in one way, whatever its white space, escapes and order of
// members. A member that is there twice stays so: clients differ in which they take.
func canonical(tool rawjson.Value) rawjson.Value { return canonicalAt(0, tool, false) }

func canonicalAt(depth int, v rawjson.Value, isSet bool) rawjson.Value {
	var parts [][]byte
	switch {
	case v.IsString():
		return rawjson.String(v.Text())
	case depth < sortedDepth && v.IsArray():
		for element := range v.Elements() {
			parts = append(parts, canonicalAt(depth+1, element, false))
		}
		if isSet {
			slices.SortFunc(parts, bytes.Compare)
		}
		return enclose('[', parts, ']')
	case depth < sortedDepth && v.IsObject():
		type member struct{ name, value rawjson.Value }
		var members []member
		for name, value := range v.Members() {
			// Some servers make a schema's list of required names from a set.
			members = append(members, member{rawjson.String(name.Text()), canonicalAt(depth+1, value, name.Is("required"))})
		}
		slices.SortStableFunc(members, func(a, b member) int { return bytes.Compare(a.name, b.name) })
		for _, m := range members {
			parts = append(parts, slices.Concat(m.name, []byte(":"), m.value))
		}
		return enclose('{', parts, '}')
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, v) // A list is validated as it comes in.
	return compact.Bytes()
}

func enclose(opening byte, parts [][]byte, closing byte) rawjson.Value {
	return slices.Concat([]byte{opening}, bytes.Join(parts, []byte(",")), []byte{closing})
}

func nameOf(tool rawjson.Value) string { return tool.Get("name").Text() }

func same(a, b rawjson.Value) bool { return bytes.Equal(a, b) }

func has(tools []rawjson.Value, tool rawjson.Value) bool {
	return slices.ContainsFunc(tools, func(other rawjson.Value) bool { return same(tool, other) })
}
