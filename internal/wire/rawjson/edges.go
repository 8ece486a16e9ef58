package rawjson

import (
	"bytes"
	"iter"
)

// Edges yields the members at the two ends of a large object without reading
// its middle: the leading members with scalar values, then the first nested one
// with a value that runs up to the trailing scalars, then those. That value is
// right only if the object has a single nested member.
func (v Value) Edges() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		if !v.IsObject() || v[len(v)-1] != '}' {
			return
		}
		m, ok := v.nameAt(1)
		for ; ok && v[m.valueStart] != '{' && v[m.valueStart] != '['; m, ok = v.nameAt(m.end + 1) {
			end := skipValue(v, m.valueStart)
			if end <= m.valueStart || !yield(v[m.start:m.nameEnd], v[m.valueStart:end]) {
				return
			}
			m.end = skipSpace(v, end)
			if m.end >= len(v) || v[m.end] != ',' {
				return
			}
		}
		if !ok {
			return
		}

		end := skipSpaceBack(v, len(v)-1)
		for {
			last, comma, ok := v.scalarMemberBefore(end)
			if !ok || comma <= m.valueStart {
				break
			}
			if !yield(v[last.start:last.nameEnd], v[last.valueStart:last.end]) {
				return
			}
			end = skipSpaceBack(v, comma)
		}
		if end > m.valueStart {
			yield(v[m.start:m.nameEnd], v[m.valueStart:end])
		}
	}
}

// scalarMemberBefore reads the member that ends at end, backwards, if its name
// and value are plain enough for that to be certain.
func (v Value) scalarMemberBefore(end int) (m member, comma int, ok bool) {
	const window = 256
	from := max(0, end-window)
	comma = from + bytes.LastIndexByte(v[from:end], ',')
	if comma < from || bytes.ContainsAny(v[comma:end], `\{}[]`) {
		return m, 0, false
	}
	if bytes.Count(v[comma:end], []byte(`"`))%2 != 0 {
		return m, 0, false // The comma is inside a string.
	}
	m, ok = v[:end].memberAt(comma + 1)
	return m, comma, ok && m.end == end
}

func skipSpaceBack(b []byte, end int) int {
	for end > 0 && isSpace(b[end-1]) {
		end--
	}
	return end
}
