package environ

import (
	"fmt"
	"strings"
)

// CheckVariable refuses one that no process can be given.
func CheckVariable(name, value string) error {
	if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
		// What follows an equals sign may be a secret.
		if before, _, cut := strings.Cut(name, "="); cut {
			name = before + "=…"
		}
		return fmt.Errorf("the variable %q cannot be set: a name must not be empty or hold =, and nothing may hold NUL", name)
	}
	return nil
}
