package pluginrpc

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
		"in proxy: there are two settings": {url, {Name: "proxy", Type: shared.TypeBlock, Fields: []shared.Field{url, url}}},
	} {
		if err := checkFields(fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
