package configfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/mcpherd/mcpherd/internal/base/duration"
	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/base/schema"
	"github.com/mcpherd/mcpherd/shared"
)

// coerce returns errors that read on from the setting's name.
func (e evaluator) coerce(value cty.Value, field shared.Field) (cty.Value, error) {
	if value.IsNull() {
		return value, nil
	}
	switch kind := field.Type; kind {
	case anyType:
		return value, nil
	case shared.TypeString:
		return as(value, cty.String, "must be text in quotes")
	case shared.TypeBool:
		return as(value, cty.Bool, "must be true or false")
	case shared.TypeNumber:
		return asNumber(value)
	case shared.TypeInteger:
		return asInteger(value)
	case shared.TypeDuration:
		return asAmount(value, duration.Parse)
	case shared.TypeSize:
		return asAmount(value, parseExactSize)
	case shared.TypeChoice:
		return asChoice(value, field.Choices)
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

func asInteger(value cty.Value) (cty.Value, error) {
	value, err := asNumber(value)
	if err == nil && !value.IsKnown() {
		return value, nil
	}
	if err != nil || !value.AsBigFloat().IsInt() {
		return value, errors.New("must be a whole number")
	}
	if n, _ := value.AsBigFloat().Int64(); n < -schema.MaxInteger || n > schema.MaxInteger {
		return value, errors.New("must be within ±(2^53-1)")
	}
	return value, nil
}

// asAmount reads a number, or text with a unit.
func asAmount[T ~int64](value cty.Value, parse func(string) (T, error)) (cty.Value, error) {
	// Any other type is left as empty text, for parse to describe what it wants.
	var text string
	if value, err := convert.Convert(value, cty.String); err == nil && !value.IsKnown() {
		return cty.UnknownVal(cty.Number), nil
	} else if err == nil {
		text = value.AsString()
	}
	amount, err := parse(text)
	switch {
	case errors.Is(err, duration.ErrSyntax), errors.Is(err, errSize):
		return value, fmt.Errorf("is %w", err)
	case err != nil:
		return value, fmt.Errorf("is out of range: %w", err)
	}
	return cty.NumberIntVal(int64(amount)), nil
}

func asChoice(value cty.Value, choices []string) (cty.Value, error) {
	complaint := "must be " + printable.OneOf(choices)
	value, err := as(value, cty.String, complaint)
	if err == nil && value.IsKnown() && !slices.Contains(choices, value.AsString()) {
		err = errors.New(complaint)
	}
	return value, err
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
		if paths[i], err = e.coerce(path, shared.Field{Type: shared.TypePath}); err != nil {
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
