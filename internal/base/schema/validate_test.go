package schema

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/shared"
)

func TestSchemaMistakesAreNamed(t *testing.T) {
	url := shared.Field{Name: "url", Type: shared.TypeString}
	for want, fields := range map[string][]shared.Field{
		`"my url" cannot be`:               {{Name: "my url", Type: shared.TypeString}},
		`"" cannot be`:                     {{Type: shared.TypeString}},
		`two settings "url"`:               {url, url},
		`port has the type "int"`:          {{Name: "port", Type: "int"}},
		"tls has fields":                   {{Name: "tls", Type: shared.TypeMap, Fields: []shared.Field{url}}},
		"mode has choices":                 {{Name: "mode", Type: shared.TypeString, Choices: []string{"a"}}},
		"mode is a choice, but has no":     {{Name: "mode", Type: shared.TypeChoice}},
		"mode has one choice twice":        {{Name: "mode", Type: shared.TypeChoice, Choices: []string{"a", "b", "a"}}},
		"pin is a secret, which only":      {{Name: "pin", Type: shared.TypeInteger, Secret: true}},
		"in proxy: there are two settings": {url, {Name: "proxy", Type: shared.TypeBlock, Fields: []shared.Field{url, url}}},
	} {
		if err := Validate(fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
