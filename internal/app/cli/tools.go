package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

type serverTools struct {
	Server string          `json:"server"`
	Tools  []rawjson.Value `json:"tools"`
	Error  string          `json:"error,omitempty"`
}

func (a *app) toolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tools [SERVER]",
		Short: "List the tools of one server, or of all",
		Long:  "List tools. A server is started only if its tools are not in the catalogue yet.",
		Args:  cobra.MaximumNArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		b, err := a.openBackend(cmd.Context())
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, b.Close()) }()
		if len(names) == 0 {
			names = b.servers()
		}

		lists := listTools(cmd.Context(), b, names)
		if *asJSON {
			err = printJSON(a, lists)
		} else {
			err = a.printTools(lists)
		}
		for _, list := range lists {
			if list.Error != "" {
				a.report(errors.New(list.Error))
				err = errReported
			}
		}
		return err
	}
	return cmd
}

func listTools(ctx context.Context, b backend, names []string) []serverTools {
	lists := make([]serverTools, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() {
			result, err := ask(ctx, b, name, mcp.Tools.Method(), nil)
			lists[i] = serverTools{Server: name, Tools: slices.AppendSeq([]rawjson.Value{}, result.Get("tools").Elements())}
			if err != nil && jsonrpc.Code(err) != jsonrpc.CodeMethodNotFound {
				lists[i].Error = err.Error()
			}
		})
	}
	group.Wait()
	return lists
}

func (a *app) printTools(lists []serverTools) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, list := range lists {
		for _, tool := range list.Tools {
			summary, _, _ := strings.Cut(strings.TrimSpace(tool.Get("description").Text()), "\n")
			fmt.Fprintf(table, "%s\t%s\t%s\n", list.Server, printable.Line(tool.Get("name").Text(), 128), printable.Line(summary, 80))
		}
	}
	return table.Flush()
}
