package configfile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/mcpherd/mcpherd/internal/configfile"
)

func withProgramsContext() configfile.Options {
	var calls int64
	parent := &hcl.EvalContext{Functions: map[string]function.Function{
		"upper": stdlib.UpperFunc,
		"next": function.New(&function.Spec{Type: function.StaticReturnType(cty.Number), Impl: func([]cty.Value, cty.Type) (cty.Value, error) {
			calls++
			return cty.NumberIntVal(calls), nil
		}}),
	}}
	opts := options
	opts.EvalContext = parent.NewChild()
	opts.EvalContext.Variables = map[string]cty.Value{"var": cty.ObjectVal(map[string]cty.Value{
		"minutes": cty.NumberIntVal(2),
		"dirs":    cty.SetVal([]cty.Value{cty.StringVal("a"), cty.StringVal("b")}),
		"marked":  cty.StringVal("m").Mark("sensitive"),
		"later":   cty.UnknownVal(cty.String),
	})}
	return opts
}

func TestAProgramsVariablesAndFunctionsWorkEverywhere(t *testing.T) {
	opts := withProgramsContext()
	c, diags := loadIn(t, t.TempDir(), `server "s" {
  name    = upper(var.marked)
  timeout = var.minutes * 60
  tools { include = var.dirs }
  transport "stdio-direct" {
    command = "run${next()}"
    args    = [for dir in var.dirs : upper("${dir}-${env("WHO")}")]
    env     = { M = env("NOPE", var.marked) }
  }
}`, opts)
	assertEqual(t, printed(t, diags), "")
	clear(opts.EvalContext.Variables)

	assertEqual(t, c.Servers[0].Name, "M")
	assertEqual(t, c.Servers[0].Timeout, 2*time.Minute)
	assertEqual(t, c.Servers[0].Tools.Include, []string{"a", "b"})
	assertEqual(t, settings(t, c, map[string]string{"WHO": "x"}), `{"args":["A-X","B-X"],"command":"run1","env":{"M":"m"}}`)
	assertEqual(t, settings(t, c, map[string]string{"WHO": "y"}), `{"args":["A-Y","B-Y"],"command":"run1","env":{"M":"m"}}`)
}

func TestMistakesInAProgramsLanguageAreFoundAtTheLoad(t *testing.T) {
	for value, want := range map[string]string{
		`vars.marked`:                   `Did you mean "var"?`,
		`var.nope`:                      `attribute named "nope"`,
		`env("A") == "" ? uper(1) : ""`: `Did you mean "upper"?`,
		`var.later`:                     "has not worked this value out",
		`secret(var.marked)`:            "plain text in quotes",
	} {
		c, diags := loadIn(t, t.TempDir(), transport("stdio-direct", "command = "+value), withProgramsContext())
		if got := printed(t, diags); c != nil || !strings.Contains(got, want) || !strings.Contains(got, "config.hcl:4:") {
			t.Errorf("%s: got %s", value, got)
		}
	}
}
