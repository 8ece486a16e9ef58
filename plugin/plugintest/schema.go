package plugintest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/mask"
	"github.com/mcpherd/mcpherd/internal/base/schema"
	"github.com/mcpherd/mcpherd/internal/pluginrpc"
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
	described, err := r.client.Describe(ctx)
	if err != nil {
		return err
	}
	if _, problems := schema.Conform(r.request.Settings, described.Schema.Fields); len(problems) > 0 {
		return fmt.Errorf("no configuration file could hold the test's settings: %w", schema.Error(problems))
	}
	if err := r.checkOwnRules(ctx, described); err != nil {
		return err
	}
	return r.stop()
}

func (r *rig) checkOwnRules(ctx context.Context, described pluginrpc.Description) error {
	problems, err := r.client.Check(ctx, shared.CheckRequest{Settings: r.request.Settings})
	switch {
	case !described.Checks && err == nil:
		return errors.New("the plugin serves CheckSettings, but its schema lacks checks_settings, so no host would call it")
	case !described.Checks && errors.Is(err, pluginrpc.ErrNoCheck):
	case err != nil:
		return err
	case len(problems) > 0:
		return fmt.Errorf("the plugin's check refuses the test's settings: %w", schema.Error(problems))
	default:
		if err := r.checkUnknowns(ctx); err != nil {
			return err
		}
	}
	var errs []error
	for _, field := range slices.Sorted(maps.Keys(r.refused)) {
		if err := r.checkRefusal(ctx, described, field); err != nil {
			errs = append(errs, fmt.Errorf("the settings with a wrong %s: %w", field, err))
		}
	}
	return errors.Join(errs...)
}

// checkUnknowns leaves out each setting in turn, as a load does if it is written with env().
func (r *rig) checkUnknowns(ctx context.Context) error {
	for name, rest := range withEachLeftOut(r.request.Settings) {
		problems, err := r.client.Check(ctx, shared.CheckRequest{Settings: rest, Unknown: []string{name}})
		if err = errors.Join(err, schema.Error(problems)); err != nil {
			return fmt.Errorf("the plugin's check refuses good settings while %s is unknown: %w", name, err)
		}
	}
	return nil
}

func withEachLeftOut(settings json.RawMessage) map[string]json.RawMessage {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(settings, &members) // They fit the schema.
	variants := map[string]json.RawMessage{}
	for name := range members {
		rest := maps.Clone(members)
		delete(rest, name)
		variants[name], _ = json.Marshal(rest)
	}
	return variants
}

func (r *rig) checkRefusal(ctx context.Context, described pluginrpc.Description, field string) error {
	settings, err := json.Marshal(r.refused[field])
	if err != nil {
		return err
	}
	rest, problems := schema.Conform(settings, described.Schema.Fields)
	if described.Checks && rest.Settings != nil {
		more, err := r.client.Check(ctx, rest)
		if err != nil {
			return err
		}
		problems = append(problems, more...)
	}
	if len(problems) == 0 {
		return errors.New("they were accepted")
	}
	said := schema.Error(problems).Error()
	if masked := (mask.Set{}).With(schema.Secrets(settings, described.Schema.Fields)...).Text(said); masked != said {
		return fmt.Errorf("the refusal quotes a secret: %s", masked)
	}
	if !slices.ContainsFunc(problems, func(p shared.Problem) bool { return p.Field == field }) {
		return fmt.Errorf("the refusal does not blame it: %s", strings.ReplaceAll(said, "\n", "; "))
	}
	return nil
}
