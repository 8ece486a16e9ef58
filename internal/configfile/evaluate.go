package configfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/lazy"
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
func (e evaluator) evaluate(attr *hcl.Attribute, kind shared.FieldType) (value cty.Value, diags hcl.Diagnostics, unset error) {
	value, diags = attr.Expr.Value(e.context())
	if diags.HasErrors() {
		return cty.DynamicVal, diags, unsetIn(diags)
	}
	value, _ = value.UnmarkDeep()
	if e.env != nil && !value.IsWhollyKnown() {
		if e.workspace != "" || !slices.ContainsFunc(attr.Expr.Variables(), isWorkspace) {
			return cty.DynamicVal, errorsAt(attr.Expr.Range(), "Unknown value", sentence(errUnknownValue.Error())), nil
		}
		return cty.DynamicVal, errorsAt(attr.Expr.Range(), "No workspace", sentence(errNoWorkspace.Error())), errNoWorkspace
	}
	value, err := e.coerce(value, kind)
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

// coerce returns errors that read on from the setting's name.
func (e evaluator) coerce(value cty.Value, kind shared.FieldType) (cty.Value, error) {
	if value.IsNull() {
		return value, nil
	}
	switch kind {
	case anyType:
		return value, nil
	case shared.TypeString:
		return as(value, cty.String, "must be text in quotes")
	case shared.TypeBool:
		return as(value, cty.Bool, "must be true or false")
	case shared.TypeNumber:
		return asNumber(value)
	case shared.TypeList, shared.TypeEnvNames:
		return asList(value)
	case shared.TypePaths:
		return e.asPaths(value)
	case shared.TypeMap:
		return asMap(value)
	case shared.TypePath, shared.TypeCommand:
		value, err := as(value, cty.String, "must be one path in quotes; a command's arguments go in args")
		if err != nil || !value.IsKnown() {
			return value, err
		}
		return e.resolve(value.AsString(), kind)
	default:
		return value, fmt.Errorf("has the type %q, which this mcpherd does not know; upgrade it", kind)
	}
}

func as(value cty.Value, want cty.Type, complaint string) (cty.Value, error) {
	value, err := convert.Convert(value, want)
	if err != nil {
		return value, errors.New(complaint)
	}
	return value, nil
}

func asNumber(value cty.Value) (cty.Value, error) {
	const complaint = "must be a number"
	text, err := as(value, cty.String, complaint)
	if err == nil && text.IsKnown() && !modestNumber().MatchString(strings.TrimPrefix(text.AsString(), "-")) {
		return value, errors.New(complaint)
	}
	return as(value, cty.Number, complaint)
}

// mangledPath matches "C:\temp" once HCL has read its \t as a tab.
var mangledPath = lazy.Regexp(`^[A-Z]:[\t\n\r]\w`)

func asItem(value cty.Value, complaint string) (cty.Value, error) {
	value, err := as(value, cty.String, complaint)
	if err == nil && value.IsKnown() && !value.IsNull() && mangledPath().MatchString(value.AsString()) {
		return value, errors.New("holds a path with a tab or line break. " + backslashRemedy) //nolint:staticcheck // It becomes a diagnostic.
	}
	return value, err
}

func asList(value cty.Value) (cty.Value, error) {
	const complaint = `must be a list of strings, such as ["a", "b"]`
	if t := value.Type(); !t.IsTupleType() && !t.IsListType() && !t.IsSetType() && t != cty.DynamicPseudoType {
		return value, errors.New(complaint)
	}
	if !value.IsKnown() {
		return value, nil
	}
	var items []cty.Value
	for _, item := range value.AsValueSlice() {
		item, err := asItem(item, complaint)
		if err != nil {
			return value, err
		}
		if !item.IsNull() {
			items = append(items, item)
		}
	}
	return cty.TupleVal(items), nil
}

func (e evaluator) asPaths(value cty.Value) (cty.Value, error) {
	value, err := asList(value)
	if err != nil || !value.IsKnown() {
		return value, err
	}
	paths := value.AsValueSlice()
	for i, path := range paths {
		if paths[i], err = e.coerce(path, shared.TypePath); err != nil {
			return value, err
		}
	}
	return cty.TupleVal(paths), nil
}

func asMap(value cty.Value) (cty.Value, error) {
	const complaint = `must be a map of strings, such as { NAME = "value" }`
	if t := value.Type(); !t.IsObjectType() && !t.IsMapType() && t != cty.DynamicPseudoType {
		return value, errors.New(complaint)
	}
	if !value.IsKnown() {
		return value, nil
	}
	items := map[string]cty.Value{}
	for key, item := range value.Elements() {
		item, err := asItem(item, complaint)
		if err != nil {
			return value, err
		}
		if !item.IsNull() {
			items[key.AsString()] = item
		}
	}
	return cty.ObjectVal(items), nil
}

// resolve makes a path absolute. An empty one stays empty, so that
// env("DIR", "") does not come to mean the configuration's folder.
func (e evaluator) resolve(path string, kind shared.FieldType) (cty.Value, error) {
	const separators = "/" + string(os.PathSeparator)
	switch {
	case strings.ContainsAny(path, "\t\n\r"):
		return cty.NilVal, errors.New("holds a tab or line break. " + backslashRemedy) //nolint:staticcheck // It becomes a diagnostic.
	case path == "", filepath.IsAbs(path), kind == shared.TypeCommand && !strings.ContainsAny(path, separators):
		return cty.StringVal(path), nil
	case path[0] != '~' || len(path) > 1 && !os.IsPathSeparator(path[1]):
		return cty.StringVal(filepath.Join(e.baseDir, path)), nil
	case e.env == nil:
		return cty.UnknownVal(cty.String), nil
	}
	variable := "HOME"
	if runtime.GOOS == "windows" {
		variable = "USERPROFILE"
	}
	home, _ := e.env(variable)
	if home == "" {
		return cty.NilVal, fmt.Errorf("starts with ~, but %w", unsetError(variable))
	}
	return cty.StringVal(filepath.Join(home, path[1:])), nil
}

// place is a range as errors outside diagnostics give it.
func place(at hcl.Range) string {
	return at.Filename + ":" + strconv.Itoa(at.Start.Line)
}
