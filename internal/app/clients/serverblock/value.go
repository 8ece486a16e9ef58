package serverblock

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
)

// expression writes literal text and references as HCL.
func expression(parts []dialect.Part) string {
	if len(parts) == 1 && parts[0].Kind != dialect.Literal {
		return reference(parts[0])
	}
	var template, literal string
	for _, part := range parts {
		if part.Kind == dialect.Literal {
			literal += part.Value
			continue
		}
		template += escape(literal, true) + "${" + reference(part) + "}"
		literal = ""
	}
	return `"` + template + escape(literal, false) + `"`
}

func reference(part dialect.Part) string {
	switch {
	case part.Kind == dialect.Workspace:
		return "workspace"
	case part.Kind == dialect.Secret:
		return "secret(" + quote(part.Value) + ")"
	case part.Default == nil:
		return "env(" + quote(part.Value) + ")"
	}
	return "env(" + quote(part.Value) + ", " + quote(*part.Default) + ")"
}

func quote(text string) string { return `"` + escape(text, false) + `"` }

// escape is needed because hclwrite's loses a character of "$${", and cannot put
// a "$" before an interpolation.
func escape(text string, beforeInterpolation bool) string {
	var b strings.Builder
	for i, r := range text {
		switch {
		case r == '$' || r == '%':
			rest := text[i+1:]
			switch {
			case strings.HasPrefix(rest, "{"):
				b.WriteString(string(r) + string(r))
			case rest == "" && beforeInterpolation, strings.IndexAny(rest, "$%") == 0:
				fmt.Fprintf(&b, `\u%04x`, r)
			default:
				b.WriteRune(r)
			}
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r == '\n':
			b.WriteString(`\n`)
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r > 0xFFFF:
			fmt.Fprintf(&b, `\U%08x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

func mapKey(name string) string {
	if !hclsyntax.ValidIdentifier(name) || isListed("for null true false", name) || strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return quote(name)
	}
	return name
}

// Duration writes 15m where Go would write 15m0s.
func Duration(d time.Duration) string {
	switch {
	case d == 0:
		return "0"
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d%time.Second == 0:
		return fmt.Sprintf("%ds", d/time.Second)
	}
	return fmt.Sprintf("%dms", d.Milliseconds())
}
