package configfile

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// checkExpression admits the part of HCL that settings need. The rest, loops
// above all, lets a few lines take unbounded time and memory.
func checkExpression(expr hcl.Expression, lent *hcl.EvalContext) hcl.Diagnostics {
	if lent != nil {
		return checkLentExpression(expr, lent)
	}
	root, native := expr.(hclsyntax.Expression)
	if !native {
		return nil
	}
	// What is inside a refused node needs no report of its own.
	var refused hcl.Range
	return hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		if refused.Overlaps(node.Range()) {
			return nil
		}
		diags := checkNode(node)
		if len(diags) > 0 {
			refused = *diags[0].Subject
		}
		return diags
	})
}

func checkNode(node hclsyntax.Node) hcl.Diagnostics {
	switch node := node.(type) {
	case *hclsyntax.ForExpr, *hclsyntax.SplatExpr, *hclsyntax.IndexExpr, *hclsyntax.RelativeTraversalExpr:
		return errorsAt(node.Range(), "Unsupported expression", "Loops and indexes are not available. Write the values out.")
	case *hclsyntax.ScopeTraversalExpr:
		if isWorkspace(node.Traversal) {
			return nil
		}
		return hcl.Diagnostics{unknownName(node.Traversal)}
	case *hclsyntax.FunctionCallExpr:
		return checkCall(node)
	case *hclsyntax.BinaryOpExpr:
		if node.Op.Type == cty.Number && (!isNumeric(node.LHS) || !isNumeric(node.RHS)) {
			return errorsAt(node.Range(), "Arithmetic on text", `Only numbers can be calculated with. Put text in quotes, and join it as in "a${env("B")}".`)
		}
	case *hclsyntax.UnaryOpExpr:
		if node.Op.Type == cty.Number && !isNumeric(node.Val) {
			return errorsAt(node.Range(), "Arithmetic on text", "Only a number can be negative. Put text in quotes, dash included.")
		}
	case *hclsyntax.TupleConsExpr:
		return checkLength(node, len(node.Exprs))
	case *hclsyntax.ObjectConsExpr:
		return append(checkLength(node, len(node.Items)), checkKeys(node)...)
	}
	return nil
}

func unknownName(traversal hcl.Traversal) *hcl.Diagnostic {
	return errorAt(traversal.SourceRange(), "Unknown name", fmt.Sprintf(
		`Text needs quotes, as in %[1]q. To read a variable, write env(%[1]q), or ${env(%[1]q)} inside quotes. For a literal ${, write $${.`, traversal.RootName()))
}

func checkCall(call *hclsyntax.FunctionCallExpr) hcl.Diagnostics {
	const usage = `Write env("NAME"), or env("NAME", "default").`
	if call.Name == secretFunction {
		return checkSecretCall(call)
	}
	if call.Name != envFunction {
		return errorsAt(call.NameRange, "Unknown function", "The only functions are env and secret. "+usage)
	}
	if len(call.Args) == 0 || len(call.Args) > 2 || call.ExpandFinal {
		return errorsAt(call.Range(), "Wrong arguments to env", usage)
	}
	// Errors quote the name, so it must not come from another variable.
	if _, ok := StringLiteral(call.Args[0]); !ok {
		return errorsAt(call.Args[0].Range(), "Wrong arguments to env", "The name must be plain text in quotes. "+usage)
	}
	return nil
}

// isNumeric keeps text such as "1e999999999" from becoming a number that
// checkLimits has not seen.
func isNumeric(expr hclsyntax.Expression) bool {
	switch expr := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return isNumeric(expr.Expression)
	case *hclsyntax.LiteralValueExpr, *hclsyntax.BinaryOpExpr, *hclsyntax.UnaryOpExpr:
		return true
	default:
		return false
	}
}

func checkLength(node hclsyntax.Node, items int) hcl.Diagnostics {
	if items <= maxItems {
		return nil
	}
	return errorsAt(node.Range(), "Too many items", fmt.Sprintf("A list or map may hold %d items. Shorten it.", maxItems))
}

// checkKeys finds repeated keys, of which HCL would silently keep the last.
func checkKeys(object *hclsyntax.ObjectConsExpr) (diags hcl.Diagnostics) {
	lines := map[string]int{}
	for _, item := range object.Items {
		name := LiteralKey(item.KeyExpr)
		if line, repeated := lines[name]; repeated && name != "" {
			diags = append(diags, errorAt(item.KeyExpr.Range(), "Duplicate key", fmt.Sprintf("%q is already set on line %d. Remove one.", name, line)))
		}
		lines[name] = item.KeyExpr.Range().Start.Line
	}
	return diags
}

// LiteralKey returns the key of a map's item, or "" for one that is computed.
func LiteralKey(expr hclsyntax.Expression) string {
	if key, ok := expr.(*hclsyntax.ObjectConsKeyExpr); ok {
		if text, ok := StringLiteral(key.Wrapped); ok {
			return text
		}
	}
	return hcl.ExprAsKeyword(expr)
}
