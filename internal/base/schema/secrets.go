package schema

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/mcpherd/mcpherd/internal/base/mask"
	"github.com/mcpherd/mcpherd/shared"
)

// Secrets returns the values of the secret fields, and any credential inside those,
// such as the token in "Bearer TOKEN".
func Secrets(settings json.RawMessage, fields []shared.Field) (secrets []string) {
	if !slices.ContainsFunc(fields, func(f shared.Field) bool { return f.Secret || f.Type == shared.TypeBlock }) {
		return nil
	}
	var members object
	_ = json.Unmarshal(settings, &members) // What is no object has no members.
	for _, field := range fields {
		secrets = append(secrets, Secrets(members[field.Name], field.Fields)...)
		if field.Secret {
			for _, value := range stringsIn(members[field.Name]) {
				secrets = append(append(secrets, value), mask.In("", value)...)
			}
		}
	}
	return secrets
}

func stringsIn(value json.RawMessage) []string {
	var (
		text  string
		list  []string
		named map[string]string
	)
	switch {
	case json.Unmarshal(value, &list) == nil:
		return list
	case json.Unmarshal(value, &named) == nil:
		return slices.Collect(maps.Values(named))
	case json.Unmarshal(value, &text) == nil:
		return []string{text}
	}
	return nil
}
