package configfile

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/schema"
	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// cannotStart is the summary of a mistake that costs one server, and not the load.
const cannotStart = "This server cannot start"

// Strict turns the warnings of servers that can never start into errors.
func Strict(diags hcl.Diagnostics) {
	for _, diag := range diags {
		if diag.Summary == cannotStart {
			diag.Severity = hcl.DiagError
		}
	}
}

// ownCheck puts the settings that are known to their transport, and reports its
// problems in place.
func (d *decoder) ownCheck(plugin config.Plugin, block *hcl.Block, settings []setting, disabled bool) {
	if d.options.Check == nil {
		return
	}
	object, unknown := knownPart(settings, "")
	known, err := ctyjson.Marshal(object, object.Type())
	var problems []shared.Problem
	if err == nil {
		problems, err = d.options.Check(plugin, shared.CheckRequest{Settings: known, Unknown: unknown})
	}
	if err != nil {
		d.unusablePlugin(block.LabelRanges[0], err, disabled)
	}
	// The first release loaded such a file and ran its other servers. It had no sandbox.
	tolerated := slices.Contains(builtInTransports, plugin.Name) && !confine.Requested(plugin.Name, rawjson.Value(known))
	for _, p := range problems {
		blamed := find(settings, p.Field, "", setting{at: block.DefRange})
		summary, detail := "Invalid "+cmp.Or(p.Field, "transport settings"), sentence(schema.Explain(p))
		if (disabled || tolerated) && blamed.attr != nil {
			d.hidden = append(d.hidden, blamed.at) // Warnings go to logs, and a URL may hold a key.
		}
		switch {
		case disabled:
			d.warn(blamed.at, summary, detail)
		case tolerated:
			d.warn(blamed.at, cannotStart, detail)
		default:
			d.fail(blamed.at, summary, detail)
		}
	}
}

// knownPart returns the settings that are the same for all clients, and the others' names.
func knownPart(settings []setting, prefix string) (_ cty.Value, unknown []string) {
	members := map[string]cty.Value{}
	for _, s := range settings {
		switch name := s.field.Name; {
		case s.attr == nil && !s.refused:
			inner, names := knownPart(s.nested, prefix+name+".")
			members[name], unknown = inner, append(unknown, names...)
		case s.value == nil:
			unknown = append(unknown, prefix+name)
		case !s.value.IsNull():
			members[name] = *s.value
		}
	}
	return cty.ObjectVal(members), unknown
}

// find returns the setting of that name or, if it was not written, the nearest around it.
func find(settings []setting, name, prefix string, around setting) setting {
	for _, s := range settings {
		if path := prefix + s.field.Name; schema.Within(name, path) {
			return find(s.nested, name, path+".", s)
		}
	}
	return around
}
