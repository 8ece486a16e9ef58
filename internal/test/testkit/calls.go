package testkit

import (
	"encoding/json"

	"github.com/mcpherd/mcpherd/internal/test/testserver"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const clientInfo = `{"name":"testkit","version":"1.0.0"}`

// Initialize makes the handshake of revision 2025-11-25, and returns its result.
func (c *Client) Initialize(capabilities string) rawjson.Value {
	c.t.Helper()
	return c.InitializeAs("2025-11-25", capabilities)
}

// InitializeAs is [Client.Initialize] for another revision.
func (c *Client) InitializeAs(revision, capabilities string) rawjson.Value {
	c.t.Helper()
	params := rawjson.Object("protocolVersion", rawjson.String(revision)).
		With("capabilities", rawjson.Value("{}")).
		With("clientInfo", rawjson.Value(clientInfo))
	if capabilities != "" {
		params = params.Set(rawjson.Value(capabilities), "capabilities")
	}
	result := c.Result("initialize", string(params))
	c.Notify("notifications/initialized", "")
	return result
}

// UseModern gives each later request the _meta of revision 2026-07-28.
func (c *Client) UseModern(capabilities string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.meta = rawjson.Object("io.modelcontextprotocol/protocolVersion", rawjson.String("2026-07-28")).
		With("io.modelcontextprotocol/clientInfo", rawjson.Value(clientInfo)).
		With("io.modelcontextprotocol/clientCapabilities", optional(capabilities))
}

// Notify sends a notification.
func (c *Client) Notify(method, params string) {
	c.t.Helper()
	c.Send(string(jsonrpc.Notification(method, optional(params)).Raw))
}

// Begin sends a request, and returns its id for [Client.AwaitResponse].
func (c *Client) Begin(method, params string) rawjson.Value {
	c.t.Helper()
	c.mu.Lock()
	c.lastID++
	id, meta := rawjson.Int(c.lastID), c.meta
	c.mu.Unlock()

	full := optional(params)
	for name, value := range meta.Members() {
		if full.Get("_meta", name.Text()) == nil {
			full = full.Set(value, "_meta", name.Text())
		}
	}
	c.Send(string(jsonrpc.Request(id, method, full).Raw))
	return id
}

// Call sends a request and returns its response, which may be an error.
func (c *Client) Call(method, params string) jsonrpc.Message {
	c.t.Helper()
	return c.AwaitResponse(c.Begin(method, params))
}

// Result is like [Client.Call], but an error fails the test.
func (c *Client) Result(method, params string) rawjson.Value {
	c.t.Helper()
	response := c.Call(method, params)
	if !response.Result.Exists() {
		c.t.Fatalf("%s %.200s failed: %s", method, params, response.Raw)
	}
	return response.Result
}

// Cancel cancels a request.
func (c *Client) Cancel(id rawjson.Value) {
	c.t.Helper()
	c.Notify("notifications/cancelled", string(rawjson.Object("requestId", id)))
}

// BeginTool is [Client.Begin] for a tool.
func (c *Client) BeginTool(name, arguments string) rawjson.Value {
	c.t.Helper()
	return c.Begin("tools/call", toolParams(name, arguments))
}

// TryTool is [Client.Call] for a tool.
func (c *Client) TryTool(name, arguments string) jsonrpc.Message {
	c.t.Helper()
	return c.AwaitResponse(c.BeginTool(name, arguments))
}

// CallTool returns a tool's result. An error of either kind fails the test.
func (c *Client) CallTool(name, arguments string) rawjson.Value {
	c.t.Helper()
	result := c.Result("tools/call", toolParams(name, arguments))
	if result.Get("isError").IsTrue() {
		c.t.Fatalf("%s %.200s failed: %s", name, arguments, result)
	}
	return result
}

// Info calls the test server's info tool, under the name that it is listed by.
func (c *Client) Info(name string) (info testserver.Info) {
	c.t.Helper()
	if err := json.Unmarshal(c.CallTool(name, "").Get("structuredContent"), &info); err != nil {
		c.t.Fatal(err)
	}
	return info
}

// ToolNames lists the tools, through all pages.
func (c *Client) ToolNames() (names []string) {
	c.t.Helper()
	var params rawjson.Value
	for range 10_000 {
		page := c.Result("tools/list", string(params))
		for tool := range page.Get("tools").Elements() {
			names = append(names, tool.Get("name").Text())
		}
		if !page.Get("nextCursor").Exists() {
			return names
		}
		params = rawjson.Object("cursor", page.Get("nextCursor"))
	}
	c.t.Fatal("the list of tools has no end")
	return nil
}

// Text joins the text blocks of a tool's result.
func Text(result rawjson.Value) string {
	var text []byte
	for block := range result.Get("content").Elements() {
		text = append(text, block.Get("text").Text()...)
	}
	return string(text)
}

func toolParams(name, arguments string) string {
	return string(rawjson.Object("name", rawjson.String(name)).With("arguments", optional(arguments)))
}

func optional(text string) rawjson.Value {
	if text == "" {
		return nil
	}
	return rawjson.Value(text)
}
