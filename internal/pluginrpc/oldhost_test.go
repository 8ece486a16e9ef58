package pluginrpc

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/schema"
	"github.com/mcpherd/mcpherd/shared"
)

type typed struct{ shared.Transport }

func (typed) Schema() shared.Schema {
	return shared.Schema{Fields: []shared.Field{
		{Name: "count", Type: shared.TypeInteger},
		{Name: "buffer", Type: shared.TypeSize},
		{Name: "mode", Type: shared.TypeChoice, Choices: []string{"a"}},
		{Name: "files", Type: shared.TypePaths},
		{Name: "retry", Type: shared.TypeBlock, Fields: []shared.Field{{Name: "pause", Type: shared.TypeDuration}}},
	}}
}

func (typed) CheckSettings(req shared.CheckRequest) []shared.Problem {
	if bytes.Contains(req.Settings, []byte("13")) {
		return []shared.Problem{{Field: "count", Message: "is unlucky"}}
	}
	return nil
}

func TestAHostIsToldOnlyOfTypesThatItKnows(t *testing.T) {
	for want, known := range map[string][]string{"number number string list string": nil, "integer size choice paths duration": schema.Types()} {
		fields := simplify(typed{}.Schema().Fields, known)
		var got []string
		for _, f := range slices.Concat(fields[:4], fields[4].Fields) {
			got = append(got, string(f.Type))
		}
		if err := schema.Validate(fields); err != nil || strings.Join(got, " ") != want {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
}

func TestATransportGetsTheSameFromAnyHost(t *testing.T) {
	for settings, want := range map[string]string{
		`{"retry":{"pause":"2s"}}`:      `{"retry":{"pause":2000000000}} <nil>`,
		`{"retry":{"pause":"2"}}`:       `{"retry":{"pause":2000000000}} <nil>`,
		`{"retry":{"pause":2}, "a": 1}`: `{"retry":{"pause":2}, "a": 1} <nil>`,
		`{"retry":{"pause":"banana"}}`:  "retry.pause: not a duration",
		`{"count":1.5}`:                 "count: must be a whole number",
		`{"mode":"b"}`:                  `mode: must be "a"`,
		`{"count":13}`:                  "count: is unlucky",
	} {
		got, err := makeUpForHost(typed{}, []byte(settings))
		if outcome := fmt.Sprintf("%s %v", got, err); !strings.Contains(outcome, want) {
			t.Errorf("%s: got %s, want %s", settings, outcome, want)
		}
	}
}
