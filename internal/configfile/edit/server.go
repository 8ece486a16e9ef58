package edit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/mcpherd/mcpherd/internal/configfile"
)

// A Server is a server block in one version of a file. What it writes is HCL, which
// the caller has quoted.
type Server struct {
	Label string

	file  File
	block *hclsyntax.Block
}

func (s Server) source(at hcl.Range) string { return s.file.Text()[at.Start.Byte:at.End.Byte] }

// CopyAs returns the block's text under another label, which is then its name too.
func (s Server) CopyAs(quotedLabel string) string {
	f := s.file
	if name := s.block.Body.Attributes["name"]; name != nil {
		f = f.splice(name.Expr.Range().Start.Byte, name.Expr.Range().End.Byte, quotedLabel)
	}
	end := s.block.Range().End.Byte + len(f.Text()) - len(s.file.Text())
	return "server " + quotedLabel + f.Text()[s.block.LabelRanges[0].End.Byte:end] + "\n"
}

// transport returns the body of the transport block, which a valid server has.
func (s Server) transport() *hclsyntax.Body {
	for _, block := range s.block.Body.Blocks {
		if block.Type == "transport" {
			return block.Body
		}
	}
	return &hclsyntax.Body{}
}

// A call is env("NAME") or secret("NAME").
type call struct {
	name string
	at   hcl.Range
}

func (s Server) calls(function string) (calls []call) {
	_ = hclsyntax.VisitAll(s.transport(), func(node hclsyntax.Node) hcl.Diagnostics {
		if c, ok := node.(*hclsyntax.FunctionCallExpr); ok && c.Name == function && len(c.Args) > 0 {
			name, _ := configfile.StringLiteral(c.Args[0])
			calls = append(calls, call{name, c.Range()})
		}
		return nil
	})
	slices.SortFunc(calls, func(a, b call) int { return cmp.Compare(a.at.Start.Byte, b.at.Start.Byte) })
	return calls
}

// Calls returns the names that the transport gives to "env" or to "secret", sorted.
func (s Server) Calls(function string) (names []string) {
	for _, c := range s.calls(function) {
		names = append(names, c.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// PassEnv returns the items of the transport's pass_env that are written out.
func (s Server) PassEnv() (globs []string) {
	if attribute := s.transport().Attributes["pass_env"]; attribute != nil {
		if list, ok := attribute.Expr.(*hclsyntax.TupleConsExpr); ok {
			for _, item := range list.Exprs {
				if text, ok := configfile.StringLiteral(item); ok {
					globs = append(globs, text)
				}
			}
		}
	}
	return globs
}

// ReplaceCalls puts an expression in place of each function("name") in the transport.
func (s Server) ReplaceCalls(function, name, expression string) File {
	f, done := s.file, len(s.file.Text())
	for _, c := range slices.Backward(s.calls(function)) {
		if c.name == name && c.at.End.Byte <= done {
			f, done = f.splice(c.at.Start.Byte, c.at.End.Byte, expression), c.at.Start.Byte
		}
	}
	return f
}

// AddEnv adds an item to the transport's env. It fails if the block sets that
// variable itself, or is written so that there is no place for it.
func (s Server) AddEnv(name, key, expression string) (File, error) {
	text, item := s.file.Text(), key+" = "+expression
	attribute := s.transport().Attributes["env"]
	if attribute == nil {
		return s.addLines("env = {", "  "+item, "}")
	}
	object, ok := attribute.Expr.(*hclsyntax.ObjectConsExpr)
	if !ok || slices.ContainsFunc(object.Items, func(item hclsyntax.ObjectConsItem) bool { return configfile.LiteralKey(item.KeyExpr) == name }) {
		return s.file, fmt.Errorf("the block of %q decides that variable itself", s.Label)
	}
	closing := object.SrcRange.End.Byte - len("}")
	if line := strings.LastIndexByte(text[:closing], '\n') + 1; strings.TrimSpace(text[line:closing]) == "" {
		return s.file.splice(line, line, text[line:closing]+"  "+item+"\n"), nil
	}
	return s.file.splice(object.OpenRange.End.Byte, object.OpenRange.End.Byte, " "+item+","), nil
}

// AddPassEnv adds an item to the transport's pass_env.
func (s Server) AddPassEnv(item string) (File, error) {
	attribute := s.transport().Attributes["pass_env"]
	if attribute == nil {
		return s.addLines("pass_env = [" + item + "]")
	}
	list, ok := attribute.Expr.(*hclsyntax.TupleConsExpr)
	switch {
	case !ok:
		return s.file, fmt.Errorf("the pass_env of %q is not a plain list", s.Label)
	case len(list.Exprs) == 0:
		return s.file.splice(list.OpenRange.End.Byte, list.OpenRange.End.Byte, item), nil
	}
	end := list.Exprs[len(list.Exprs)-1].Range().End.Byte
	return s.file.splice(end, end, ", "+item), nil
}

// addLines puts lines at the end of the transport block.
func (s Server) addLines(lines ...string) (File, error) {
	text, closing := s.file.Text(), s.transport().SrcRange.End.Byte-len("}")
	start := strings.LastIndexByte(text[:max(closing, 0)], '\n') + 1
	if closing < 0 || strings.TrimSpace(text[start:closing]) != "" {
		return s.file, fmt.Errorf("the transport block of %q is written on one line", s.Label)
	}
	indent := text[start:closing] + "  "
	return s.file.splice(start, start, indent+strings.Join(lines, "\n"+indent)+"\n"), nil
}

// Fingerprint says what the server runs and for whom. Layout does not count, nor do
// the limits and scope that the user may have tuned.
func (s Server) Fingerprint() string {
	attributes := s.block.Body.Attributes
	return s.tokens(attributes["enabled"]) + ";" + s.tokens(attributes["workspaces"]) + s.nestedFingerprint(s.block.Body)
}

func (s Server) nestedFingerprint(body *hclsyntax.Body) string {
	var parts []string
	for _, block := range body.Blocks {
		if block.Type == "lifecycle" {
			continue
		}
		var part strings.Builder
		fmt.Fprint(&part, block.Type, block.Labels)
		for _, key := range slices.Sorted(maps.Keys(block.Body.Attributes)) {
			fmt.Fprintf(&part, ";%s=%s", key, s.tokens(block.Body.Attributes[key]))
		}
		parts = append(parts, "{"+part.String()+s.nestedFingerprint(block.Body)+"}")
	}
	slices.Sort(parts)
	return strings.Join(parts, "")
}

func (s Server) tokens(attribute *hclsyntax.Attribute) string {
	if attribute == nil {
		return ""
	}
	tokens, _ := hclsyntax.LexExpression([]byte(s.source(attribute.Expr.Range())), "", hcl.InitialPos)
	var b strings.Builder
	for _, token := range tokens {
		if token.Type != hclsyntax.TokenComma && token.Type != hclsyntax.TokenNewline && token.Type != hclsyntax.TokenComment {
			b.Write(token.Bytes)
			b.WriteByte(' ')
		}
	}
	return b.String()
}
