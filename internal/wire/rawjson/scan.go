package rawjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// A member locates one "name": value pair in an object.
type member struct{ start, nameEnd, valueStart, end int }

func (v Value) find(name string) (member, bool) {
	for m, ok := v.firstMember(); ok; m, ok = v.nextMember(m) {
		if v[m.start:m.nameEnd].Is(name) {
			return m, true
		}
	}
	return member{}, false
}

func (v Value) firstMember() (member, bool) {
	if !v.IsObject() {
		return member{}, false
	}
	return v.memberAt(1)
}

func (v Value) nextMember(m member) (member, bool) {
	i := skipSpace(v, m.end)
	if i >= len(v) || v[i] != ',' {
		return member{}, false
	}
	return v.memberAt(i + 1)
}

func (v Value) memberAt(i int) (member, bool) {
	m, ok := v.nameAt(i)
	if !ok {
		return m, false
	}
	m.end = skipValue(v, m.valueStart)
	return m, m.end > m.valueStart
}

// nameAt reads a member as far as the start of its value.
func (v Value) nameAt(i int) (m member, ok bool) {
	m.start = skipSpace(v, i)
	if m.start >= len(v) || v[m.start] != '"' {
		return m, false
	}
	m.nameEnd = skipString(v, m.start)
	if m.nameEnd < 0 {
		return m, false
	}
	colon := skipSpace(v, m.nameEnd)
	if colon >= len(v) || v[colon] != ':' {
		return m, false
	}
	m.valueStart = skipSpace(v, colon+1)
	return m, m.valueStart < len(v)
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\t' || c == '\n' || c == '\r') }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func skipSpace(b []byte, i int) int {
	for i < len(b) && isSpace(b[i]) {
		i++
	}
	return i
}

// skipPlain returns the place of the next quote, backslash or control character,
// or else the end. It tests eight bytes at a time.
func skipPlain(b []byte, i int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(b); i += 8 {
		word := binary.LittleEndian.Uint64(b[i:])
		// The first ASCII byte to match is the first whose subtraction borrows.
		borrows := ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word - ' '*ones)
		if found := borrows &^ word & tops; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(b) && b[i] >= ' ' && b[i] != '"' && b[i] != '\\' {
		i++
	}
	return i
}

// skipString returns the end of the string that opens at i, or -1.
func skipString(b []byte, i int) int {
	// Most strings are names, which end before a vector search has got going.
	const short = 32
	if end := skipPlain(b[:min(i+1+short, len(b))], i+1); at(b, end) == '"' {
		return end + 1
	}
	for {
		n := bytes.IndexByte(b[i+1:], '"')
		if n < 0 {
			return -1
		}
		i += n + 1
		before := i - 1
		for b[before] == '\\' {
			before--
		}
		if (i-before)%2 == 1 {
			return i + 1
		}
	}
}

// skipValue returns the end of the value that starts at i, or -1.
func skipValue(b []byte, i int) int {
	for depth := 0; i < len(b); {
		switch c := b[i]; {
		case c == '"':
			i = skipString(b, i)
			if i < 0 || depth == 0 {
				return i
			}
			continue
		case c == '{' || c == '[':
			depth++
		case depth == 0:
			return skipScalar(b, i)
		case c == '}' || c == ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
		i++
	}
	return -1
}

func skipScalar(b []byte, i int) int {
	for i < len(b) && b[i] != ',' && b[i] != '}' && b[i] != ']' && !isSpace(b[i]) {
		i++
	}
	return i
}
