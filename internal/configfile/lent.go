package configfile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// snapshot copies a program's context and its parents into one. Transport blocks
// are evaluated long after the load, when the program may have changed its maps.
func snapshot(lent *hcl.EvalContext) *hcl.EvalContext {
	if lent == nil {
		return nil
	}
	flat := snapshot(lent.Parent())
	if flat == nil {
		flat = &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: map[string]function.Function{}}
	}
	maps.Copy(flat.Variables, lent.Variables)
	maps.Copy(flat.Functions, lent.Functions)
	return flat
}

// checkLentExpression is [checkExpression] within a program's own language, which is
// all of HCL. It finds unknown names even in a branch that only some clients take.
func checkLentExpression(expr hcl.Expression, lent *hcl.EvalContext) (diags hcl.Diagnostics) {
	for _, traversal := range expr.Variables() {
		name := traversal.RootName()
		if _, known := lent.Variables[name]; !known && name != workspaceVariable {
			diag := unknownName(traversal)
			diag.Detail += didYouMean(name, slices.Sorted(maps.Keys(lent.Variables)))
			diags = append(diags, diag)
		} else if value, failed := traversal.TraverseAbs(lent); name != workspaceVariable && !failed.HasErrors() && !value.IsKnown() {
			diags = append(diags, errorAt(traversal.SourceRange(), "Unknown value", sentence(errUnknownValue.Error())))
		}
	}
	root, native := expr.(hclsyntax.Expression)
	if !native {
		return diags
	}
	return diags.Extend(hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			if node.Name == envFunction || node.Name == secretFunction {
				return checkCall(node)
			}
			if _, known := lent.Functions[node.Name]; !known {
				names := append(slices.Sorted(maps.Keys(lent.Functions)), envFunction, secretFunction)
				return errorsAt(node.NameRange, "Unknown function", fmt.Sprintf("There is no function %q.%s", node.Name, didYouMean(node.Name, names)))
			}
		case *hclsyntax.ObjectConsExpr:
			return checkKeys(node)
		}
		return nil
	}))
}
