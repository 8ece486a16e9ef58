package configfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"reflect"

	"github.com/mcpherd/mcpherd/host/config"
)

// HasTransport reports whether a server has a transport that can be called.
func HasTransport(s config.Server) bool {
	value := reflect.ValueOf(s.Transport)
	isNil := !value.IsValid() || (value.Kind() == reflect.Pointer || value.Kind() == reflect.Func) && value.IsNil()
	return !isNil && s.Transport.Plugin() != ""
}

// UncheckedSettings returns a transport's settings if they are the same for all
// clients, and no load has checked them. Any others are checked as their server starts.
func UncheckedSettings(t config.Transport) (_ json.RawMessage, ok bool) {
	if _, loaded := t.(*blockTransport); loaded {
		return nil, false
	}
	perClient := false
	in := config.Inputs{
		Env: func(string) (string, bool) {
			perClient = true
			return "", false
		},
		Secret: func(string) (string, error) {
			perClient = true
			return "", errors.New("there is no client yet")
		},
	}
	settings, err := in.Settings(t)
	if err != nil || perClient {
		return nil, false
	}
	in.Workspace, _ = filepath.Abs(workspaceVariable)
	elsewhere, err := in.Settings(t)
	return settings, err == nil && !perClient && bytes.Equal(settings, elsewhere)
}
