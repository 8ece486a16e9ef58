// Package lazy puts off work that would otherwise be done at start-up. One binary
// is the host, every plugin and every connect, and each would pay for it.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles the expression at its first call.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
