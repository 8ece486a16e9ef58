package plugintest

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Answer is the echo server: an MCP server of revision 2025-11-25 with one tool,
// "echo". It returns the answer to one message, or nil if none is due.
//
// The tool's result holds its arguments byte for byte, and as text the SHA-256
// of the whole request, so that a change in either direction shows.
func Answer(message []byte) []byte {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct{ Arguments json.RawMessage }
	}
	if json.Unmarshal(message, &request) != nil {
		return []byte(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}`)
	}
	if request.ID == nil || request.Method == "" {
		return nil
	}
	outcome := `"error":{"code":-32601,"message":"Method not found"}`
	switch request.Method {
	case "initialize":
		outcome = `"result":{"protocolVersion":"` + revision + `","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}`
	case "ping":
		outcome = `"result":{}`
	case "tools/list":
		outcome = `"result":{"tools":[{"name":"echo","inputSchema":{"type":"object"}}]}`
	case "tools/call":
		if request.Params.Arguments == nil {
			request.Params.Arguments = []byte("{}")
		}
		outcome = fmt.Sprintf(`"result":{"content":[{"type":"text","text":"%x"}],"structuredContent":%s}`,
			sha256.Sum256(message), request.Params.Arguments)
	}
	// The id comes last, as the TypeScript SDK has it.
	return fmt.Appendf(nil, `{"jsonrpc":"2.0",%s,"id":%s}`, outcome, request.ID)
}

// ServeLines is the echo server on a stream, one message a line, until r ends.
func ServeLines(r io.Reader, w io.Writer) error {
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if answer := Answer(bytes.TrimRight(line, "\r\n")); answer != nil {
			if _, err := w.Write(append(answer, '\n')); err != nil {
				return err
			}
		}
	}
}
