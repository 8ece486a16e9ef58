package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
)

func TestEditsOfEachKind(t *testing.T) {
	remote := config.HTTP{URL: "u"}
	outcome := func(edited config.Transport, err error) string {
		var settings json.RawMessage
		if err == nil {
			settings, err = edited.Settings(nil)
		}
		return fmt.Sprintf("%s %v", settings, err)
	}
	for want, got := range map[string]string{
		`{"url":"u","headers":{"A":"b"}}`: outcome(config.Edit(remote, func(h *config.HTTP) error { h.Headers["A"] = "b"; return nil })),
		`{"command":"c","env":{"A":"b"}}`: outcome(config.Edit(config.Stdio{Direct: true, Command: "c"}, func(s *config.Stdio) error { s.Env["A"] = "b"; return nil })),
		`{"u":"u"}`:                       outcome(config.Edit(remote, func(c *config.Custom) error { c.JSON = append([]byte(`{"u"`), c.JSON[6:]...); return nil })),
		`"http" is not a config.Stdio`:    outcome(config.Edit(remote, func(*config.Stdio) error { return nil })),
		`cannot change the transport`:     outcome(config.Edit(config.Stdio{}, func(s *config.Stdio) error { s.Direct = true; return nil })),
		`unknown field "uri"`:             outcome(config.Edit(config.Custom{Name: "http", JSON: []byte(`{"uri":"u"}`)}, func(*config.HTTP) error { return nil })),
		`not today`:                       outcome(config.Edit(remote, func(*config.HTTP) error { return errors.New("not today") })),
		`the transport is nil`:            outcome(config.Edit(nil, func(*config.HTTP) error { return nil })),
		`the change is nil`:               outcome(config.Edit[config.HTTP](remote, nil)),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestANilTransportIsAnError(t *testing.T) {
	for _, transport := range []config.Transport{nil, (*config.Stdio)(nil)} {
		_, read := config.Read[config.Stdio](transport, config.Inputs{})
		_, settings := config.Inputs{}.Settings(transport)
		if read == nil || settings == nil {
			t.Errorf("for %T, got %v and %v", transport, read, settings)
		}
	}
}
