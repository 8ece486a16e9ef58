package jsonrpc_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

type value = rawjson.Value

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line overrides it.
	m.Run()
}

func TestParse(t *testing.T) {
	const v2 = `{"jsonrpc":"2.0",`
	for _, tc := range []struct {
		text            string
		strict, lenient bool
	}{
		{v2 + `"id":1,"method":"m","params":{}}`, true, true},
		{v2 + `"method":"m","params":null}`, true, true},
		{v2 + `"id":"a","result":null}`, true, true},
		{v2 + `"id":null,"error":{}}`, true, true},
		{v2 + `"id":null,"method":"m"}`, false, true},
		{v2 + `"id":{},"method":"m"}`, false, true},
		{v2 + `"id":"` + strings.Repeat("a", 1024) + `","method":"m"}`, false, true},
		{v2 + `"id":1,"method":"m","params":[]}`, false, true},
		{v2 + `"id":1,"method":"m","result":{}}`, false, true},
		{v2 + `"id":1,"method":"m","\u006dethod":"n"}`, false, true},
		{v2 + `"id":1,"method":"m","Method":"n"}`, false, true},
		{v2 + `"id":1,"method":"m","paramſ":{}}`, false, true},
		{`{"id":1,"result":{}}`, false, true},
		{v2 + `"id":1,"method":7}`, false, false},
		{`{"id":1,"method":"GET"}`, false, false},
		{`[]`, false, false},
	} {
		_, strict := jsonrpc.ParseStrict(value(tc.text))
		_, lenient := jsonrpc.ParseLenient([]byte(tc.text))
		if (strict == nil) != tc.strict || (lenient == nil) != tc.lenient || strict != nil && jsonrpc.Code(strict) != jsonrpc.CodeInvalidRequest {
			t.Errorf("%.80s: strict %v, lenient %v", tc.text, strict, lenient)
		}
	}
}

func TestBuild(t *testing.T) {
	request := jsonrpc.Request(value(`"a"`), "m", value(`{}`))
	coded := fmt.Errorf("x: %w", &jsonrpc.Error{Code: 7, Message: "y", Data: value("[]")})
	for want, got := range map[string]value{
		`"id":1,"method":"m","params":{}`:                      request.Clone().WithID(value("1")),
		`"id":"a","method":"m"`:                                request.WithParams(nil).Raw,
		`"method":"m"`:                                         jsonrpc.Notification("m", nil).Raw,
		`"id":1,"result":2`:                                    jsonrpc.Response(value("1"), value("2")).Raw,
		`"id":null,"error":{"code":-32603,"message":"x"}`:      jsonrpc.ErrorResponse(nil, errors.New("x")).Raw,
		`"id":1,"error":{"code":7,"message":"x: y","data":[]}`: jsonrpc.ErrorResponse(value("1"), coded).Raw,
	} {
		if string(got) != `{"jsonrpc":"2.0",`+want+"}" {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestErrAlwaysSaysSomething(t *testing.T) {
	for member, want := range map[string]string{`{"code":1,"message":"no"}`: "no", `"no"`: "no", `{"code":1}`: `{"code":1}`, `null`: "<nil>"} {
		if got := fmt.Sprint(jsonrpc.Split(value(`{"id":1,"error":` + member + "}")).Err()); got != want {
			t.Errorf("%s: got %q", member, got)
		}
	}
}

func TestUnbatch(t *testing.T) {
	for data, want := range map[string]string{`[{}, 1]`: `{}|1`, `[]`: ``, `{}`: `{}`, `[INFO] up`: `[INFO] up`} {
		if got := bytes.Join(slices.Collect(jsonrpc.Unbatch([]byte(data))), []byte("|")); string(got) != want {
			t.Errorf("%s: got %s", data, got)
		}
	}
}

func TestAResultOfAnySizeAndOrderIsReadAsEncodingJSONReadsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		padding := strings.Repeat("a", rapid.SampledFrom([]int{0, jsonrpc.Large}).Draw(t, "size"))
		members := rapid.Permutation([]string{
			`"jsonrpc":"2.0"`,
			`"id" : ` + rapid.SampledFrom([]string{`7`, `"7"`, `"a,\"id\":8"`, `"}"`}).Draw(t, "id"),
			`"result":{"text":"` + padding + `","id":9}`,
			rapid.SampledFrom([]string{`"error":null`, `"x,":":1"`, `"x":[{"id":6}]`}).Draw(t, "extra"),
		}).Draw(t, "members")
		data := []byte("{" + strings.Join(members, ", ") + "}")
		var want struct{ ID, Result value }
		got, err := jsonrpc.ParseLenient(data)
		if err = errors.Join(err, json.Unmarshal(data, &want)); err != nil || !bytes.Equal(got.ID, want.ID) || !bytes.Equal(got.Result, want.Result) {
			t.Fatalf("id %s, result %.40s, error %v", got.ID, got.Result, err)
		}
		got.LendWithID(value("1"), func(relayed []byte) {
			if !bytes.Equal(relayed, value(data).Set(value("1"), "id")) {
				t.Fatalf("relayed as %.80s", relayed)
			}
		})
	})
}

// FuzzParse also pads its input, so that it takes the path of a large message.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"m","params":{}}`, `{"result":{"id":2},"id":"1"}`, `{"id":1,"result":{},"x":{}}`, `[{"id":1,"error":{}}]`, `{"id":`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for element := range jsonrpc.Unbatch(data) {
			_, _ = jsonrpc.ParseStrict(element)
		}
		padded := bytes.Replace(data, []byte("{"), []byte("{"+strings.Repeat(" ", jsonrpc.Large)), 1)
		for _, data := range [][]byte{slices.Clip(data), padded} {
			outline := jsonrpc.Outline(data)
			m, err := jsonrpc.ParseLenient(data)
			if _ = m.Err(); m.ID != nil {
				m.WithID(value("1"))
			}
			raw, invalid := rawjson.Validate(data)
			if invalid != nil || jsonrpc.Unambiguous(raw, "id", "result") != nil {
				continue
			}
			full := jsonrpc.Split(raw)
			if outline.ID != nil && !bytes.HasPrefix(outline.ID, full.ID) || outline.ID != nil && full.ID == nil {
				t.Fatalf("Outline found the id %s, and a full parse %s", outline.ID, full.ID)
			}
			if err == nil && (!bytes.Equal(m.ID, full.ID) || !bytes.HasPrefix(m.Result, full.Result)) {
				t.Fatalf("ParseLenient found %s and %s, and a full parse %s and %s", m.ID, m.Result, full.ID, full.Result)
			}
		}
	})
}
