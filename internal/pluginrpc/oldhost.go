package pluginrpc

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpherd/mcpherd/internal/base/duration"
	"github.com/mcpherd/mcpherd/internal/base/schema"
	"github.com/mcpherd/mcpherd/shared"
)

// simplify describes each field whose type the host lacks as one that the first release had.
func simplify(fields []shared.Field, hostTypes []string) []shared.Field {
	fields = slices.Clone(fields)
	for i, f := range fields {
		fields[i].Fields = simplify(f.Fields, hostTypes)
		if slices.Contains(hostTypes, string(f.Type)) {
			continue
		}
		switch f.Type {
		case shared.TypeInteger, shared.TypeSize:
			fields[i].Type = shared.TypeNumber
		case shared.TypeDuration, shared.TypeChoice:
			fields[i].Type, fields[i].Choices = shared.TypeString, nil
		case shared.TypePaths:
			fields[i].Type = shared.TypeList
		}
	}
	return fields
}

// makeUpForHost does to the settings what a host of the first release leaves undone,
// so that a transport gets the same from any host.
func makeUpForHost(transport shared.Transport, settings json.RawMessage) (json.RawMessage, error) {
	fields := transport.Schema().Fields
	settings, err := parseDurations(settings, fields)
	if err != nil {
		return nil, err
	}
	_, problems := schema.Conform(settings, fields)
	// Settings beyond the schema are the host's to judge, and it adds one of its own.
	problems = slices.DeleteFunc(problems, func(p shared.Problem) bool { return p.Field == "" })
	if checker, ok := transport.(shared.SettingsChecker); ok && len(problems) == 0 {
		problems = checker.CheckSettings(shared.CheckRequest{Settings: settings})
	}
	return settings, schema.Error(problems)
}

// parseDurations turns those that came as text into nanoseconds.
func parseDurations(settings json.RawMessage, fields []shared.Field) (json.RawMessage, error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(settings, &members) != nil {
		return settings, nil
	}
	written := maps.Clone(members)
	for _, f := range fields {
		var text *string
		switch value, present := members[f.Name]; {
		case present && f.Type == shared.TypeBlock:
			inner, err := parseDurations(value, f.Fields)
			if err != nil {
				return nil, fmt.Errorf("%s.%w", f.Name, err)
			}
			members[f.Name] = inner
		case f.Type == shared.TypeDuration && json.Unmarshal(value, &text) == nil && text != nil:
			parsed, err := duration.Parse(*text)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", f.Name, err)
			}
			members[f.Name] = fmt.Appendf(nil, "%d", parsed)
		}
	}
	if maps.EqualFunc(members, written, slices.Equal) {
		return settings, nil
	}
	return json.Marshal(members)
}
