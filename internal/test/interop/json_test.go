//go:build interop

package interop

import (
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func quote(s string) string { return string(rawjson.String(s)) }

// list is an array of strings in both JSON and HCL.
func list(items []string) string { return string(rawjson.Strings(items)) }

// object takes names and JSON values in turn.
func object(members ...string) string {
	var v rawjson.Value
	for i := 0; i < len(members); i += 2 {
		v = v.With(members[i], rawjson.Value(members[i+1]))
	}
	return string(v)
}
