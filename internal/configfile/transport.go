package configfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/shared"
)

// A blockTransport is a checked transport block. It never changes after the
// load, so any number of clients can evaluate it at once.
type blockTransport struct {
	plugin   string
	baseDir  string
	file     string
	lent     *hcl.EvalContext
	settings []setting
	// fixed is the result for every client, if nothing in it depends on one.
	fixed json.RawMessage
}

// A setting is an attribute or, if attr is nil, a block of settings.
type setting struct {
	field  shared.Field
	at     hcl.Range
	attr   *hcl.Attribute
	nested []setting
	// value is the attribute's, if that is the same for all clients.
	value *cty.Value
	// refused says that it is missing or cannot be evaluated, which has been reported.
	refused bool
}

// Plugin implements [config.Transport].
func (t *blockTransport) Plugin() string { return t.plugin }

// File implements confine.Written, so that a sandbox can keep it from its server.
func (t *blockTransport) File() string { return t.file }

// Settings implements [config.Transport].
func (t *blockTransport) Settings(env config.LookupEnv) (json.RawMessage, error) {
	return t.Expand(config.Inputs{Env: env})
}

// Expand implements [config.Template].
func (t *blockTransport) Expand(in config.Inputs) (json.RawMessage, error) {
	if t.fixed != nil {
		return bytes.Clone(t.fixed), nil
	}
	if in.Env == nil {
		in.Env = func(string) (string, bool) { return "", false }
	}
	object, diags := evaluator{baseDir: t.baseDir, lent: t.lent, env: in.Env, workspace: in.Workspace, secret: in.Secret}.object(t.settings)
	if !diags.HasErrors() {
		return ctyjson.Marshal(object, object.Type())
	}
	errs := make([]error, len(diags))
	for i, diag := range diags {
		errs[i] = fmt.Errorf("%s: %s", place(*diag.Subject), diag.Detail)
	}
	return nil, errors.Join(errs...)
}

func (e evaluator) object(settings []setting) (cty.Value, hcl.Diagnostics) {
	var all hcl.Diagnostics
	members := map[string]cty.Value{}
	for i, s := range settings {
		value, diags := e.member(s)
		// A program's function may answer differently each time, and so restart the server.
		if e.env == nil && s.attr != nil && value.IsWhollyKnown() && !diags.HasErrors() {
			settings[i].value = &value
		}
		all = append(all, diags...)
		if !value.IsNull() {
			members[s.field.Name] = value
		}
	}
	return cty.ObjectVal(members), all
}

func (e evaluator) member(s setting) (cty.Value, hcl.Diagnostics) {
	switch {
	case s.refused:
		return cty.DynamicVal, nil
	case s.attr == nil:
		return e.object(s.nested)
	case s.value != nil:
		return *s.value, nil
	}
	value, diags, unset := e.evaluate(s.attr, s.field)
	switch {
	case unset != nil:
		diags = errorsAt(s.attr.Range, "Unset variable", s.field.Name+": "+unset.Error())
	case s.field.Required && (value.IsNull() || value.RawEquals(cty.StringVal(""))):
		diags = errorsAt(s.attr.Range, "Missing "+s.field.Name, describe(s.field)+" is required, and is empty. Give it a value.")
	}
	return value, diags
}

func describe(field shared.Field) string {
	if field.Description == "" {
		return field.Name
	}
	return fmt.Sprintf("%s (%s)", field.Name, field.Description)
}
