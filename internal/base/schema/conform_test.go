package schema

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/shared"
)

var fields = []shared.Field{
	{Name: "url", Type: shared.TypeString, Required: true},
	{Name: "count", Type: shared.TypeInteger},
	{Name: "pause", Type: shared.TypeDuration},
	{Name: "buffer", Type: shared.TypeSize},
	{Name: "mode", Type: shared.TypeChoice, Choices: []string{"a", "b"}},
	{Name: "args", Type: shared.TypeList, Secret: true},
	{Name: "headers", Type: shared.TypeMap, Secret: true},
	{Name: "tls", Type: shared.TypeBlock, Fields: []shared.Field{{Name: "key", Type: shared.TypeString, Required: true, Secret: true}}},
}

func TestConformNamesEveryMistake(t *testing.T) {
	for settings, want := range map[string][]string{
		`{"url":"u","count":-3,"pause":0,"buffer":1,"mode":"b","args":null,"headers":{},"tls":{"key":"k"}}`: nil,

		`[]`:          {"one JSON object"},
		`null`:        {"one JSON object"},
		`{"url":`:     {"one JSON object"},
		`{"url":""}`:  {"url: is required"},
		`{"URL":"u"}`: {"url: is required", `no setting "URL"; remove it, or use "url"`},
		`{"url":1,"count":1.5,"pause":"5s","buffer":-1,"mode":"c"}`:                     {"url: must be a string", "count: must", "nanoseconds", "bytes", `"a" or "b"`},
		`{"url":"u","count":9007199254740992,"args":[null],"headers":{"a":1},"tls":[]}`: {"count: must", "args: must", "headers: must", "tls: must be an object"},
		`{"url":"u","tls":{"kye":"k"}}`:                                                 {"tls.key: is required", `no setting "tls.kye"`},
	} {
		_, problems := Conform([]byte(settings), fields)
		if !slices.EqualFunc(problems, want, func(p shared.Problem, text string) bool { return strings.Contains(Explain(p), text) }) {
			t.Errorf("%s: got %q, want %q", settings, problems, want)
		}
	}
}

func TestWhatIsRefusedIsUnknownToTheOwnCheck(t *testing.T) {
	rest, _ := Conform([]byte(`{"count":2,"pause":"x","tls":{"key":1},"other":1}`), fields)
	if string(rest.Settings) != `{"count":2,"tls":{}}` || !slices.Equal(rest.Unknown, []string{"url", "pause", "tls.key"}) {
		t.Errorf("got %s and %q", rest.Settings, rest.Unknown)
	}
	got := Certain([]shared.Problem{{}, {Field: "url"}, {Field: "url2"}, {Field: "tls"}, {Field: "tls.key"}, {Field: "tls.cert"}}, rest.Unknown)
	if !slices.Equal(got, []shared.Problem{{Field: "url2"}, {Field: "tls.cert"}}) {
		t.Errorf("the certain problems are %q", got)
	}
}

func TestSecretsAreFoundAtAnyDepth(t *testing.T) {
	got := Secrets([]byte(`{"url":"open","args":["one"],"headers":{"A":"Bearer two-two-two"},"tls":{"key":"three"}}`), fields)
	if !slices.Equal(got, []string{"one", "Bearer two-two-two", "two-two-two", "three"}) {
		t.Errorf("got %q", got)
	}
}
