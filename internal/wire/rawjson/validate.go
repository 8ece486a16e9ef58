package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// MaxDepth is the deepest nesting that [Validate] accepts.
const MaxDepth = 1000

// ErrTooDeep is returned for nesting beyond [MaxDepth].
var ErrTooDeep = errors.New("JSON is nested more than 1000 levels deep")

// Validate checks that data is exactly one JSON value, and returns it without
// the white space around it.
func Validate(data []byte) (Value, error) { return Walk(data, nil) }

// Walk is [Validate] that in the same pass shows visit the members of an object,
// as [Value.Members] would. What visit saw means nothing if there is an error.
func Walk(data []byte, visit func(name, value Value)) (Value, error) {
	start := skipSpace(data, 0)
	end, ok := checkValue(data, start, 0, visit)
	switch {
	case end == tooDeep:
		return nil, ErrTooDeep
	case !ok || skipSpace(data, end) < len(data):
		return nil, fmt.Errorf("invalid JSON at byte %d", end)
	}
	return data[start:end], nil
}

// Each check takes the position at which something starts, and returns its end;
// or false, with the position of the mistake or with tooDeep.
const tooDeep = -1

func checkValue(b []byte, i, depth int, visit func(name, value Value)) (int, bool) {
	switch c := at(b, i); {
	case c == '"':
		return checkString(b, i)
	case (c == '{' || c == '[') && depth == MaxDepth:
		return tooDeep, false
	case c == '{':
		return checkObject(b, i, depth+1, visit)
	case c == '[':
		return checkArray(b, i, depth+1)
	case c == 't':
		return checkWord(b, i, "true")
	case c == 'f':
		return checkWord(b, i, "false")
	case c == 'n':
		return checkWord(b, i, "null")
	}
	return checkNumber(b, i)
}

func checkObject(b []byte, i, depth int, visit func(name, value Value)) (int, bool) {
	i = skipSpace(b, i+1)
	if at(b, i) == '}' {
		return i + 1, true
	}
	for at(b, i) == '"' {
		nameEnd, ok := checkString(b, i)
		if !ok {
			return nameEnd, false
		}
		colon := skipSpace(b, nameEnd)
		if at(b, colon) != ':' {
			return colon, false
		}
		start := skipSpace(b, colon+1)
		end, ok := checkValue(b, start, depth, nil)
		if !ok {
			return end, false
		}
		if visit != nil {
			visit(b[i:nameEnd], b[start:end])
		}
		i = skipSpace(b, end)
		if at(b, i) != ',' {
			return checkByte(b, i, '}')
		}
		i = skipSpace(b, i+1)
	}
	return i, false
}

func checkArray(b []byte, i, depth int) (int, bool) {
	i = skipSpace(b, i+1)
	if at(b, i) == ']' {
		return i + 1, true
	}
	for {
		end, ok := checkValue(b, i, depth, nil)
		if !ok {
			return end, false
		}
		i = skipSpace(b, end)
		if at(b, i) != ',' {
			return checkByte(b, i, ']')
		}
		i = skipSpace(b, i+1)
	}
}

func checkString(b []byte, i int) (int, bool) {
	for i = skipPlain(b, i+1); at(b, i) == '\\'; i = skipPlain(b, i) {
		var ok bool
		if i, ok = checkEscape(b, i); !ok {
			return i, false
		}
	}
	return checkByte(b, i, '"')
}

func checkEscape(b []byte, i int) (int, bool) {
	switch at(b, i+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2, true
	case 'u':
		for digit := i + 2; digit < i+6; digit++ {
			if strings.IndexByte("0123456789abcdefABCDEF", at(b, digit)) < 0 {
				return digit, false
			}
		}
		return i + 6, true
	}
	return i + 1, false
}

func checkNumber(b []byte, i int) (int, bool) {
	i, _ = checkByte(b, i, '-')
	i, ok := checkByte(b, i, '0')
	if !ok {
		i, ok = checkDigits(b, i)
	}
	if ok && at(b, i) == '.' {
		i, ok = checkDigits(b, i+1)
	}
	if ok && (at(b, i) == 'e' || at(b, i) == 'E') {
		i++
		if at(b, i) == '+' || at(b, i) == '-' {
			i++
		}
		i, ok = checkDigits(b, i)
	}
	return i, ok
}

func checkDigits(b []byte, start int) (int, bool) {
	end := start
	for isDigit(at(b, end)) {
		end++
	}
	return end, end > start
}

func checkWord(b []byte, i int, word string) (int, bool) {
	if !bytes.HasPrefix(b[i:], []byte(word)) {
		return i, false
	}
	return i + len(word), true
}

func checkByte(b []byte, i int, want byte) (int, bool) {
	if at(b, i) != want {
		return i, false
	}
	return i + 1, true
}

// at reads past the end as a byte that JSON has no use for.
func at(b []byte, i int) byte {
	if i < len(b) {
		return b[i]
	}
	return 0
}
