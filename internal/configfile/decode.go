package configfile

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/shared"
)

// A decoder builds a Config. It carries on past every mistake, so that the user
// hears of them all at once.
type decoder struct {
	evaluator
	options Options
	// discovered holds the plugins in use that have no block.
	discovered []config.Plugin
	// plugins holds nil for a block with a mistake.
	plugins map[string]*config.Plugin
	schemas map[string]schemaResult
	diags   hcl.Diagnostics
	// hidden are the parts of the source that no diagnostic may show.
	hidden []hcl.Range
}

func (d *decoder) fail(at hcl.Range, summary, detail string) {
	d.diags = append(d.diags, errorAt(at, summary, detail))
}

func (d *decoder) warn(at hcl.Range, summary, detail string) {
	d.diags = append(d.diags, &hcl.Diagnostic{Severity: hcl.DiagWarning, Summary: summary, Detail: detail, Subject: &at})
}

// admit reports whether an attribute is safe to evaluate.
func (d *decoder) admit(attr *hcl.Attribute, field shared.Field) bool {
	diags := withhold(checkExpression(attr.Expr, d.lent), field).Extend(checkSecretsFit(attr.Expr, field))
	d.diags = append(d.diags, diags...)
	return !diags.HasErrors()
}

func (d *decoder) file(body hcl.Body) *config.Config {
	var cfg config.Config
	file := d.open(body, body.MissingItemRange(), fileLayout)

	if block := file.block("listener"); block != nil {
		cfg.Listener = decodeListener(file.nested(block, listenerLayout))
	}
	if block := file.block("budget"); block != nil {
		cfg.Budget = decodeBudget(file.nested(block, budgetLayout))
	}
	if block := file.block("record"); block != nil {
		enabled := true
		file.nested(block, recordLayout).flag("enabled", &enabled)
		cfg.Record.Disabled = !enabled
	}
	for _, block := range file.Blocks.OfType("plugin") {
		cfg.Plugins = append(cfg.Plugins, d.plugin(block))
	}
	var defaults config.Server
	if block := file.block("defaults"); block != nil {
		decodeInherited(file.nested(block, defaultsLayout), &defaults)
	}
	var taken roster
	for _, block := range file.Blocks.OfType("server") {
		server := d.server(block, defaults)
		if err := taken.add(server); err != nil {
			d.fail(block.DefRange, "Duplicate server", sentence(err.Error()))
		}
		cfg.Servers = append(cfg.Servers, server)
	}
	for _, block := range file.Blocks.OfType("profile") {
		cfg.Profiles = append(cfg.Profiles, d.profile(block, &cfg))
	}
	for _, block := range file.Blocks.OfType("secret") {
		cfg.Secrets = append(cfg.Secrets, d.secret(block, cfg.Secrets))
	}
	cfg.Plugins = append(cfg.Plugins, d.discovered...)
	return &cfg
}

func decodeListener(s section) *config.Listener {
	var l config.Listener
	var auth string
	s.text("address", shared.TypeString, &l.Address)
	choice(s, "auth", &auth, "token", "none")
	l.NoAuth = auth == "none"
	s.text("token", shared.TypeString, &l.Token)
	s.list("allowed_hosts", &l.AllowedHosts)
	s.list("allowed_origins", &l.AllowedOrigins)
	s.text("tls_cert", shared.TypePath, &l.TLSCert)
	s.text("tls_key", shared.TypePath, &l.TLSKey)
	s.report(listenerProblems(l))
	return &l
}

func (d *decoder) plugin(block *hcl.Block) config.Plugin {
	before := len(d.diags)
	p := config.Plugin{Name: block.Labels[0]}
	s := d.open(block.Body, block.DefRange, pluginLayout)
	s.text("command", shared.TypeCommand, &p.Command)
	s.list("args", &p.Args)
	if s.text("sha256", shared.TypeString, &p.SHA256) && p.SHA256 == "" {
		d.fail(s.at("sha256"), "Invalid sha256", "sha256 is empty. Give the digest, or remove the key to go without the check.")
	}
	s.report(pluginProblems(p))
	if _, repeated := d.plugins[p.Name]; repeated {
		d.fail(block.DefRange, "Duplicate plugin", fmt.Sprintf("There is a plugin %q already. Rename or remove one.", p.Name))
	}

	// Asking for a schema runs the program, and a misspelt sha256 must not let
	// it run unchecked.
	d.plugins[p.Name] = nil
	if !d.diags[before:].HasErrors() {
		d.plugins[p.Name] = &p
	}
	return p
}
