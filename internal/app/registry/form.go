package registry

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
	"github.com/mcpherd/mcpherd/internal/app/clients/redact"
)

// A Form gathers the values that an entry leaves to the user.
type Form struct {
	// Given are the answers from the command line, by the input's name.
	Given map[string][]string
	// Ask puts a question. It returns [io.EOF] if nobody answers.
	Ask func(question string, hidden bool) (string, error)
	// Keep stores a secret, and returns what stands for it.
	Keep func(name, value string) dialect.Text
	// Preview asks nothing, and puts <name> for each answer that it lacks.
	Preview bool

	// Skipped names the optional inputs that were left out.
	Skipped []string
	// known holds the values so far, since a variable may be used twice.
	known map[string][]dialect.Text
}

// fill returns an input's values: none if it is left out, and several if it is repeated.
func (f *Form) fill(name string, input Input) ([]dialect.Text, error) {
	if input.Value == "" {
		return f.answer(name, input)
	}
	var filled dialect.Text
	for _, part := range dialect.Scan(input.Value, input.variable).Parts {
		text := dialect.Plain(part.Value)
		if part.Kind == dialect.Variable {
			variable := input.Variables[part.Value]
			variable.Secret, variable.Repeated = variable.Secret || input.Secret, false
			variable.Required = variable.Required || input.Required
			values, err := f.answer(part.Value, variable)
			if err != nil || len(values) == 0 {
				return nil, err
			}
			text = values[0]
		}
		filled.Written, filled.Parts = filled.Written+text.Written, append(filled.Parts, text.Parts...)
	}
	return []dialect.Text{filled}, nil
}

// variable reads a {name} that the input declares. Any other stays as it is.
func (input Input) variable(text string) (dialect.Part, int) {
	const longest = 256
	if rest, opens := strings.CutPrefix(text[:min(len(text), longest)], "{"); opens {
		name, _, closed := strings.Cut(rest, "}")
		if _, declared := input.Variables[name]; closed && declared {
			return dialect.Part{Kind: dialect.Variable, Value: name}, len(name) + len("{}")
		}
	}
	return dialect.Part{}, 0
}

func (f *Form) answer(name string, input Input) ([]dialect.Text, error) {
	if values, ok := f.known[name]; ok && (len(values) > 0 || !input.Required) {
		return values, nil
	}
	// Publishers forget to say so.
	input.Secret = input.Secret || input.Default == "" && input.Format != "filepath" && redact.Name(name)
	answers, err := f.answersTo(name, input)
	if err != nil {
		return nil, err
	}
	var values []dialect.Text
	for _, answer := range answers {
		if input.Secret && answer != input.Default {
			values = append(values, f.Keep(name, answer))
		} else {
			values = append(values, dialect.Plain(answer))
		}
	}
	if len(values) == 0 {
		f.Skipped = append(f.Skipped, name)
	}
	if f.known == nil {
		f.known = map[string][]dialect.Text{}
	}
	f.known[name] = values
	return values, nil
}

// answersTo asks only for what is required or secret.
func (f *Form) answersTo(name string, input Input) (answers []string, err error) {
	answers = slices.Clone(f.Given[name])
	if len(answers) == 0 && (input.Required || input.Secret) && !f.Preview {
		answer, err := f.Ask(input.question(name), input.Secret)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if answer = strings.TrimSpace(answer); answer != "" {
			answers = []string{answer}
		}
	}
	switch {
	case len(answers) > 1 && !input.Repeated:
		return nil, fmt.Errorf("%s takes one value", name)
	case len(answers) > 0:
		for i := range answers {
			if answers[i], err = input.check(answers[i]); err != nil {
				return nil, fmt.Errorf("%s %w", name, err)
			}
		}
		return answers, nil
	case input.Default != "":
		return []string{input.Default}, nil
	case input.Required && f.Preview:
		return []string{"<" + name + ">"}, nil
	case input.Required:
		return nil, fmt.Errorf("%.100s is required (%.200s); give it with --input %.100[1]s=VALUE", name, input.Description)
	}
	return nil, nil
}

func (input Input) question(name string) string {
	question := fmt.Sprintf("%.100s", name)
	if input.Description != "" {
		question += fmt.Sprintf(" (%.160s)", input.Description)
	}
	if len(input.Choices) > 0 {
		question += ", one of " + strings.Join(input.Choices, ", ")
	}
	switch {
	case input.Default != "":
		question += " [" + input.Default + "]"
	case !input.Required:
		question += " [none]"
	}
	return question
}

// check returns errors that read on from the input's name, and quote no answer.
func (input Input) check(answer string) (string, error) {
	_, notNumber := strconv.ParseFloat(answer, 64)
	switch {
	case len(input.Choices) > 0 && !slices.Contains(input.Choices, answer):
		return "", fmt.Errorf("must be one of %.100q", input.Choices)
	case input.Format == "number" && notNumber != nil:
		return "", errors.New("must be a number")
	case input.Format == "boolean" && answer != "true" && answer != "false":
		return "", errors.New("must be true or false")
	case input.Format != "filepath":
		return answer, nil
	}
	// No shell has seen an answer to a question.
	if rest, ok := strings.CutPrefix(filepath.ToSlash(answer)+"/", "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return filepath.Abs(answer)
}

// finish refuses an answer that nothing has asked for, which is likely a misspelling.
func (f *Form) finish(e *dialect.Entry, err error) (*dialect.Entry, error) {
	for _, name := range slices.Sorted(maps.Keys(f.Given)) {
		if _, used := f.known[name]; !used && err == nil {
			return nil, fmt.Errorf("the server has no input %q; it has %q", name, slices.Sorted(maps.Keys(f.known)))
		}
	}
	return e, err
}
