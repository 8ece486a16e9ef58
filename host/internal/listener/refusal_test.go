package listener_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/listener"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

func TestTokenHostAndOriginAreChecked(t *testing.T) {
	r := newRig(t, config.Listener{Token: "secret", AllowedHosts: []string{"*.corp.test"}, AllowedOrigins: []string{"https://app.test"}}, listener.Limits{})
	for status, headers := range map[int][]string{
		http.StatusOK: {
			"Authorization: bearer secret", "Host: 127.0.0.1:7717", "Host: [::1]:7717", "Host: MCP.corp.test:443",
			"Origin: http://localhost:6274", "Origin: http://[::1]", "Origin: https://app.test",
		},
		http.StatusUnauthorized: {"Authorization: ", "Authorization: Bearer", "Authorization: Bearer secret2", "Authorization: Basic secret"},
		http.StatusForbidden: {
			"Host: ", "Host: other.test", "Host: localhost.other.test", "Host: 127.0.0.1.other.test",
			"Origin: null", "Origin: http://app.test", "Origin: https://app.test.other.test", "Origin: http://localhost@other.test",
		},
	} {
		for _, header := range headers {
			r.want(status, "POST /mcp", initialize, "Authorization: Bearer secret", header)
		}
	}
	r.want(http.StatusOK, "GET /healthz", "")
	r.want(http.StatusForbidden, "OPTIONS /mcp", "", "Origin: https://other.test")
	preflight := r.want(http.StatusNoContent, "OPTIONS /mcp", "", "Origin: https://app.test")
	if got := preflight.Header().Get("Access-Control-Allow-Origin"); got != "https://app.test" {
		t.Errorf("the preflight allows %q", got)
	}
}

func TestBadRequestsGetTheErrorsThatTheSpecificationNames(t *testing.T) {
	r := newRig(t, config.Listener{}, listener.Limits{})
	session, call := r.open(), modern(mcp.CallTool, `"name":"s__echo",`)
	const post, invalid = "POST /mcp", jsonrpc.CodeInvalidRequest
	for name, c := range map[string]struct {
		status       int
		code         int64
		target, body string
		headers      []string
	}{
		"malformed JSON":       {400, jsonrpc.CodeParseError, post, `{"jsonrpc":`, nil},
		"no body":              {400, jsonrpc.CodeParseError, post, ``, nil},
		"two values":           {400, jsonrpc.CodeParseError, post, ping + ping, nil},
		"too deep":             {400, invalid, post, strings.Repeat("[", 1<<20), nil},
		"two methods":          {400, invalid, post, `{"jsonrpc":"2.0","id":1,"method":"ping","Method":"x"}`, []string{session}},
		"a form":               {415, invalid, post, ping, []string{"Content-Type: text/plain"}},
		"wants a page":         {406, invalid, post, ping, []string{"Accept: text/html"}},
		"no such route":        {404, invalid, "POST /mcpx", initialize, nil},
		"no such server":       {404, jsonrpc.CodeInternalError, "POST /mcp/x", initialize, nil},
		"PUT":                  {405, invalid, "PUT /mcp", ping, nil},
		"GET with no session":  {405, invalid, "GET /mcp", "", nil},
		"POST with no session": {400, invalid, post, ping, nil},
		"unknown session":      {404, invalid, post, ping, []string{"Mcp-Session-Id: x"}},
		"another's session":    {404, invalid, "POST /mcp/s", ping, []string{session}},
		"unknown revision":     {400, mcp.CodeUnsupportedRevision, post, ping, []string{session, "Mcp-Protocol-Version: 1999-01-01"}},
		"no revision header":   {400, mcp.CodeHeaderMismatch, post, call, []string{"Mcp-Method: tools/call", "Mcp-Name: s__echo"}},
		"wrong method header":  {400, mcp.CodeHeaderMismatch, post, call, modernHeaders("tools/list", "Mcp-Name: s__echo")},
		"no name header":       {400, mcp.CodeHeaderMismatch, post, call, modernHeaders(mcp.CallTool)},
		"wrong name header":    {400, mcp.CodeHeaderMismatch, post, call, modernHeaders(mcp.CallTool, "Mcp-Name: s__info")},
		"no _meta":             {400, jsonrpc.CodeInvalidParams, post, ping, modernHeaders(mcp.Ping)},
		"a retired method":     {404, jsonrpc.CodeMethodNotFound, post, modern(mcp.Ping, ""), modernHeaders(mcp.Ping)},
		"a modern batch":       {400, invalid, post, "[" + call + "]", modernHeaders(mcp.CallTool)},
	} {
		answer := jsonrpc.Split(r.want(c.status, c.target, c.body, c.headers...).Body.Bytes())
		if jsonrpc.Code(answer.Err()) != c.code {
			t.Errorf("%s: got %s, want the error %d", name, answer.Raw, c.code)
		}
	}
	r.want(http.StatusOK, post, ping, session)
	r.want(http.StatusOK, post, call, modernHeaders(mcp.CallTool, "Mcp-Name: s__echo")...)
	if calls := r.journal.Received(mcp.CallTool); len(calls) != 1 {
		t.Errorf("%d calls reached the server, want the good one alone", len(calls))
	}
}
