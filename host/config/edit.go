package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// Plain is a transport whose settings are its fields. [Custom] can stand for any.
type Plain interface {
	Transport
	Stdio | HTTP | Custom
}

// Read returns a transport's settings as they are for one client. It fails if the
// transport is not a T, or needs an input that is lacking. The result's Env or
// Headers is never nil.
//
// What Read returns is the same for every client. To change a loaded transport and
// keep its env(), secret() and workspace, use [Edit].
func Read[T Plain](t Transport, in Inputs) (T, error) {
	var plain T
	if err := checkKind[T](t); err != nil {
		return plain, err
	}
	if in.Env == nil {
		in.Env = func(string) (string, bool) { return "", false }
	}
	settings, err := in.Settings(t)
	if err != nil {
		return plain, err
	}
	switch p := any(&plain).(type) {
	case *Stdio:
		p.Direct, p.Env = t.Plugin() == StdioDirect, map[string]string{}
	case *HTTP:
		p.Headers = map[string]string{}
	case *Custom:
		p.Name, p.JSON = t.Plugin(), settings
		return plain, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(settings))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&plain); err != nil {
		return plain, fmt.Errorf("the settings of transport %q: %w", t.Plugin(), err)
	}
	return plain, nil
}

// Edit returns a transport that is t with a change, or an error if t is not a T.
//
// The change is made anew on each client's settings, as [Read] gives them, so all
// else in them still follows the client. It is called from many goroutines, and must
// do the same each time. It sees a secret's value at a start, and otherwise a stand-in.
// Its error fails the server, as does a change of [Transport.Plugin].
func Edit[T Plain](t Transport, change func(*T) error) (Transport, error) {
	if change == nil {
		return nil, errors.New("the change is nil")
	}
	if err := checkKind[T](t); err != nil {
		return nil, err
	}
	return &edited[T]{t, change}, nil
}

func checkKind[T Plain](t Transport) error {
	if err := checkNotNil(t); err != nil {
		return err
	}
	var plain T
	name, fits := t.Plugin(), true
	switch any(plain).(type) {
	case Stdio:
		fits = name == StdioWatchdog || name == StdioDirect
	case HTTP:
		fits = name == RemoteHTTP
	}
	if !fits {
		return fmt.Errorf("transport %q is not a %T", name, plain)
	}
	return nil
}

type edited[T Plain] struct {
	Transport
	change func(*T) error
}

func (e *edited[T]) Settings(env LookupEnv) (json.RawMessage, error) {
	return e.Expand(Inputs{Env: env})
}

func (e *edited[T]) Expand(in Inputs) (json.RawMessage, error) {
	plain, err := Read[T](e.Transport, in)
	if err != nil {
		return nil, err
	}
	if err := e.change(&plain); err != nil {
		return nil, err
	}
	if plain.Plugin() != e.Plugin() {
		return nil, fmt.Errorf("an edit cannot change the transport from %q to %q", e.Plugin(), plain.Plugin())
	}
	return plain.Settings(nil)
}

// File names the file that the transport was loaded from, which a sandbox must hide.
func (e *edited[T]) File() string {
	if loaded, ok := e.Transport.(interface{ File() string }); ok {
		return loaded.File()
	}
	return ""
}
