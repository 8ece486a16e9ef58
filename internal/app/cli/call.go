package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/internal/app/prompt"
	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/base/textfile"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func (a *app) callCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "call SERVER TOOL [JSON]",
		Short: "Call a tool",
		Long: `Call a tool with a JSON object of arguments, or with - to read that from stdin.
It prints the result's text, or with --json all of it, and fails if the tool does.`,
		Example: `  mcpherd call files list_directory '{"path": "."}'`,
		Args:    cobra.RangeArgs(2, 3),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		arguments, err := readArguments(cmd.Context(), args[2:])
		if err != nil {
			return err
		}
		h, err := a.reachHost(cmd.Context(), "")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, h.Close()) }()
		result, err := h.CallTool(cmd.Context(), args[0], args[1], json.RawMessage(arguments))
		if err != nil {
			return err
		}

		if *asJSON {
			err = printJSON(a, result.JSON)
		} else {
			_, err = io.WriteString(a.stdout, printable.Text(resultText(rawjson.Value(result.JSON))))
		}
		if err == nil && result.IsError {
			return errReported
		}
		return err
	}
	return cmd
}

func readArguments(ctx context.Context, args []string) (rawjson.Value, error) {
	if len(args) == 0 {
		return rawjson.Value("{}"), nil
	}
	data := []byte(args[0])
	var err error
	if args[0] == "-" {
		read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, config.DefaultMaxMessageSize+1)) }
		if data, err = prompt.Interruptibly(ctx, read); err == nil {
			data, err = textfile.Decode(data)
		}
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the arguments: %w", err)
	case len(data) > config.DefaultMaxMessageSize:
		return nil, usagef("the arguments are over the limit of %d bytes", config.DefaultMaxMessageSize)
	}
	arguments, err := rawjson.Validate(data)
	if err != nil {
		return nil, usagef(`the arguments must be a JSON object, such as '{"path": "."}': %w`, err)
	}
	if !arguments.IsObject() {
		return nil, usagef(`the arguments must be a JSON object, such as '{"path": "."}'`)
	}
	return arguments, nil
}

// resultText renders a tool's result for a person.
func resultText(result rawjson.Value) string {
	var text strings.Builder
	line := func(s string) { text.WriteString(strings.TrimSuffix(s, "\n") + "\n") }
	for block := range result.Get("content").Elements() {
		switch kind := block.Get("type").Text(); {
		case kind == "text":
			line(block.Get("text").Text())
		case block.Get("resource", "text").IsString():
			line(block.Get("resource", "text").Text())
		case kind == "resource_link":
			line(block.Get("uri").Text())
		default:
			line(fmt.Sprintf("[%s of %d bytes; use --json to get it]", kind, len(block)))
		}
	}
	if structured := result.Get("structuredContent"); text.Len() == 0 && structured != nil {
		line(string(structured))
	}
	return text.String()
}
