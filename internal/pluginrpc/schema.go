package pluginrpc

import (
	"fmt"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/shared"
)

// fieldName matches what can stand as a key in HCL.
var fieldName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// checkFields returns the first mistake in a plugin's description of its settings.
func checkFields(fields []shared.Field) error {
	seen := map[string]bool{}
	for _, f := range fields {
		if !fieldName().MatchString(f.Name) {
			return fmt.Errorf("%.64q cannot be a setting's name; use letters, digits, _ and -", f.Name)
		}
		if seen[f.Name] {
			return fmt.Errorf("there are two settings %q", f.Name)
		}
		seen[f.Name] = true

		switch f.Type {
		case shared.TypeBlock:
			if err := checkFields(f.Fields); err != nil {
				return fmt.Errorf("in %s: %w", f.Name, err)
			}
		case shared.TypeString, shared.TypeBool, shared.TypeNumber, shared.TypeList, shared.TypeMap,
			shared.TypePath, shared.TypePaths, shared.TypeCommand, shared.TypeEnvNames:
			if len(f.Fields) > 0 {
				return fmt.Errorf("%s has fields, but is not a block", f.Name)
			}
		default:
			return fmt.Errorf("%s has the type %.64q, which this mcpherd does not know", f.Name, f.Type)
		}
	}
	return nil
}
