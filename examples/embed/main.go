// Command embed is an agent's tool runner with an mcpherd host inside. It keeps the
// host's settings in its own HCL file, with a variable of its own, checks and audits
// each call, and brings its own idle policy.
//
//	go run . agent.hcl memory__read_graph memory__delete_entities
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsimple"
	"github.com/zclconf/go-cty/cty"

	"github.com/mcpherd/mcpherd/host"
	"github.com/mcpherd/mcpherd/shared"
	"github.com/mcpherd/mcpherd/transports/builtin"
)

// agentFile is this program's own configuration. All in its mcp block is mcpherd's.
type agentFile struct {
	Deny []string `hcl:"deny"`
	MCP  struct {
		Body hcl.Body `hcl:",remain"`
	} `hcl:"mcp,block"`
}

func main() {
	builtin.ServeIfPlugin()
	if len(os.Args) < 2 {
		log.Fatal("usage: embed FILE [TOOL...]")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2:], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// run lists the tools, and calls those that are named.
func run(ctx context.Context, path string, calls []string, out io.Writer) (err error) {
	var file agentFile
	variables := &hcl.EvalContext{Variables: map[string]cty.Value{"scratch": cty.StringVal(os.TempDir())}}
	if err := hclsimple.DecodeFile(path, variables, &file); err != nil {
		return err
	}
	options := host.Options{EvalContext: variables, IdlePolicy: payByWeight{}}
	options.AroundCall = func(ctx context.Context, call shared.Call, next func(context.Context) shared.Outcome) error {
		if slices.Contains(file.Deny, call.Name) {
			return fmt.Errorf("%s is denied", call.Name)
		}
		began := time.Now()
		fmt.Fprintf(out, "audit: %q %s in %s\n", call.Name, next(ctx).Reason, time.Since(began))
		return nil
	}
	cfg, diagnostics := host.DecodeConfigContext(ctx, file.MCP.Body, filepath.Dir(path), options)
	if diagnostics.HasErrors() {
		return errors.Join(diagnostics.Errs()...)
	}
	h, err := host.New(cfg, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.Shutdown(ctx)) }()

	tools, err := h.ListTools(ctx, host.Client{})
	for _, tool := range tools {
		fmt.Fprintln(out, "tool:", tool.Name)
	}
	for _, tool := range calls {
		result, failure := h.CallTool(ctx, host.Client{}, tool, nil)
		fmt.Fprintf(out, "%s: %q\n", tool, result.Text)
		err = errors.Join(err, failure)
	}
	return err
}
