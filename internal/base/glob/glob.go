// Package glob matches names against the patterns that users write. Unlike in
// package path, a slash is an ordinary character and no pattern is malformed.
package glob

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// AnyCase makes a pattern that begins with it ignore case.
const AnyCase = "(?i)"

// Match reports whether all of name matches pattern, in which * stands for any
// text and ? for any one character.
func Match(pattern, name string) bool {
	if rest, ok := strings.CutPrefix(pattern, AnyCase); ok {
		pattern, name = strings.ToLower(rest), strings.ToLower(name)
	}
	p, n := 0, 0
	afterStar, resume := -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			afterStar, resume = p, n
		case p < len(pattern) && pattern[p] == '?':
			_, size := utf8.DecodeRuneInString(name[n:])
			p, n = p+1, n+size
		case p < len(pattern) && pattern[p] == name[n]:
			p, n = p+1, n+1
		case afterStar >= 0:
			_, size := utf8.DecodeRuneInString(name[resume:])
			resume += size
			p, n = afterStar, resume
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// MatchAny reports whether name matches one of the patterns.
func MatchAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, name) })
}
