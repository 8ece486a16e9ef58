package serverblock

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// fingerprints says, by label, what each server runs and for whom. Layout does not
// count, nor do the limits and scope that the user may have tuned since.
func fingerprints(text string) map[string]string {
	found := map[string]string{}
	file, _ := hclsyntax.ParseConfig([]byte(text), "", hcl.InitialPos) // It has been loaded before.
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		if block.Type == "server" && len(block.Labels) == 1 {
			attributes := block.Body.Attributes
			found[block.Labels[0]] = tokensOf(attributes["enabled"], text) + ";" + tokensOf(attributes["workspaces"], text) +
				nestedFingerprint(block.Body, text)
		}
	}
	return found
}

func nestedFingerprint(body *hclsyntax.Body, text string) string {
	var parts []string
	for _, block := range body.Blocks {
		if block.Type == "lifecycle" {
			continue
		}
		var part strings.Builder
		fmt.Fprint(&part, block.Type, block.Labels)
		for _, key := range slices.Sorted(maps.Keys(block.Body.Attributes)) {
			fmt.Fprintf(&part, ";%s=%s", key, tokensOf(block.Body.Attributes[key], text))
		}
		parts = append(parts, "{"+part.String()+nestedFingerprint(block.Body, text)+"}")
	}
	slices.Sort(parts)
	return strings.Join(parts, "")
}

func tokensOf(attribute *hclsyntax.Attribute, text string) string {
	if attribute == nil {
		return ""
	}
	at := attribute.Expr.Range()
	tokens, _ := hclsyntax.LexExpression([]byte(text[at.Start.Byte:at.End.Byte]), "", hcl.InitialPos)
	var b strings.Builder
	for _, token := range tokens {
		if token.Type != hclsyntax.TokenComma && token.Type != hclsyntax.TokenNewline && token.Type != hclsyntax.TokenComment {
			b.Write(token.Bytes)
			b.WriteByte(' ')
		}
	}
	return b.String()
}
