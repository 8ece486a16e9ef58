package mcp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func TestHeaderMustMirrorTheBody(t *testing.T) {
	for _, c := range []struct {
		body  string
		sent  []string
		match bool
	}{
		{`"a b"`, []string{"a b"}, true},
		{`"é"`, []string{"=?base64?w6k=?="}, true},
		{`42`, []string{"42.0"}, true},
		{`true`, []string{"true"}, true},
		{`null`, nil, true},
		{`"a"`, nil, false},
		{`"a"`, []string{"A"}, false},
		{`"a"`, []string{"a", "a"}, false},
		{`"é"`, []string{"é"}, false},
		{`"é"`, []string{"=?base64?w6k?="}, false},
		{`null`, []string{"null"}, false},
		{`42`, []string{"0x2Ap0"}, false},
		{`9007199254740993`, []string{"9007199254740992"}, false},
	} {
		err := CheckHeader("H", c.sent, rawjson.Value(c.body))
		if c.match && err != nil || !c.match && jsonrpc.Code(err) != CodeHeaderMismatch {
			t.Errorf("%q for %s: got %v", c.sent, c.body, err)
		}
	}
}

const region = `{"type":"string","x-mcp-header":"Region"}`

func TestAnnotationsAreFoundOnPlainProperties(t *testing.T) {
	found, err := ParamHeaders(rawjson.Value(`{"properties":{"a":{"properties":{"b":` + region + `}},"x-mcp-header":{"default":` + region + `}}}`))
	if got := fmt.Sprint(found, err); got != "[{Mcp-Param-Region [a b]}] <nil>" {
		t.Errorf("got %s", got)
	}
}

func TestBadAnnotationsAreRefused(t *testing.T) {
	for _, schema := range []string{
		region,
		`{"properties":{"a":{"items":` + region + `}}}`,
		`{"anyOf":[{"properties":{"a":` + region + `}}]}`,
		`{"properties":{"a":` + region + `,"b":` + strings.ToLower(region) + `}}`,
		`{"properties":{"a":{"type":"number","x-mcp-header":"A"}}}`,
		`{"properties":{"a":{"type":"string","x-mcp-header":"A\r\nB"}}}`,
		strings.Repeat(`{"properties":{"a":`, 100) + region + strings.Repeat("}}", 100),
	} {
		if _, err := ParamHeaders(rawjson.Value(schema)); err == nil {
			t.Errorf("accepted %.200s", schema)
		}
	}
}

func FuzzHeaderValue(f *testing.F) {
	for _, seed := range []string{"", "plain", " padded ", "a\r\nB: c", "é", "=?base64?QQ==?=", "=?base64?="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		encoded := encodeHeader(text)
		if decoded, ok := decodeHeader(encoded); !ok || decoded != text || !isPlain(encoded) || encoded != strings.TrimSpace(encoded) {
			t.Fatalf("%q was sent as %q, and read as %q", text, encoded, decoded)
		}
		if decoded, _ := decodeHeader(text); CheckHeader("H", []string{text}, rawjson.String("plain")) == nil && decoded != "plain" {
			t.Fatalf("%q passed for another value", text)
		}
	})
}

func FuzzParamHeaders(f *testing.F) {
	f.Add(`{"properties":{"a":`+region+`}}`, `{"a":"x\ny"}`)
	f.Add(`{"properties":{"a":{"properties":{"b":{"type":["integer","null"],"x-mcp-header":"B"}}}}}`, `{"a":{"b":4.2e1}}`)
	f.Fuzz(func(t *testing.T, schema, given string) {
		params, err := ParamHeaders(rawjson.Value(schema))
		arguments, invalid := rawjson.Validate([]byte(given))
		if err != nil || invalid != nil {
			return
		}
		headers := Headers(jsonrpc.Request(rawjson.Int(1), CallTool, rawjson.Object("arguments", arguments)), params)
		for _, p := range params {
			value, sent := headers[p.Header]
			if !headerToken().MatchString(p.Header) || !isPlain(value) {
				t.Fatalf("unsafe header %q: %q", p.Header, value)
			}
			if err := CheckHeader(p.Header, []string{value}, arguments.Get(p.Path...)); sent && err != nil {
				t.Fatalf("our own header %q was refused: %v", value, err)
			}
		}
	})
}
