package http

import (
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/shared"
)

func TestConnectRefusesBadSettings(t *testing.T) {
	const withHeaders = `{"url":"http://127.0.0.1/","headers":`
	const withOAuth = `{"url":"http://127.0.0.1/","oauth":`
	for settings, want := range map[string]string{
		`{}`:                                          "must start with",
		`{"url":"127.0.0.1:80/mcp?k=hunter2"}`:        "must start with",
		`{"url":"https:///mcp?k=hunter2"}`:            "no host",
		`{"url":"http://u:hunter2/@127.0.0.1/"}`:      "invalid host or port",
		`{"url":"http://u:hunter2%zz@127.0.0.1/"}`:    "%25",
		`{"url":"http://127.0.0.1:99999/"}`:           "1 to 65535",
		withHeaders + `{"Key: hunter2":""}}`:          `starts "Key" has the character ':'`,
		withHeaders + `{"":"hunter2"}}`:               "empty name",
		withHeaders + `{"A":"hunter2\r\nB: c"}}`:      "header A has a line break",
		withHeaders + `{"a":"hunter2","A":"b"}}`:      "twice",
		withOAuth + `{"grant":"password"}}`:           "grant must be",
		withOAuth + `{"grant":"client_credentials"}}`: "needs client_id",
		withOAuth + `{"client_secret":"hunter2"}}`:    "needs client_id",
		withOAuth + `{"issuer":"login.invalid"}}`:     "issuer must be",
		withOAuth + `{"redirect_port":70000}}`:        "redirect_port must be",

		withOAuth + `{"redirect_host":"laptop.invalid"}}`:                "redirect_host must be this machine",
		withOAuth + `{"redirect_host":"0.0.0.0"}}`:                       "redirect_host must be this machine",
		withOAuth + `{"redirect_host":"a.invalid/.localhost"}}`:          "redirect_host must be this machine",
		withOAuth + `{"redirect_path":"callback"}}`:                      "redirect_path must start",
		withOAuth + `{"account":"a\nb"}}`:                                "account must be one line",
		withOAuth + `{"auth_params":{"State":"hunter2"}}}`:               "cannot set State",
		withOAuth + `{"auth_params":{"code_challenge_method":"plain"}}}`: "cannot set code_challenge_method",
		withOAuth + `{"resource":"api://a","send_resource":false}}`:      "of no use",
	} {
		_, err := Transport{}.Connect(t.Context(), shared.ConnectRequest{Settings: []byte(settings)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v, want %q and no secret", settings, err, want)
		}
	}
}
