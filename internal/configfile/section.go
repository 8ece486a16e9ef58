package configfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/shared"
)

// A section is the content of one block. Its getters report what is wrong, and
// leave their target alone unless the key has a good value, which is how a
// server keeps what it inherits from defaults.
type section struct {
	*decoder
	*hcl.BodyContent
	header hcl.Range
	// unusable collects unset variables. If it is nil, they are errors.
	unusable *error
}

// block returns the only block of a type, or nil.
func (s section) block(blockType string) *hcl.Block {
	blocks := s.Blocks.OfType(blockType)
	if len(blocks) == 0 {
		return nil
	}
	for _, extra := range blocks[1:] {
		s.fail(extra.DefRange, "Duplicate "+blockType+" block",
			fmt.Sprintf("There is one already, on line %d. Merge them, or remove one.", blocks[0].DefRange.Start.Line))
	}
	return blocks[0]
}

// nested opens a block inside s.
func (s section) nested(block *hcl.Block, keys layout) section {
	inner := s.open(block.Body, block.DefRange, keys)
	inner.unusable = s.unusable
	return inner
}

// at returns where a key's value is, or else the block's header.
func (s section) at(key string) hcl.Range {
	if attr, ok := s.Attributes[key]; ok {
		return attr.Expr.Range()
	}
	return s.header
}

func (s section) report(problems []problem) {
	for _, p := range problems {
		s.fail(s.at(p.key), "Invalid "+p.key, sentence(p.Error()))
	}
}

func (s section) value(key string, kind shared.FieldType) (cty.Value, bool) {
	attr, ok := s.Attributes[key]
	if !ok || !s.admit(attr, shared.Field{}) {
		return cty.NilVal, false
	}
	if diags := checkOutsideTransport(attr.Expr); diags.HasErrors() {
		s.diags = append(s.diags, diags...)
		return cty.NilVal, false
	}
	value, diags, unset := s.evaluate(attr, shared.Field{Type: kind})
	switch {
	case unset == nil:
		s.diags = append(s.diags, diags...)
	case s.unusable == nil:
		s.fail(attr.Expr.Range(), "Unset variable", sentence(unset.Error())+` Set it, or give a default, as in env("NAME", "default").`)
	default:
		*s.unusable = errors.Join(*s.unusable, fmt.Errorf("%s: %s: %w", place(attr.Range), key, unset))
	}
	return value, value.IsWhollyKnown() && !value.IsNull()
}

func (s section) text(key string, kind shared.FieldType, target *string) bool {
	value, ok := s.value(key, kind)
	if ok {
		*target = value.AsString()
	}
	return ok
}

func (s section) flag(key string, target *bool) bool {
	value, ok := s.value(key, shared.TypeBool)
	if ok {
		*target = value.True()
	}
	return ok
}

func (s section) list(key string, target *[]string) bool {
	value, ok := s.value(key, shared.TypeList)
	if ok {
		*target = make([]string, 0, value.LengthInt())
		for _, item := range value.Elements() {
			*target = append(*target, item.AsString())
		}
	}
	return ok
}

func choice[T ~string](s section, key string, target *T, choices ...T) bool {
	var text string
	if !s.text(key, shared.TypeString, &text) {
		return false
	}
	if !slices.Contains(choices, T(text)) {
		s.fail(s.at(key), "Invalid "+key, sentence(key+" must be "+printable.OneOf(choices))+didYouMean(text, choices))
		return false
	}
	*target = T(text)
	return true
}

// quantity reads a number, or text with a unit. At [hcl.DiagWarning], a bad
// value is ignored.
func quantity[T any](s section, key string, target *T, parse func(string) (T, error), severity hcl.DiagnosticSeverity) bool {
	// Any other type is left as empty text, for parse to describe what it wants.
	var text string
	value, ok := s.value(key, anyType)
	if !ok {
		return false
	}
	if value, err := convert.Convert(value, cty.String); err == nil {
		text = value.AsString()
	}
	amount, err := parse(text)
	switch {
	case err == nil:
		*target = amount
	case severity == hcl.DiagWarning:
		s.warn(s.at(key), "Ignored "+key, sentence(err.Error()))
	default:
		s.fail(s.at(key), "Invalid "+key, sentence(err.Error()))
	}
	return err == nil
}
