package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const largeSize = 4 << 20

// serve answers from prepared text, so that the gateway is most of what is
// measured. Its tools are echo, and {base64,escaped}_{first,last}: a large result
// of that kind, with the id at that end.
func serve(args []string) {
	large := map[string][]byte{}
	in, out := bufio.NewScanner(os.Stdin), bufio.NewWriter(os.Stdout)
	for in.Scan() {
		msg := jsonrpc.Split(in.Bytes())
		if !msg.IsRequest() {
			continue
		}
		kind, end, _ := strings.Cut(msg.Params.Get("name").Text(), "_")
		result := []byte(`{"content":[{"type":"text","text":"hello"}]}`)
		switch {
		case msg.Method == "initialize":
			result = fmt.Appendf(nil, `{"protocolVersion":%s,"capabilities":{"tools":{}},"serverInfo":{"name":"trivial","version":"1"}}`, msg.Params.Get("protocolVersion"))
		case msg.Method == "tools/list":
			result = listTools(args)
		case msg.Method == "server/discover":
			fmt.Fprintf(out, "%s\n", jsonrpc.ErrorResponse(msg.ID, jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "no")).Raw)
			_ = out.Flush()
			continue
		case msg.Method != "tools/call":
			result = []byte("{}")
		case kind == "base64" || kind == "escaped":
			if large[kind] == nil {
				large[kind] = largeResult(kind)
			}
			result = large[kind]
		}
		if end == "last" {
			writeAll(out, []byte(`{"result":`), result, []byte(`,"jsonrpc":"2.0","id":`), msg.ID, []byte("}\n"))
		} else {
			writeAll(out, []byte(`{"jsonrpc":"2.0","id":`), msg.ID, []byte(`,"result":`), result, []byte("}\n"))
		}
	}
}

// writeAll leaves a closed pipe to end the process.
func writeAll(out *bufio.Writer, parts ...[]byte) {
	for _, part := range parts {
		_, _ = out.Write(part)
	}
	_ = out.Flush()
}

func largeResult(kind string) []byte {
	unit := "QUJDREVGR0hJSktMTU5PUA"
	if kind == "escaped" {
		unit = `{\"key\": \"a\\b\"}\n\t`
	}
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":"%s"}]}`, strings.Repeat(unit, largeSize/len(unit)))
}

func listTools(args []string) []byte {
	names := []string{"echo", "base64_first", "base64_last", "escaped_first", "escaped_last"}
	if len(args) > 0 {
		for n := must(strconv.Atoi(args[0])); len(names) < n; {
			names = append(names, "tool"+strconv.Itoa(len(names)))
		}
	}
	var tools []rawjson.Value
	for _, name := range names {
		tools = append(tools, rawjson.Object("name", rawjson.String(name)).With("description", rawjson.String("Does what "+name+" does.")).
			With("inputSchema", rawjson.Value(`{"type":"object","properties":{"text":{"type":"string"}}}`)))
	}
	return rawjson.Object("tools", rawjson.Array(tools...))
}
