package serverblock

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// fingerprints says, by label, what each server runs and for whom. Layout does not
// count, nor do the limits and scope that the user may have tuned since.
func fingerprints(text string) map[string]string {
	found := map[string]string{}
	file, diags := hclwrite.ParseConfig([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return found
	}
	for _, block := range file.Body().Blocks() {
		if block.Type() != "server" || len(block.Labels()) != 1 {
			continue
		}
		fingerprint := tokensOf(block.Body().GetAttribute("enabled")) + ";" + tokensOf(block.Body().GetAttribute("workspaces"))
		found[block.Labels()[0]] = fingerprint + nestedFingerprint(block.Body())
	}
	return found
}

func nestedFingerprint(body *hclwrite.Body) string {
	var parts []string
	for _, block := range body.Blocks() {
		if block.Type() == "lifecycle" {
			continue
		}
		part, attributes := fmt.Sprint(block.Type(), block.Labels()), block.Body().Attributes()
		for _, key := range slices.Sorted(maps.Keys(attributes)) {
			part += ";" + key + "=" + tokensOf(attributes[key])
		}
		parts = append(parts, "{"+part+nestedFingerprint(block.Body())+"}")
	}
	slices.Sort(parts)
	return strings.Join(parts, "")
}

func tokensOf(attribute *hclwrite.Attribute) string {
	if attribute == nil {
		return ""
	}
	var b strings.Builder
	for _, token := range attribute.Expr().BuildTokens(nil) {
		if token.Type != hclsyntax.TokenComma && token.Type != hclsyntax.TokenNewline && token.Type != hclsyntax.TokenComment {
			b.Write(token.Bytes)
			b.WriteByte(' ')
		}
	}
	return b.String()
}
