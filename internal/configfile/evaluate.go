package configfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/shared"
)

// An evaluator turns expressions into values of a [shared.FieldType]. Its
// errors never quote a value, which may be a secret.
type evaluator struct {
	baseDir string
	// lent is the context of an embedding program, or nil.
	lent *hcl.EvalContext
	// env is nil while the client is not known. Whatever depends on it is then
	// an unknown value.
	env config.LookupEnv
	// workspace and secret are as in [config.Inputs].
	workspace string
	secret    func(name string) (string, error)
}

// anyType leaves a value as it was written.
const anyType shared.FieldType = "any"

// An unsetError names a variable that is needed and not set.
type unsetError string

func (e unsetError) Error() string {
	return fmt.Sprintf("environment variable %s is not set", string(e))
}

// evaluate returns null for an absent value. If the cause of its diagnostics is
// an unset variable, or a secret or workspace that is lacking, unset says which.
func (e evaluator) evaluate(attr *hcl.Attribute, field shared.Field) (value cty.Value, diags hcl.Diagnostics, unset error) {
	value, diags = attr.Expr.Value(e.context())
	if diags.HasErrors() {
		return cty.DynamicVal, withhold(diags, field), unsetIn(diags)
	}
	value, _ = value.UnmarkDeep()
	if e.env != nil && !value.IsWhollyKnown() {
		if e.workspace != "" || !slices.ContainsFunc(attr.Expr.Variables(), isWorkspace) {
			return cty.DynamicVal, errorsAt(attr.Expr.Range(), "Unknown value", sentence(errUnknownValue.Error())), nil
		}
		return cty.DynamicVal, errorsAt(attr.Expr.Range(), "No workspace", sentence(errNoWorkspace.Error())), errNoWorkspace
	}
	value, err := e.coerce(value, field)
	if err == nil {
		return value, nil, nil
	}
	if _, ok := errors.AsType[unsetError](err); ok {
		unset = err
	}
	return cty.DynamicVal, errorsAt(attr.Expr.Range(), "Invalid "+attr.Name, sentence(attr.Name+" "+err.Error())), unset
}

func unsetIn(diags hcl.Diagnostics) error {
	var unset []error
	for _, diag := range diags {
		if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](diag); ok {
			_, variable := errors.AsType[unsetError](call.FunctionCallError())
			if _, secret := errors.AsType[secretError](call.FunctionCallError()); variable || secret {
				unset = append(unset, call.FunctionCallError())
			}
		}
	}
	return errors.Join(unset...)
}

func (e evaluator) envFunction() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "name", Type: cty.String}},
		// A closure, so that env("A", env("B")) needs B only if A is unset.
		VarParam: &function.Parameter{Name: "default", Type: customdecode.ExpressionClosureType},
		Type:     function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			name := args[0].AsString()
			if e.env != nil {
				if value, ok := e.env(name); ok {
					return cty.StringVal(value), nil
				}
			}
			value, err := envDefault(name, args[1:])
			if _, unset := errors.AsType[unsetError](err); e.env == nil && (err == nil || unset) {
				return cty.UnknownVal(cty.String), nil
			}
			return value, err
		},
	})
}

func envDefault(name string, defaults []cty.Value) (cty.Value, error) {
	if len(defaults) == 0 {
		return cty.NilVal, unsetError(name)
	}
	value, diags := customdecode.ExpressionClosureFromVal(defaults[0]).Value()
	if unset := unsetIn(diags); unset != nil {
		return cty.NilVal, fmt.Errorf("%w, and %w", unsetError(name), unset)
	}
	if diags.HasErrors() {
		return cty.NilVal, diags
	}
	return convert.Convert(value, cty.String)
}

// place is a range as errors outside diagnostics give it.
func place(at hcl.Range) string {
	return at.Filename + ":" + strconv.Itoa(at.Start.Line)
}
