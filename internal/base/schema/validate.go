// Package schema holds transports' schemas, and settings in JSON, to the rules of
// [shared.Schema]. Its messages never quote a setting's value.
package schema

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/shared"
)

// fieldName matches what can stand as a key in HCL.
var fieldName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// Validate returns the first mistake in a plugin's description of its settings.
func Validate(fields []shared.Field) error {
	seen := map[string]bool{}
	for _, f := range fields {
		if !fieldName().MatchString(f.Name) {
			return fmt.Errorf("%.64q cannot be a setting's name; use letters, digits, _ and -", f.Name)
		}
		if seen[f.Name] {
			return fmt.Errorf("there are two settings %q", f.Name)
		}
		seen[f.Name] = true
		if err := validateField(f); err != nil {
			return fmt.Errorf("%s %w", f.Name, err)
		}
		if err := Validate(f.Fields); err != nil {
			return fmt.Errorf("in %s: %w", f.Name, err)
		}
	}
	return nil
}

func validateField(f shared.Field) error {
	switch {
	case !slices.Contains(Types(), string(f.Type)):
		return fmt.Errorf("has the type %.64q, which this mcpherd does not know", f.Type)
	case len(f.Fields) > 0 && f.Type != shared.TypeBlock:
		return errors.New("has fields, but is not a block")
	case len(f.Choices) > 0 && f.Type != shared.TypeChoice:
		return errors.New("has choices, but is not a choice")
	case len(f.Choices) == 0 && f.Type == shared.TypeChoice:
		return errors.New("is a choice, but has no choices")
	case len(slices.Compact(slices.Sorted(slices.Values(f.Choices)))) < len(f.Choices):
		return errors.New("has one choice twice")
	case f.Secret && f.Type != shared.TypeString && f.Type != shared.TypeList && f.Type != shared.TypeMap:
		return errors.New("is a secret, which only a string, list or map can be")
	}
	return nil
}
