package plugintest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpherd/mcpherd/shared"
)

// checkSchema does what a host does to load a configuration: it asks for the
// schema, and stops the plugin without having connected.
func checkSchema(r *rig) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), startLimit)
	defer cancel()
	if err := r.start(ctx); err != nil {
		return err
	}
	schema, err := r.client.Schema(ctx)
	if err != nil {
		return err
	}
	if err := conform(r.request.Settings, schema.Fields); err != nil {
		return fmt.Errorf("no configuration file could hold the test's settings: %w", err)
	}
	return r.stop()
}

func conform(object json.RawMessage, fields []shared.Field) error {
	var settings map[string]json.RawMessage
	if err := json.Unmarshal(object, &settings); err != nil {
		return err
	}
	var errs []error
	for _, field := range fields {
		if value, ok := settings[field.Name]; ok {
			if err := conformValue(value, field); err != nil {
				errs = append(errs, fmt.Errorf("%s is to be a %s: %w", field.Name, field.Type, err))
			}
		} else if field.Required {
			errs = append(errs, fmt.Errorf("the schema requires %s", field.Name))
		}
		delete(settings, field.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		errs = append(errs, fmt.Errorf("the schema lacks %s", name))
	}
	return errors.Join(errs...)
}

func conformValue(value json.RawMessage, field shared.Field) error {
	switch field.Type {
	case shared.TypeBlock:
		return conform(value, field.Fields)
	case shared.TypeBool:
		return json.Unmarshal(value, new(bool))
	case shared.TypeNumber:
		return json.Unmarshal(value, new(float64))
	case shared.TypeList, shared.TypeEnvNames, shared.TypePaths:
		return json.Unmarshal(value, new([]string))
	case shared.TypeMap:
		return json.Unmarshal(value, new(map[string]string))
	default:
		return json.Unmarshal(value, new(string))
	}
}
