package configfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

// A layout is what one kind of block may hold.
type layout struct {
	// where completes "belongs …".
	where string
	keys  []string
	// blocks have no label, and labelled ones have one.
	blocks, labelled []string
}

var (
	aliasKeys     = []string{"idle_timeout_seconds", "max_lifetime_seconds"}
	inheritedKeys = slices.Concat([]string{
		"enabled", "start", "scope", "inherit_env", "protocol", "connect_timeout", "timeout",
		"keepalive_interval", "max_concurrent_calls", "max_message_size",
	}, aliasKeys)

	fileLayout = layout{
		where:    "at the top level",
		blocks:   []string{"listener", "budget", "record", "defaults"},
		labelled: []string{"server", "plugin", "profile", "secret"},
	}
	serverLayout = layout{
		where:    "directly in a server block",
		keys:     slices.Concat([]string{"name", "workspaces", "clients"}, inheritedKeys),
		blocks:   []string{"lifecycle", "tools"},
		labelled: []string{"transport"},
	}
	defaultsLayout  = layout{where: "in the defaults block", keys: inheritedKeys, blocks: serverLayout.blocks}
	lifecycleLayout = layout{
		where: "in a lifecycle block",
		keys:  slices.Concat([]string{"idle_timeout", "max_lifetime", "max_memory", "stop_grace", "restart_notice"}, aliasKeys),
	}
	toolsLayout    = layout{where: "in a tools block", keys: []string{"include", "exclude", "prefix", "pin"}}
	recordLayout   = layout{where: "in the record block", keys: []string{"enabled"}}
	pluginLayout   = layout{where: "in a plugin block", keys: []string{"command", "args", "sha256"}}
	listenerLayout = layout{
		where: "in the listener block",
		keys:  []string{"address", "auth", "token", "allowed_hosts", "allowed_origins", "tls_cert", "tls_key"},
	}
	secretLayout       = layout{where: "in a secret block", keys: []string{"command", "args", "timeout"}}
	profileLayout      = layout{where: "directly in a profile block", keys: []string{"servers"}, blocks: []string{"tools"}}
	profileToolsLayout = layout{where: "in a profile's tools block", keys: []string{"include", "exclude", "read_only"}}

	// The two below serve only for hints. A transport's plugin has the last word.
	stdioLayout = layout{
		where: `in a transport "` + config.StdioWatchdog + `" block`,
		keys:  []string{"command", "args", "env", "env_file", "pass_env", "cwd"},
	}
	httpLayout = layout{where: `in a transport "` + config.RemoteHTTP + `" block`, keys: []string{"url", "headers"}}
)

func (l layout) names() []string { return slices.Concat(l.keys, l.blocks, l.labelled) }

// open reads a body, and reports what its layout does not allow.
func (d *decoder) open(body hcl.Body, header hcl.Range, l layout) section {
	var schema hcl.BodySchema
	for _, key := range l.keys {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: key})
	}
	for _, name := range l.blocks {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: name})
	}
	for _, name := range l.labelled {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: name, LabelNames: []string{"name"}})
	}
	content, diags := body.Content(&schema)
	if native, ok := body.(*hclsyntax.Body); ok && len(diags) > 0 {
		l.explain(diags, native)
	}
	d.diags = append(d.diags, diags...)
	return section{decoder: d, BodyContent: content, header: header}
}

// explain replaces HCL's account of each stray name with a remedy.
func (l layout) explain(diags hcl.Diagnostics, body *hclsyntax.Body) {
	names := map[hcl.Range]string{}
	for _, attr := range body.Attributes {
		names[attr.NameRange] = attr.Name
	}
	for _, block := range body.Blocks {
		names[block.TypeRange] = block.Type
	}
	for _, diag := range diags {
		if name, stray := names[*diag.Subject]; stray {
			diag.Detail = l.remedy(name)
		}
	}
}

func (l layout) remedy(name string) string {
	switch {
	case slices.Contains(l.keys, name):
		return fmt.Sprintf("%[1]s is not a block. Write it with an equals sign: %[1]s = ...", name)
	case slices.Contains(l.blocks, name):
		return fmt.Sprintf("%[1]s is a block. Write it with no equals sign: %[1]s { ... }", name)
	case slices.Contains(l.labelled, name):
		return fmt.Sprintf(`%[1]s is a block. Write it with no equals sign: %[1]s "NAME" { ... }`, name)
	case name == "disabled" && slices.Contains(l.keys, "enabled"):
		return "To turn a server off, write enabled = false."
	}
	for _, home := range []layout{fileLayout, serverLayout, lifecycleLayout, toolsLayout, stdioLayout, httpLayout, listenerLayout, budgetLayout, pluginLayout, profileToolsLayout} {
		if home.where != l.where && slices.Contains(home.names(), name) {
			return fmt.Sprintf("%s belongs %s, not %s. Move it there.", name, home.where, l.where)
		}
	}
	unknown := fmt.Sprintf("There is no %q %s.", name, l.where)
	if hint := didYouMean(name, l.names()); hint != "" {
		return unknown + hint
	}
	if len(l.names()) == 0 {
		return unknown + " Remove it."
	}
	return unknown + " Remove it, or use " + printable.OneOf(l.names()) + "."
}

// didYouMean returns a sentence that offers the closest name, if one is close.
func didYouMean[T ~string](given string, names []T) string {
	if len(given) > maxNameLength {
		return ""
	}
	hint, best := "", max(3, len(given)/4+1)
	for _, name := range names {
		if distance := levenshtein.Distance(strings.ToLower(given), string(name), nil); distance < best {
			hint, best = fmt.Sprintf(" Did you mean %q?", name), distance
		}
	}
	return hint
}
