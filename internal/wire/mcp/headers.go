package mcp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// The HTTP headers of Streamable HTTP.
const (
	HeaderRevision = "Mcp-Protocol-Version"
	HeaderSession  = "Mcp-Session-Id"
	HeaderMethod   = "Mcp-Method"
	HeaderName     = "Mcp-Name"

	paramPrefix   = "Mcp-Param-"
	annotation    = "x-mcp-header"
	encodedPrefix = "=?base64?"
	encodedSuffix = "?="
	// maxSchemaDepth bounds the search for annotations, which rereads each level.
	maxSchemaDepth = 64
)

var headerToken = lazy.Regexp("^[!#$%&'*+.^_`|~0-9A-Za-z-]+$")

// A ParamHeader is a tool's argument that modern HTTP mirrors in a header.
type ParamHeader struct {
	Header string
	Path   []string
}

// ParamHeaders finds the x-mcp-header annotations in a tool's input schema. An
// error means that the tool must not be offered over HTTP.
func ParamHeaders(schema rawjson.Value) ([]ParamHeader, error) {
	var found []ParamHeader
	err := walkSchema(schema, nil, true, 0, &found)
	return found, err
}

func walkSchema(schema rawjson.Value, path []string, reachable bool, depth int, found *[]ParamHeader) error {
	if !strings.Contains(string(schema), annotation) {
		return nil
	}
	if depth > maxSchemaDepth {
		return fmt.Errorf("%s is nested more than %d levels deep", annotation, maxSchemaDepth)
	}
	var err error
	for element := range schema.Elements() {
		err = errors.Join(err, walkSchema(element, nil, false, depth+1, found))
	}
	for keyword, value := range schema.Members() {
		switch keyword.Text() {
		case annotation:
			err = errors.Join(err, annotate(value.Text(), schema.Get("type"), path, reachable, found))
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			for name, property := range value.Members() {
				inner := append(slices.Clip(path), name.Text())
				err = errors.Join(err, walkSchema(property, inner, reachable && keyword.Is("properties"), depth+1, found))
			}
		case "const", "default", "enum", "examples": // These hold data, not schemas.
		default:
			err = errors.Join(err, walkSchema(value, nil, false, depth+1, found))
		}
	}
	return err
}

func annotate(name string, schemaType rawjson.Value, path []string, reachable bool, found *[]ParamHeader) error {
	header := paramPrefix + name
	switch {
	case !headerToken().MatchString(name):
		return fmt.Errorf("%s %q is not a header name", annotation, name)
	case !reachable || len(path) == 0:
		return fmt.Errorf("%s %q is not on a plain property", annotation, name)
	case !mirrorable(schemaType):
		return fmt.Errorf("%s %q is not on a string, an integer or a boolean", annotation, name)
	case slices.ContainsFunc(*found, func(p ParamHeader) bool { return strings.EqualFold(p.Header, header) }):
		return fmt.Errorf("%s %q is used twice", annotation, name)
	}
	*found = append(*found, ParamHeader{Header: header, Path: path})
	return nil
}

func mirrorable(schemaType rawjson.Value) bool {
	for alternative := range schemaType.Elements() {
		if !alternative.Is("null") && !mirrorable(alternative) {
			return false
		}
	}
	return schemaType.IsArray() || schemaType.Is("string") || schemaType.Is("integer") || schemaType.Is("boolean")
}

// Subject returns what the Mcp-Name header mirrors, or nil if there is nothing.
func Subject(m jsonrpc.Message) rawjson.Value {
	switch {
	case m.Method == CallTool || m.Method == GetPrompt:
		return m.Params.Get("name")
	case m.Method == ReadResource:
		return m.Params.Get("uri")
	case AboutTask(m.Method):
		return m.Params.Get("taskId")
	}
	return nil
}

// Headers returns the headers that mirror a modern message.
func Headers(m jsonrpc.Message, params []ParamHeader) map[string]string {
	headers := map[string]string{HeaderMethod: encodeHeader(m.Method)}
	if subject := Subject(m); subject.Exists() {
		headers[HeaderName] = encodeHeader(headerText(subject))
	}
	for _, p := range params {
		if value := m.Params.Get("arguments").Get(p.Path...); value.Exists() && !value.IsObject() && !value.IsArray() {
			headers[p.Header] = encodeHeader(headerText(value))
		}
	}
	return headers
}

// CheckHeader fails with [CodeHeaderMismatch] unless the values that a header
// was sent with mirror the value in the body.
func CheckHeader(name string, sent []string, body rawjson.Value) error {
	mismatch := func(problem string) error {
		return jsonrpc.Errorf(CodeHeaderMismatch, "Header mismatch: %s %s", name, problem)
	}
	switch {
	case len(sent) == 0 && !body.Exists():
		return nil
	case len(sent) == 0:
		return mismatch("is missing")
	case len(sent) > 1:
		return mismatch("was sent more than once")
	}
	text, ok := decodeHeader(sent[0])
	if !ok {
		return mismatch("is not validly encoded")
	}
	if number, err := rawjson.Validate([]byte(text)); err == nil && number.IsNumber() && body.IsNumber() {
		text = headerText(number)
	}
	if !body.Exists() || text != headerText(body) {
		return mismatch("does not match the body")
	}
	return nil
}

func headerText(v rawjson.Value) string {
	if v.IsString() {
		return v.Text()
	}
	// 42.0 is the integer 42.
	if f, err := strconv.ParseFloat(string(v), 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return strconv.FormatInt(int64(f), 10)
	}
	return string(v)
}

func isPlain(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

func cutEncoded(text string) (string, bool) {
	rest, hasPrefix := strings.CutPrefix(text, encodedPrefix)
	rest, hasSuffix := strings.CutSuffix(rest, encodedSuffix)
	return rest, hasPrefix && hasSuffix
}

func encodeHeader(text string) string {
	if _, looksEncoded := cutEncoded(text); isPlain(text) && text == strings.TrimSpace(text) && !looksEncoded {
		return text
	}
	return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(text)) + encodedSuffix
}

func decodeHeader(value string) (string, bool) {
	if encoded, ok := cutEncoded(value); ok {
		text, err := base64.StdEncoding.Strict().DecodeString(encoded)
		return string(text), err == nil
	}
	return value, isPlain(strings.ReplaceAll(value, "\t", " "))
}
