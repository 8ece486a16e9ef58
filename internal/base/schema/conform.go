package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/shared"
)

// MaxInteger is the largest whole number that a float64 tells from its neighbours.
const MaxInteger = 1<<53 - 1

// Types returns the names of all the types that a setting can have.
func Types() []string {
	return strings.Fields("string bool number integer duration size choice list map path paths command env_names block")
}

// A form is what a type of setting is in JSON.
type form struct {
	// name completes "must be …".
	name string
	fits func(json.RawMessage) bool
}

func formOf(f shared.Field) form {
	switch f.Type {
	case shared.TypeString, shared.TypePath, shared.TypeCommand:
		return form{"a string", is[string]}
	case shared.TypeBool:
		return form{"true or false", is[bool]}
	case shared.TypeNumber:
		return form{"a number", is[float64]}
	case shared.TypeInteger:
		return form{"a whole number within ±(2^53-1)", such(func(n int64) bool { return -MaxInteger <= n && n <= MaxInteger })}
	case shared.TypeDuration:
		return form{"a whole number of nanoseconds, 0 or more", such(func(n int64) bool { return n >= 0 })}
	case shared.TypeSize:
		return form{"a whole number of bytes, from 0 to 2^53-1", such(func(n uint64) bool { return n <= MaxInteger })}
	case shared.TypeChoice:
		return form{printable.OneOf(f.Choices), such(func(s string) bool { return slices.Contains(f.Choices, s) })}
	case shared.TypeList, shared.TypePaths, shared.TypeEnvNames:
		return form{"a list of strings", such(func(l []*string) bool { return !slices.Contains(l, nil) })}
	case shared.TypeMap:
		return form{"an object of strings", such(func(m map[string]*string) bool { return !slices.Contains(slices.Collect(maps.Values(m)), nil) })}
	case shared.TypeBlock:
		return form{"an object", is[object]}
	}
	return form{fits: is[json.RawMessage]} // [Validate] refuses the type.
}

type object = map[string]json.RawMessage

func is[T any](value json.RawMessage) bool { return json.Unmarshal(value, new(T)) == nil }

func such[T any](holds func(T) bool) func(json.RawMessage) bool {
	return func(value json.RawMessage) bool {
		var decoded T
		return json.Unmarshal(value, &decoded) == nil && holds(decoded)
	}
}

// Conform returns all the ways in which settings depart from their fields, and the
// rest of them, for the transport's own check. A null counts as left out.
func Conform(settings json.RawMessage, fields []shared.Field) (rest shared.CheckRequest, problems []shared.Problem) {
	var members object
	if json.Unmarshal(settings, &members) != nil || members == nil {
		return rest, []shared.Problem{{Message: "the settings must be one JSON object"}}
	}
	var c conformance
	rest.Settings = c.object(members, fields, "")
	rest.Unknown = c.refused
	return rest, c.problems
}

type conformance struct {
	problems []shared.Problem
	refused  []string
}

func (c *conformance) refuse(path, message string) {
	c.problems, c.refused = append(c.problems, shared.Problem{Field: path, Message: message}), append(c.refused, path)
}

// object returns the members that fit.
func (c *conformance) object(members object, fields []shared.Field, prefix string) json.RawMessage {
	good := object{}
	var names []string
	for _, field := range fields {
		names = append(names, field.Name)
		value, path := members[field.Name], prefix+field.Name
		absent := value == nil || string(value) == "null"
		switch form := formOf(field); {
		case field.Required && (absent || string(value) == `""`):
			c.refuse(path, "is required")
		case absent:
		case !form.fits(value):
			c.refuse(path, "must be "+form.name)
		case field.Type == shared.TypeBlock:
			var inner object
			_ = json.Unmarshal(value, &inner) // It fits.
			good[field.Name] = c.object(inner, field.Fields, path+".")
		default:
			good[field.Name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !slices.Contains(names, name) {
			c.problems = append(c.problems, stray(prefix, name, names))
		}
	}
	text, _ := json.Marshal(good) // Its members are JSON.
	return text
}

func stray(prefix, name string, names []string) shared.Problem {
	remedy := "remove it"
	if len(names) > 0 {
		remedy += ", or use " + printable.OneOf(names)
	}
	return shared.Problem{Message: fmt.Sprintf("there is no setting %.128q; %s", prefix+name, remedy)}
}
