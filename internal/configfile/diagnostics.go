package configfile

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"

	"github.com/mcpherd/mcpherd/shared"
)

// snippetReach is how many bytes of a line are shown on each side of a mistake.
const snippetReach = 120

// WriteDiagnostics prints each diagnostic with its place, its remedy and, if it
// came from [Load], its source line. Unlike HCL's own writer, it prints no
// evaluated values and passes on no control characters.
func WriteDiagnostics(w io.Writer, diags hcl.Diagnostics) error {
	for _, diag := range diags {
		severity := "Error"
		if diag.Severity == hcl.DiagWarning {
			severity = "Warning"
		}
		var out strings.Builder
		fmt.Fprintf(&out, "%s: %s\n", severity, visible(diag.Summary))
		if at := diag.Subject; at != nil {
			fmt.Fprintf(&out, "  %s:%d\n", visible(place(*at)), at.Start.Column)
			if source, ok := diag.Extra.(sourceText); ok {
				line, marker := source.snippet(*at)
				fmt.Fprintf(&out, "  %4d | %s\n       | %s\n", at.Start.Line, line, marker)
			}
		}
		for line := range strings.Lines(diag.Detail) {
			fmt.Fprintf(&out, "  %s\n", visible(strings.TrimSuffix(line, "\n")))
		}
		if _, err := io.WriteString(w, out.String()+"\n"); err != nil {
			return err
		}
	}
	return nil
}

// sourceText is the file that a diagnostic is about, carried in its Extra.
type sourceText []byte

func withSource(diags hcl.Diagnostics, text []byte, hidden ...hcl.Range) hcl.Diagnostics {
	if len(diags) > 0 && len(hidden) > 0 {
		text = bytes.Clone(text)
		for _, at := range hidden {
			for i := at.Start.Byte; i < at.End.Byte; i++ {
				if text[i] != '\n' {
					text[i] = '*'
				}
			}
		}
	}
	for _, diag := range diags {
		diag.Extra = sourceText(text)
	}
	return diags
}

// withhold rewrites what is said of a secret's expression, which may quote some of it.
func withhold(diags hcl.Diagnostics, field shared.Field) hcl.Diagnostics {
	if !field.Secret {
		return diags
	}
	for _, diag := range diags {
		diag.Expression, diag.EvalContext = nil, nil
		diag.Detail = field.Name + ` is a secret, so no more is said of it. Write secret("NAME"), env("NAME") or text in quotes, in which a literal ${ is $${.`
	}
	return diags
}

// snippet returns the first line of a range, and carets to put under it.
func (s sourceText) snippet(at hcl.Range) (line, marker string) {
	before, after := lineAround(s, at.Start.Byte)
	lead := visible(string(before))
	marked := after[:min(len(after), max(0, at.End.Byte-at.Start.Byte))]
	marker = strings.Repeat(" ", utf8.RuneCountInString(lead)) + strings.Repeat("^", max(1, utf8.RuneCount(marked)))
	return lead + visible(string(after)), marker
}

// lineAround returns the line at an offset, split there and cut to snippetReach.
func lineAround(text []byte, offset int) (before, after []byte) {
	offset = min(offset, len(text))
	before = text[max(0, offset-snippetReach):offset]
	after, _, _ = bytes.Cut(text[offset:min(len(text), offset+snippetReach)], []byte("\n"))
	return before[bytes.LastIndexByte(before, '\n')+1:], after
}

// visible shows invisible characters, which may be the mistake, and keeps one
// character for each, so that carets line up.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case unicode.IsGraphic(r):
			return r
		default:
			return utf8.RuneError
		}
	}, text)
}

func errorAt(at hcl.Range, summary, detail string) *hcl.Diagnostic {
	return &hcl.Diagnostic{Severity: hcl.DiagError, Summary: summary, Detail: detail, Subject: &at}
}

func errorsAt(at hcl.Range, summary, detail string) hcl.Diagnostics {
	return hcl.Diagnostics{errorAt(at, summary, detail)}
}

// sentence ends an error's text with a full stop. It adds no capital, because
// the first word is often a key.
func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }
