// Package rawjson reads and edits JSON in place, so that whatever is not
// edited stays byte for byte as it was written: big numbers, unknown members,
// order and escapes.
//
// The readers never panic, and on invalid input simply find nothing. Use
// [Validate] where that matters.
package rawjson

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
)

// A Value is the text of one JSON value. Nil stands for an absent one. Values
// that come from another share its memory.
type Value []byte

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return len(v) > 1 && v[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return len(v) > 1 && v[0] == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return len(v) > 1 && v[0] == '"' }

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return len(v) > 0 && (v[0] == '-' || isDigit(v[0])) }

// IsTrue reports whether v is true.
func (v Value) IsTrue() bool { return string(v) == "true" }

// Exists reports whether v is neither absent nor null.
func (v Value) Exists() bool { return len(v) > 0 && string(v) != "null" }

// Text returns the string that v holds, or "" if it holds none.
func (v Value) Text() string {
	if !v.IsString() {
		return ""
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1])
	}
	var s string
	_ = json.Unmarshal(v, &s) // An invalid string reads as empty.
	return s
}

// Is reports whether v is the string s, however it is escaped.
func (v Value) Is(s string) bool {
	if !v.IsString() || len(v)-2 < len(s) || s != "" && v[1] != s[0] && v[1] != '\\' {
		return false
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1:len(v)-1]) == s
	}
	return v.Text() == s
}

// Unquoted is [Value.Text] without the copy, where there are no escapes.
func (v Value) Unquoted() []byte {
	if v.IsString() && bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	return []byte(v.Text())
}

// In returns the same part of clone, a copy of the whole that v was read from.
func (v Value) In(whole, clone Value) Value {
	if v == nil {
		return nil
	}
	start := whole.offsetOf(v)
	return clone[start : start+len(v)]
}

// offsetOf locates a part that was read from v. Their capacities end together.
func (v Value) offsetOf(part Value) int { return cap(v) - cap(part) }

// Int returns the integer that v holds.
func (v Value) Int() (int64, bool) {
	n, err := strconv.ParseInt(string(v), 10, 64)
	return n, err == nil
}

// Clone returns a copy that outlives the buffer that v came from.
func (v Value) Clone() Value { return bytes.Clone(v) }

// Get follows a path of member names. Of duplicates it takes the first.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		m, ok := v.find(name)
		if !ok {
			return nil
		}
		v = v[m.valueStart:m.end]
	}
	return v
}

// Members yields an object's names, still quoted, and values.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for m, ok := v.firstMember(); ok; m, ok = v.nextMember(m) {
			if !yield(v[m.start:m.nameEnd], v[m.valueStart:m.end]) {
				return
			}
		}
	}
}

// Elements yields an array's values.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		for i := 0; i == 0 || i < len(v) && v[i] == ','; {
			start := skipSpace(v, i+1)
			end := skipValue(v, start)
			if end <= start || !yield(v[start:end]) {
				return
			}
			i = skipSpace(v, end)
		}
	}
}

// MarshalJSON lets a Value be stored inside a struct.
func (v Value) MarshalJSON() ([]byte, error) {
	if len(v) == 0 {
		return []byte("null"), nil
	}
	return v, nil
}

// UnmarshalJSON keeps a copy of data.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = bytes.Clone(data)
	return nil
}
