package configfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/mcpherd/mcpherd/shared"
)

const envFunction = "env"

// What only a transport block can refer to.
const (
	workspaceVariable = "workspace"
	secretFunction    = "secret"
)

// errNoWorkspace reports settings that use the workspace of a client that has none.
var errNoWorkspace = errors.New("it uses workspace, and this client has none")

// errUnknownValue reports a variable or function of an embedding program that has no value yet.
var errUnknownValue = errors.New("the program has not worked this value out yet")

// A secretError is a secret that could not be had. Its text holds no value.
type secretError struct{ error }

func (e secretError) Unwrap() error { return e.error }

func (e evaluator) context() *hcl.EvalContext {
	workspace := cty.UnknownVal(cty.String)
	if e.workspace != "" {
		workspace = cty.StringVal(e.workspace)
	}
	ctx := e.lent.NewChild()
	ctx.Variables = map[string]cty.Value{workspaceVariable: workspace}
	ctx.Functions = map[string]function.Function{envFunction: e.envFunction(), secretFunction: e.secretFunction()}
	return ctx
}

func (e evaluator) secretFunction() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "name", Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			name := args[0].AsString()
			switch {
			case e.env == nil:
				return cty.UnknownVal(cty.String), nil
			case e.secret == nil:
				return cty.NilVal, secretError{fmt.Errorf("secret %q is not available here", name)}
			}
			value, err := e.secret(name)
			if err != nil {
				return cty.NilVal, secretError{err}
			}
			return cty.StringVal(value), nil
		},
	})
}

func checkSecretCall(call *hclsyntax.FunctionCallExpr) hcl.Diagnostics {
	const usage = `Write secret("NAME"), with the name as plain text in quotes.`
	if len(call.Args) != 1 || call.ExpandFinal {
		return errorsAt(call.Range(), "Wrong arguments to secret", usage)
	}
	name, ok := StringLiteral(call.Args[0])
	if !ok {
		return errorsAt(call.Args[0].Range(), "Wrong arguments to secret", usage)
	}
	if err := CheckSecretName(name); err != nil {
		return errorsAt(call.Args[0].Range(), "Invalid secret name", sentence("A secret's name "+err.Error()))
	}
	return nil
}

// StringLiteral returns the text of an expression that is nothing but text in quotes.
func StringLiteral(expr hclsyntax.Expression) (text string, ok bool) {
	quoted, ok := expr.(*hclsyntax.TemplateExpr)
	if !ok || !quoted.IsStringLiteral() {
		return "", false
	}
	value, _ := quoted.Value(nil)
	return value.AsString(), true
}

func isWorkspace(traversal hcl.Traversal) bool {
	return len(traversal) == 1 && traversal.RootName() == workspaceVariable
}

// checkOutsideTransport refuses what is known only when a server is started.
func checkOutsideTransport(expr hcl.Expression) hcl.Diagnostics {
	if i := slices.IndexFunc(expr.Variables(), isWorkspace); i >= 0 {
		return errorsAt(expr.Variables()[i].SourceRange(), "Misplaced workspace", "workspace is a client's folder, so only a transport block can use it.")
	}
	return refuseSecrets(expr, `Only a transport block can use secret(). Here, write env("NAME").`)
}

// checkSecretsFit refuses secret() in a setting whose value must be understood before a
// start, until which a secret has only a stand-in.
func checkSecretsFit(expr hcl.Expression, field shared.Field) hcl.Diagnostics {
	switch field.Type {
	case shared.TypeInteger, shared.TypeDuration, shared.TypeSize, shared.TypeChoice:
		return refuseSecrets(expr, field.Name+` cannot come from secret(), which is for free text. Write env("NAME").`)
	}
	return nil
}

func refuseSecrets(expr hcl.Expression, detail string) hcl.Diagnostics {
	root, native := expr.(hclsyntax.Expression)
	if !native {
		return nil
	}
	return hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && call.Name == secretFunction {
			return errorsAt(call.Range(), "Misplaced secret", detail)
		}
		return nil
	})
}
