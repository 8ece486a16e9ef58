package rawjson

import (
	"slices"
	"strconv"
	"strings"
)

// Set returns a copy of v with value at path. Objects on the way are created,
// in place of whatever else was there. A nil value leaves no member at path.
func (v Value) Set(value Value, path ...string) Value {
	if len(path) == 0 {
		return value
	}
	if m, ok := v.find(path[0]); ok {
		inner := v[m.valueStart:m.end].Set(value, path[1:]...)
		if inner == nil {
			return v.Delete(path[0])
		}
		return slices.Concat(v[:m.valueStart], inner, v[m.end:])
	}
	return v.With(path[0], Value(nil).Set(value, path[1:]...))
}

// With returns a copy of the object v with one more member, which v must not
// have already. A nil v is an empty object, and a nil value adds nothing.
func (v Value) With(name string, value Value) Value {
	if !v.IsObject() {
		v = Value("{}")
	}
	if value == nil {
		return v
	}
	var comma Value
	if skipSpace(v, 1) < len(v)-1 {
		comma = Value(",")
	}
	return slices.Concat(v[:len(v)-1], comma, String(name), Value(":"), value, Value("}"))
}

// Delete returns v without the member at path: a copy, if there was one.
func (v Value) Delete(path ...string) Value {
	m, ok := v.find(path[0])
	if !ok {
		return v
	}
	if len(path) > 1 {
		inner := v[m.valueStart:m.end]
		if edited := inner.Delete(path[1:]...); len(edited) != len(inner) {
			return slices.Concat(v[:m.valueStart], edited, v[m.end:])
		}
		return v
	}
	if next, ok := v.nextMember(m); ok {
		return slices.Concat(v[:m.start], v[next.start:])
	}
	before := skipSpaceBack(v, m.start)
	if v[before-1] == ',' {
		before--
	}
	return slices.Concat(v[:before], v[m.end:])
}

// AppendReplaced appends v to dst with part, which must be a Value that was
// read from v, replaced.
func (v Value) AppendReplaced(dst []byte, part, with Value) Value {
	start := v.offsetOf(part)
	dst = slices.Grow(dst, len(v)-len(part)+len(with))
	return append(append(append(dst, v[:start]...), with...), v[start+len(part):]...)
}

// Object returns an object of one member; chain [Value.With] for more.
func Object(name string, value Value) Value { return Value(nil).With(name, value) }

// Array returns an array of the values.
func Array(values ...Value) Value {
	size := 2
	for _, v := range values {
		size += len(v) + 1
	}
	array := append(make(Value, 0, size), '[')
	for i, v := range values {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, v...)
	}
	return append(array, ']')
}

// Int returns n as JSON.
func Int(n int64) Value { return strconv.AppendInt(nil, n, 10) }

// String returns s as JSON.
func String(s string) Value { return AppendString(make(Value, 0, len(s)+2), s) }

// AppendString appends what [String] returns.
func AppendString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for _, c := range []byte(strings.ToValidUTF8(s, "\uFFFD")) {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// Strings returns an array of the texts.
func Strings(texts []string) Value {
	values := make([]Value, len(texts))
	for i, text := range texts {
		values[i] = String(text)
	}
	return Array(values...)
}

// Map returns v with the elements of one member's array edited; a nil edit drops
// one. It is a copy only if something changed.
func (v Value) Map(member string, edit func(Value) Value) Value {
	var elements []Value
	changed := false
	for element := range v.Get(member).Elements() {
		edited := edit(element)
		changed = changed || string(edited) != string(element)
		if edited != nil {
			elements = append(elements, edited)
		}
	}
	if !changed {
		return v
	}
	return v.Set(Array(elements...), member)
}
