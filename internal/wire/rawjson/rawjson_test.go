package rawjson_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

type value = rawjson.Value

func TestEditsLeaveTheRestAsWritten(t *testing.T) {
	const doc = `{ "a" : 1e400, "\u0062":{"c":"\\"} , "d":[1, "]"] }`
	v := value(doc)
	for _, tc := range []struct {
		got  value
		want string
	}{
		{v.Get("a"), `1e400`},
		{v.Get("b", "c"), `"\\"`},
		{v.Get("d"), `[1, "]"]`},
		{v.Get("c"), ``},
		{v.Get("a", "b"), ``},
		{v.Set(value("2"), "b", "c"), `{ "a" : 1e400, "\u0062":{"c":2} , "d":[1, "]"] }`},
		{v.Set(value("2"), "d", "e"), `{ "a" : 1e400, "\u0062":{"c":"\\"} , "d":{"e":2} }`},
		{v.Set(nil, "b", "c"), `{ "a" : 1e400, "\u0062":{} , "d":[1, "]"] }`},
		{value(nil).Set(value("1"), "a", "b"), `{"a":{"b":1}}`},
		{v.Delete("b"), `{ "a" : 1e400, "d":[1, "]"] }`},
		{v.Delete("d"), `{ "a" : 1e400, "\u0062":{"c":"\\"}  }`},
		{v.Delete("b", "x"), doc},
		{value("{ }").With("a", value("1")).With("b", nil), `{ "a":1}`},
		{v.Get("b").AppendReplaced([]byte("> "), v.Get("b", "c"), rawjson.Int(-7)), `> {"c":-7}`},
		{rawjson.Array(slices.Collect(v.Get("d").Elements())...), `[1,"]"]`},
		{rawjson.String("\"\\\n\r\xff"), `"\"\\\n\u000d` + "\uFFFD" + `"`},
		{v, doc},
	} {
		if string(tc.got) != tc.want {
			t.Errorf("got %s, want %s", tc.got, tc.want)
		}
	}
}

func TestValidateBoundsTheDepth(t *testing.T) {
	for depth, want := range map[int]error{rawjson.MaxDepth: nil, rawjson.MaxDepth + 1: rawjson.ErrTooDeep, 1 << 20: rawjson.ErrTooDeep} {
		if _, err := rawjson.Validate([]byte(strings.Repeat("[", depth) + strings.Repeat("]", depth))); !errors.Is(err, want) {
			t.Errorf("depth %d: %v", depth, err)
		}
	}
}

func TestEdges(t *testing.T) {
	for object, want := range map[string]string{
		`{"a":1,"b":"x"}`:                   `"a"=1 "b"="x"`,
		`{"a":1,"b":{ never read },"c":2 }`: `"a"=1 "c"=2 "b"={ never read }`,
		`{"b":{"x":1,"id":2}}`:              `"b"={"x":1,"id":2}`,
		`{"b":[],"a,":":1"}`:                `"b"=[],"a,":":1"`,
		`{"b":{},"a":"\",\"id\":\"1"}`:      `"b"={},"a":"\",\"id\":\"1"`,
		`{"a":1`:                            ``,
	} {
		var got []string
		for name, v := range value(object).Edges() {
			got = append(got, string(name)+"="+string(v))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s", object, got)
		}
	}
}
