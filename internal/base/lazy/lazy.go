// Package lazy compiles an expression when it is first used. One binary is the
// host, every plugin and every connect, and compiling all at start-up would have
// each allocate a quarter more before main (see GODEBUG=inittrace=1).
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles the expression at its first call.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
