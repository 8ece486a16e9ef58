package schema

import (
	"errors"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/shared"
)

// Certain leaves out the problems that may come only from a setting's being unknown.
func Certain(problems []shared.Problem, unknown []string) []shared.Problem {
	return slices.DeleteFunc(problems, func(p shared.Problem) bool {
		return slices.ContainsFunc(unknown, func(name string) bool { return Within(name, p.Field) || Within(p.Field, name) })
	})
}

// Within reports whether a setting is the other, or is inside it. All are inside "".
func Within(name, other string) bool {
	return other == "" || strings.HasPrefix(name+".", other+".")
}

// Explain names the setting, unless the message begins with that.
func Explain(p shared.Problem) string {
	if p.Field == "" || strings.HasPrefix(p.Message, p.Field[strings.LastIndex(p.Field, ".")+1:]+" ") {
		return p.Message
	}
	return p.Field + ": " + p.Message
}

// Error joins the problems, and is nil if there are none.
func Error(problems []shared.Problem) error {
	var errs []error
	for _, p := range problems {
		errs = append(errs, errors.New(Explain(p)))
	}
	return errors.Join(errs...)
}
