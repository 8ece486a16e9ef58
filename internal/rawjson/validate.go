package rawjson

import (
	"bytes"
	"errors"
	"fmt"
)

// MaxDepth is the deepest nesting that [Validate] accepts.
const MaxDepth = 1000

// ErrTooDeep is returned for nesting beyond [MaxDepth].
var ErrTooDeep = errors.New("JSON is nested more than 1000 levels deep")

// Validate checks that data is exactly one JSON value, and returns it without
// the white space around it.
func Validate(data []byte) (Value, error) {
	c := checker{data: data}
	start := skipSpace(data, 0)
	switch ok := c.value(0); {
	case c.tooDeep:
		return nil, ErrTooDeep
	case !ok || skipSpace(data, c.pos) < len(data):
		return nil, fmt.Errorf("invalid JSON at byte %d", c.pos)
	}
	return data[start:c.pos], nil
}

type checker struct {
	data    []byte
	pos     int
	tooDeep bool
}

func (c *checker) value(depth int) bool {
	c.pos = skipSpace(c.data, c.pos)
	switch {
	case c.take('"'):
		return c.stringRest()
	case c.take('{'):
		return c.container(depth, '}')
	case c.take('['):
		return c.container(depth, ']')
	}
	return c.word("true") || c.word("false") || c.word("null") || c.number()
}

func (c *checker) container(depth int, closer byte) bool {
	c.tooDeep = depth >= MaxDepth
	if c.tooDeep {
		return false
	}
	if c.token(closer) {
		return true
	}
	for {
		if closer == '}' && (!c.token('"') || !c.stringRest() || !c.token(':')) {
			return false
		}
		if !c.value(depth + 1) {
			return false
		}
		if !c.token(',') {
			return c.take(closer)
		}
	}
}

func (c *checker) stringRest() bool {
	for {
		data, i := c.data, c.pos
		for i < len(data) && data[i] >= ' ' && data[i] != '"' && data[i] != '\\' {
			i++
		}
		c.pos = i
		if !c.take('\\') {
			return c.take('"')
		}
		if !c.escape() {
			return false
		}
	}
}

func (c *checker) escape() bool {
	if !c.take('u') {
		return c.takeAny(`"\/bfnrt`)
	}
	for range 4 {
		if !c.takeAny("0123456789abcdefABCDEF") {
			return false
		}
	}
	return true
}

func (c *checker) number() bool {
	c.take('-')
	if !c.take('0') && !c.digits() || c.take('.') && !c.digits() {
		return false
	}
	if c.takeAny("eE") {
		c.takeAny("+-")
		return c.digits()
	}
	return true
}

func (c *checker) digits() bool {
	start := c.pos
	for c.pos < len(c.data) && isDigit(c.data[c.pos]) {
		c.pos++
	}
	return c.pos > start
}

func (c *checker) word(w string) bool {
	ok := bytes.HasPrefix(c.data[c.pos:], []byte(w))
	if ok {
		c.pos += len(w)
	}
	return ok
}

func (c *checker) token(b byte) bool {
	c.pos = skipSpace(c.data, c.pos)
	return c.take(b)
}

func (c *checker) take(b byte) bool {
	ok := c.pos < len(c.data) && c.data[c.pos] == b
	if ok {
		c.pos++
	}
	return ok
}

func (c *checker) takeAny(set string) bool {
	for i := range len(set) {
		if c.take(set[i]) {
			return true
		}
	}
	return false
}
