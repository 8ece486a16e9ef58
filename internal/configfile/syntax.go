package configfile

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/mcpherd/mcpherd/internal/base/lazy"
)

// MaxSize is the size of the largest file that [Load] reads.
const MaxSize = 1 << 20

// HCL's parser and evaluator recurse and have no limits of their own.
const (
	maxDepth     = 32
	maxOperators = 100
	maxItems     = 1000
	// maxBranches holds where maxDepth cannot: after an error the parser may skip
	// a closing brace, and so nest deeper than the text does.
	maxBranches = 20_000
)

const backslashRemedy = `In quotes, a backslash starts an escape. Write a Windows path with forward slashes, as in "C:/Users/me", or double each backslash.`

var (
	windowsPath = lazy.Regexp(`\b[A-Za-z]:\\[^\\]`)
	// Writing 1e999999999 out in full would take hours.
	modestNumber = lazy.Regexp(`^[\d.]{1,64}([eE][+-]?\d{1,2})?$`)
)

func parse(text []byte, path string) (hcl.Body, hcl.Diagnostics) {
	// The parser reports the lexer's findings again.
	tokens, _ := hclsyntax.LexConfig(text, path, hcl.InitialPos)
	if diag := checkFormat(tokens); diag != nil {
		return nil, hcl.Diagnostics{diag}
	}
	if diag := checkLimits(tokens); diag != nil {
		return nil, hcl.Diagnostics{diag}
	}
	file, diags := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	return file.Body, explainSyntax(diags, text)
}

// checkFormat recognises a client's own file, given to us by mistake.
func checkFormat(tokens hclsyntax.Tokens) *hcl.Diagnostic {
	const remedy = `mcpherd reads HCL, not an MCP client's own file. Write each server as:
server "memory" {
  transport "stdio-watchdog" {
    command = "npx"
    args    = ["-y", "@modelcontextprotocol/server-memory"]
  }
}`
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenComment, hclsyntax.TokenNewline:
		case hclsyntax.TokenOBrace:
			return errorAt(token.Range, "This file looks like JSON", remedy)
		case hclsyntax.TokenOBrack:
			return errorAt(token.Range, "This file looks like TOML or JSON", remedy)
		default:
			return nil
		}
	}
	return nil
}

// checkLimits bounds the depth of the syntax tree before it is built. Both
// brackets and chains of operators deepen it.
func checkLimits(tokens hclsyntax.Tokens) *hcl.Diagnostic {
	type level struct {
		closer    hclsyntax.TokenType
		operators int
	}
	levels := []level{{closer: hclsyntax.TokenCBrace}}
	branches := 0
	for _, token := range tokens {
		top := &levels[len(levels)-1]
		if token.Type == top.closer && len(levels) > 1 {
			levels = levels[:len(levels)-1]
			continue
		}
		switch token.Type {
		case hclsyntax.TokenNumberLit:
			if !modestNumber().Match(token.Bytes) {
				return errorAt(token.Range, "Number out of range", "A number may have 64 digits and a two-digit exponent. If this is text, put it in quotes.")
			}
		case hclsyntax.TokenComma:
			top.operators = 0
		case hclsyntax.TokenNewline, hclsyntax.TokenComment:
			if top.closer == hclsyntax.TokenCBrace && bytes.HasSuffix(token.Bytes, []byte("\n")) {
				top.operators = 0
			}
		default:
			if isOperator(token.Type) {
				top.operators++
			}
		}
		if top.operators > maxOperators {
			return errorAt(token.Range, "Expression too long", fmt.Sprintf("A value may have %d operators. Simplify it, or if it is text, put it in quotes.", maxOperators))
		}
		closer, opens := closerOf(token.Type)
		if isOperator(token.Type) || opens && token.Type != hclsyntax.TokenOQuote {
			branches++
			if branches > maxBranches {
				return errorAt(token.Range, "File too complex", fmt.Sprintf("A file may hold %d blocks, brackets and operators. Remove the servers that you do not use.", maxBranches))
			}
		}
		if opens {
			if len(levels) > maxDepth {
				return errorAt(token.Range, "Nesting too deep", fmt.Sprintf("Blocks, brackets and quotes may nest %d deep. Look above for some that are not closed.", maxDepth))
			}
			levels = append(levels, level{closer: closer})
		}
	}
	return nil
}

func isOperator(token hclsyntax.TokenType) bool {
	switch token {
	case hclsyntax.TokenPlus, hclsyntax.TokenMinus, hclsyntax.TokenStar, hclsyntax.TokenSlash, hclsyntax.TokenPercent,
		hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
		hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenBang,
		hclsyntax.TokenQuestion, hclsyntax.TokenDot, hclsyntax.TokenOBrack, hclsyntax.TokenTemplateControl:
		return true
	default:
		return false
	}
}

func closerOf(token hclsyntax.TokenType) (closer hclsyntax.TokenType, opens bool) {
	switch token {
	case hclsyntax.TokenOBrace:
		return hclsyntax.TokenCBrace, true
	case hclsyntax.TokenOBrack:
		return hclsyntax.TokenCBrack, true
	case hclsyntax.TokenOParen:
		return hclsyntax.TokenCParen, true
	case hclsyntax.TokenOQuote:
		return hclsyntax.TokenCQuote, true
	case hclsyntax.TokenOHeredoc:
		return hclsyntax.TokenCHeredoc, true
	case hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
		return hclsyntax.TokenTemplateSeqEnd, true
	default:
		return hclsyntax.TokenNil, false
	}
}

// explainSyntax keeps the first error of each line, since the others follow
// from it, and gives a remedy for what pasted text brings along.
func explainSyntax(diags hcl.Diagnostics, text []byte) hcl.Diagnostics {
	seen := map[int]bool{}
	diags = slices.DeleteFunc(diags, func(diag *hcl.Diagnostic) bool {
		if diag.Subject == nil {
			return false
		}
		repeated := seen[diag.Subject.Start.Line]
		seen[diag.Subject.Start.Line] = true
		return repeated
	})
	for _, diag := range diags {
		if diag.Subject == nil {
			continue
		}
		before, after := lineAround(text, diag.Subject.Start.Byte)
		line := slices.Concat(before, after)
		switch {
		case bytes.HasPrefix(after, []byte(`\`)), windowsPath().Match(line):
			diag.Detail = backslashRemedy
		case bytes.ContainsAny(line, "“”„‘’«»"):
			diag.Detail += ` This line has curly quotes: replace them with straight ones (").`
		case bytes.ContainsRune(line, '\x1b'):
			diag.Detail += " This line has terminal colour codes: remove them."
		case bytes.ContainsAny(line, "\u00A0\u202F\u3000\u200B\uFEFF"):
			diag.Detail += " This line has a no-break or invisible space: retype it with plain spaces."
		}
	}
	return diags
}
