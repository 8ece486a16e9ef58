package config

import (
	"encoding/json"
	"errors"
	"reflect"
	"time"
)

// A Template is a [Transport] whose settings may depend on more than variables.
// Every transport block of a file is one.
type Template interface {
	Transport
	// Expand is called in place of Settings: for each client with stand-ins for
	// the secrets, and at each start with their values.
	Expand(Inputs) (json.RawMessage, error)
}

// Inputs are what a [Template] can refer to. Whatever is zero is not available.
type Inputs struct {
	// Env is the client's environment, and Workspace its folder.
	Env       LookupEnv
	Workspace string
	// Secret returns the value of secret(name).
	Secret func(name string) (string, error)
}

// Settings returns those of any transport.
func (in Inputs) Settings(t Transport) (json.RawMessage, error) {
	if err := checkNotNil(t); err != nil {
		return nil, err
	}
	if template, ok := t.(Template); ok {
		return template.Expand(in)
	}
	return t.Settings(in.Env)
}

func checkNotNil(t Transport) error {
	if v := reflect.ValueOf(t); t == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return errors.New("the transport is nil")
	}
	return nil
}

// A Secret is one that a program supplies, such as a password manager's command.
// It goes before a stored secret of the same name.
type Secret struct {
	Name string
	// Command and Args print the value. They are run at each start of a server that
	// uses it, in the environment of that server's client.
	Command string
	Args    []string
	// Timeout bounds a run. Zero means [DefaultSecretTimeout].
	Timeout time.Duration
}

// DefaultSecretTimeout leaves time to touch a key or type a password.
const DefaultSecretTimeout = 60 * time.Second
