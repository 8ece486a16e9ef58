package configfile

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/builtin"
	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/shared"
)

var builtInTransports = []string{config.StdioWatchdog, config.StdioDirect, config.RemoteHTTP}

var errUnknownTransport = errors.New("unknown transport")

type schemaResult struct {
	schema shared.Schema
	err    error
}

// transport returns nil if the block cannot be checked.
func (d *decoder) transport(block *hcl.Block, disabled bool) config.Transport {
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
	case errors.Is(err, errUnknownTransport):
		known := slices.Concat(builtInTransports, slices.Sorted(maps.Keys(d.plugins)))
		detail := fmt.Sprintf("Use %s, or declare it in a plugin %q block.%s", printable.OneOf(builtInTransports), name, didYouMean(name, known))
		if len(tried) > 0 {
			detail += " There is no plugin at " + strings.Join(tried, " or at ") + "."
		}
		d.fail(at, "Unknown transport", detail)
		return nil
	case err != nil:
		d.unusablePlugin(at, err, disabled)
		return config.Custom{Name: name}
	}

	file, _ := filepath.Abs(at.Filename) // As baseDir was found, so is this.
	t := &blockTransport{
		plugin:   name,
		baseDir:  d.baseDir,
		file:     file,
		lent:     d.lent,
		settings: d.settings(block, fmt.Sprintf("in a transport %q block", name), schema.Fields),
	}
	object, diags := evaluator{baseDir: d.baseDir, lent: d.lent}.object(t.settings)
	d.diags = append(d.diags, diags...)
	if object.IsWhollyKnown() {
		if t.fixed, err = ctyjson.Marshal(object, object.Type()); err != nil {
			d.fail(at, "Invalid transport settings", sentence(err.Error()))
		}
	}
	d.ownCheck(*plugin, block, t.settings, disabled)
	return t
}

func (d *decoder) unusablePlugin(at hcl.Range, err error, disabled bool) {
	if disabled {
		d.warn(at, "Unusable plugin", sentence(err.Error())+"\nThis server is off, so its transport block was not checked.")
	} else {
		d.fail(at, "Unusable plugin", sentence(err.Error())+"\nCorrect the plugin, or set enabled = false in this server.")
	}
}

// findPlugin returns nil for a plugin whose block has a mistake, and a Plugin with
// no Command for one that is built in or unknown.
func (d *decoder) findPlugin(name string) (plugin *config.Plugin, tried []string, err error) {
	if plugin, known := d.plugins[name]; known {
		return plugin, nil, nil
	}
	plugin = &config.Plugin{Name: name}
	// The name becomes part of a path, so it must not lead out of the folder.
	if d.options.Discover != nil && !slices.Contains(builtInTransports, name) && checkName(name) == nil {
		plugin.Command, tried, err = d.options.Discover(name)
	}
	if plugin.Command != "" {
		d.plugins[name], d.discovered = plugin, append(d.discovered, *plugin)
	}
	return plugin, tried, err
}

func (d *decoder) schema(plugin config.Plugin) (shared.Schema, error) {
	if schema, ok := builtin.Schema(plugin.Name); ok {
		return schema, nil
	}
	if plugin.Command == "" || d.options.Schema == nil {
		return shared.Schema{}, errUnknownTransport
	}
	result, asked := d.schemas[plugin.Name]
	if !asked {
		result.schema, result.err = d.options.Schema(plugin)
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
			if field.Secret {
				d.hidden = append(d.hidden, attr.Expr.Range())
			}
			settings = append(settings, setting{field: field, at: attr.Expr.Range(), attr: attr, refused: !d.admit(attr, field)})
		} else if inner := s.block(field.Name); inner != nil {
			nested := d.settings(inner, "in the "+field.Name+" block", field.Fields)
			settings = append(settings, setting{field: field, at: inner.DefRange, nested: nested})
		} else if field.Required {
			d.fail(block.DefRange, "Missing "+field.Name, fmt.Sprintf("%s is required %s. Add it.", describe(field), where))
			settings = append(settings, setting{field: field, at: block.DefRange, refused: true})
		}
	}
	return settings
}
