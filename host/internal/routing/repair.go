package routing

import (
	"errors"
	"slices"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// repairTool mends the faults over which clients drop a whole list, or says why
// it cannot. In the combined list, one server's fault must stay its own.
func repairTool(tool rawjson.Value) (rawjson.Value, error) {
	schema := tool.Get("inputSchema")
	switch kind := schema.Get("type"); {
	case schema.Exists() && !schema.IsObject(), kind.Exists() && !kind.Is("object"):
		return nil, errors.New("its inputSchema does not describe an object")
	case !kind.Exists():
		tool = tool.Set(rawjson.String("object"), "inputSchema", "type")
	}

	if properties := schema.Get("properties"); properties != nil && !properties.IsObject() {
		tool = tool.Delete("inputSchema", "properties")
	}
	for name, property := range schema.Get("properties").Members() {
		if !property.IsObject() {
			tool = tool.Set(rawjson.Value("{}"), "inputSchema", "properties", name.Text())
		}
	}
	required := schema.Get("required")
	if required != nil && (!required.IsArray() || slices.ContainsFunc(slices.Collect(required.Elements()), notString)) {
		tool = tool.Delete("inputSchema", "required")
	}
	for _, optional := range []string{"description", "title"} {
		if value := tool.Get(optional); value != nil && notString(value) {
			tool = tool.Delete(optional)
		}
	}
	if annotations := tool.Get("annotations"); annotations != nil && !annotations.IsObject() {
		tool = tool.Delete("annotations")
	}
	return ForLegacyClient(tool), nil
}

func notString(v rawjson.Value) bool { return !v.IsString() }

// ForLegacyClient drops an outputSchema that only the modern revision allows.
func ForLegacyClient(tool rawjson.Value) rawjson.Value {
	if schema := tool.Get("outputSchema"); schema != nil && !schema.Get("type").Is("object") {
		return tool.Delete("outputSchema")
	}
	return tool
}
