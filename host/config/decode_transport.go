package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpherd/mcpherd/shared"
)

var builtInTransports = []string{StdioWatchdog, StdioDirect, RemoteHTTP}

type schemaResult struct {
	schema shared.Schema
	err    error
}

// A blockTransport is a checked transport block. It never changes after the
// load, so any number of clients can evaluate it at once.
type blockTransport struct {
	plugin   string
	baseDir  string
	settings []setting
	// fixed is the result for every client, if nothing in it depends on one.
	fixed json.RawMessage
}

// A setting is an attribute or, if attr is nil, a block of settings.
type setting struct {
	field  shared.Field
	attr   *hcl.Attribute
	nested []setting
}

// Plugin implements [Transport].
func (t *blockTransport) Plugin() string { return t.plugin }

// Settings implements [Transport].
func (t *blockTransport) Settings(env LookupEnv) (json.RawMessage, error) {
	if t.fixed != nil {
		return bytes.Clone(t.fixed), nil
	}
	if env == nil {
		env = func(string) (string, bool) { return "", false }
	}
	object, diags := evaluator{baseDir: t.baseDir, env: env}.object(t.settings)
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
	for _, s := range settings {
		value, diags := e.member(s)
		all = append(all, diags...)
		if !value.IsNull() {
			members[s.field.Name] = value
		}
	}
	return cty.ObjectVal(members), all
}

func (e evaluator) member(s setting) (cty.Value, hcl.Diagnostics) {
	if s.attr == nil {
		return e.object(s.nested)
	}
	value, diags, unset := e.evaluate(s.attr, s.field.Type)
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

// transport returns nil if the block cannot be checked.
func (d *decoder) transport(block *hcl.Block, disabled bool) Transport {
	name, at := block.Labels[0], block.LabelRanges[0]
	plugin, tried, err := d.findPlugin(name)
	if plugin == nil {
		return nil // reported at the plugin block
	}

	var schema shared.Schema
	if err == nil {
		schema, err = d.schema(*plugin)
	}
	switch {
	case errors.Is(err, ErrUnknownTransport):
		known := slices.Concat(builtInTransports, slices.Sorted(maps.Keys(d.plugins)))
		detail := fmt.Sprintf("Use %s, or declare it in a plugin %q block.%s", oneOf(builtInTransports), name, didYouMean(name, known))
		if len(tried) > 0 {
			detail += " There is no plugin at " + strings.Join(tried, " or at ") + "."
		}
		d.fail(at, "Unknown transport", detail)
		return nil
	case err != nil && disabled:
		d.warn(at, "Unusable plugin", sentence(err.Error())+" This server is off, so its transport block was not checked.")
		return Custom{Name: name}
	case err != nil:
		d.fail(at, "Unusable plugin", sentence(err.Error())+" Correct the plugin, or set enabled = false in this server.")
		return nil
	}

	t := &blockTransport{
		plugin:   name,
		baseDir:  d.baseDir,
		settings: d.settings(block, fmt.Sprintf("in a transport %q block", name), schema.Fields),
	}
	object, diags := evaluator{baseDir: d.baseDir}.object(t.settings)
	d.diags = append(d.diags, diags...)
	if object.IsWhollyKnown() {
		if t.fixed, err = ctyjson.Marshal(object, object.Type()); err != nil {
			d.fail(at, "Invalid transport settings", sentence(err.Error()))
		}
	}
	return t
}

// findPlugin returns nil for a plugin whose block has a mistake, and a Plugin with
// no Command for one that is built in or unknown.
func (d *decoder) findPlugin(name string) (plugin *Plugin, tried []string, err error) {
	if plugin, known := d.plugins[name]; known {
		return plugin, nil, nil
	}
	plugin = &Plugin{Name: name}
	// The name becomes part of a path, so it must not lead out of the folder.
	if d.discover != nil && !slices.Contains(builtInTransports, name) && checkName(name) == nil {
		plugin.Command, tried, err = d.discover(name)
	}
	if plugin.Command != "" {
		d.plugins[name], d.discovered = plugin, append(d.discovered, *plugin)
	}
	return plugin, tried, err
}

func (d *decoder) schema(plugin Plugin) (shared.Schema, error) {
	if d.schemaOf == nil {
		return shared.Schema{}, errors.New("config.Options has no Schema function")
	}
	result, asked := d.schemas[plugin.Name]
	if !asked {
		result.schema, result.err = d.schemaOf(plugin)
		d.schemas[plugin.Name] = result
	}
	return result.schema, result.err
}

// settings checks a block's names against its fields.
func (d *decoder) settings(block *hcl.Block, where string, fields []shared.Field) (settings []setting) {
	l := layout{where: where}
	for _, field := range fields {
		if field.Type == shared.TypeBlock {
			l.blocks = append(l.blocks, field.Name)
		} else {
			l.keys = append(l.keys, field.Name)
		}
	}
	s := d.open(block.Body, block.DefRange, l)
	for _, field := range fields {
		if attr, ok := s.Attributes[field.Name]; ok {
			if d.admit(attr) {
				settings = append(settings, setting{field: field, attr: attr})
			}
		} else if inner := s.block(field.Name); inner != nil {
			nested := d.settings(inner, "in the "+field.Name+" block", field.Fields)
			settings = append(settings, setting{field: field, nested: nested})
		} else if field.Required {
			d.fail(block.DefRange, "Missing "+field.Name, fmt.Sprintf("%s is required %s. Add it.", describe(field), where))
		}
	}
	return settings
}
