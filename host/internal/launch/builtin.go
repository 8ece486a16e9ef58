package launch

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/base/builtin"
	"github.com/mcpherd/mcpherd/internal/base/schema"
	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/egress"
	"github.com/mcpherd/mcpherd/shared"
)

// BuiltinSchema returns the schema of a built-in transport, which takes no process.
func BuiltinSchema(name string) (shared.Schema, error) {
	described, ok := builtin.Schema(name)
	if !ok {
		return described, fmt.Errorf("unknown transport %q", name)
	}
	return described, nil
}

// conform is [schema.Conform], with the one setting that has no HCL key.
func conform(p config.Plugin, described shared.Schema, settings json.RawMessage) (shared.CheckRequest, []shared.Problem) {
	fields := described.Fields
	if p.Name == builtin.HTTP {
		fields = append(slices.Clip(fields), shared.Field{Name: "login_command", Type: shared.TypeString})
	}
	return schema.Conform(settings, fields)
}

// checkBuiltin is a built-in transport's own check, which takes no process either.
// Its Connect applies the same rules.
func checkBuiltin(name string, req shared.CheckRequest) []shared.Problem {
	check := checkStdio
	if name == builtin.HTTP {
		check = remote.Check
	}
	return schema.Certain(check(req.Settings), req.Unknown)
}

func checkStdio(settings json.RawMessage) (found []shared.Problem) {
	blame := func(field string, err error) {
		if err != nil {
			found = append(found, shared.Problem{Field: field, Message: err.Error()})
		}
	}
	var s config.Stdio
	blame("", json.Unmarshal(settings, &s))
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		blame("env", environ.CheckVariable(name, s.Env[name]))
	}
	blame("command", refuseNUL(s.Command))
	blame("args", refuseNUL(s.Args...))
	blame("cwd", refuseNUL(s.Cwd))
	if s.Sandbox == nil {
		return found
	}
	if len(s.Spare) > 0 {
		blame("spare", confine.ErrSpare)
	}
	for _, entry := range s.Sandbox.Network {
		_, err := egress.Parse([]string{entry})
		blame("sandbox.network", err)
	}
	return found
}

func refuseNUL(texts ...string) error {
	if strings.ContainsRune(strings.Join(texts, ""), 0) {
		return errors.New("must not hold NUL")
	}
	return nil
}
