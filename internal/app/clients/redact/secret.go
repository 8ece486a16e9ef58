// Package redact tells which words of a command line may be secrets.
package redact

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
	"github.com/mcpherd/mcpherd/internal/base/mask"
	"github.com/mcpherd/mcpherd/internal/process/cmdline"
)

// Mask stands for a value that is not shown.
const Mask = mask.Mark

// Name reports whether a flag, variable or header is named like a secret.
func Name(name string) bool { return mask.Named(name) }

// Value reports whether text has a token in it, or a URL with a login or query.
func Value(text string) bool {
	if _, address, ok := strings.Cut(text, "://"); ok && strings.ContainsAny(address, "@?") {
		return true
	}
	if i := strings.LastIndexAny(text, "=:"); i > 0 && !strings.Contains(text, "/") && Name(text[:i]) {
		return true
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' })
	return slices.ContainsFunc(words, isToken)
}

// Likely reports whether a value is worth keeping as a secret. named says that its
// flag, variable or header is named like one, which a path or a switch may be too.
func Likely(named bool, value string) bool {
	plain := slices.Contains([]string{"", "true", "false", "0", "1"}, strings.ToLower(value))
	return !plain && (Value(value) && !filepath.IsAbs(value) || named && !isExistingPath(value))
}

func isExistingPath(value string) bool {
	_, err := os.Stat(value)
	return err == nil && filepath.IsAbs(value)
}

var lead = lazy.Regexp(`^(?:(?i:bearer|basic|token) |--?[\w-]+=)`)

// Split parts a secret from the scheme or flag before it, which stays when it is renewed.
func Split(value string) (prefix, secret string) {
	prefix = lead().FindString(value)
	return prefix, value[len(prefix):]
}

// isToken looks for length, and for digits mixed into letters as no name has them.
func isToken(word string) bool {
	runs := strings.FieldsFunc(word, func(r rune) bool { return !unicode.IsDigit(r) })
	return len(word) >= 20 && (len(runs) >= 3 || len(runs) > 0 && !strings.Contains(word, "-"))
}

// Word reports whether words[i] is likely a secret.
func Word(words []string, i int) bool {
	if i == 0 {
		return false
	}
	name, _, assigns := strings.Cut(words[i], "=")
	previous := words[i-1]
	afterFlag := isFlag(previous) && !strings.Contains(previous, "=") && !isFlag(words[i])
	return Value(words[i]) || assigns && Name(name) || afterFlag && (Name(previous) || previous == "-H")
}

func isFlag(word string) bool { return strings.HasPrefix(word, "-") }

// Hide masks all of a command line but what cannot well be a secret: the command,
// the names of flags, paths, and the package that a launcher runs.
func Hide(words []string) []string {
	shown := slices.Clone(words)
	for i := 1; i < len(words); i++ {
		word := words[i]
		launched := slices.Contains(strings.Fields("npx bunx uvx pipx pnpm dlx docker podman run -y --yes"), cmdline.Program(words[i-1]))
		isPath := strings.IndexAny(word, "/~.@") == 0 || strings.Index(word, `:\`) == 1
		name, _, assigns := strings.Cut(word, "=")
		switch {
		case isFlag(word) && assigns && !Value(name):
			shown[i] = name + "=" + Mask
		case Word(words, i), strings.ContainsAny(word, "= ") && !isPath:
			shown[i] = Mask
		case isFlag(word) && len(word) <= 2, strings.HasPrefix(word, "--"), isPath, launched:
		default:
			shown[i] = Mask
		}
	}
	return shown
}

// HideURL masks all of a URL but its scheme and host.
func HideURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return Mask
	}
	return parsed.Scheme + "://" + parsed.Host + "/" + Mask
}

// Scrub masks the values wherever they occur in a message, as a server's log does.
func Scrub(message string, values []string) string { return mask.Set{}.With(values...).Text(message) }
