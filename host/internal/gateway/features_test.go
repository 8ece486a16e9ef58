package gateway_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/gateway"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

const apps = `{"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html"]}}}`

func TestAnExtensionReachesTheServerOfThoseWhoHaveIt(t *testing.T) {
	const unpublished = `{"extensions":{"private":{}}}`
	inWorld(t, func(w *world) {
		var pids []string
		for _, capabilities := range []string{"{}", apps, apps, unpublished} {
			pids = append(pids, w.legacy("s", capabilities).pid("t"))
		}
		w.want("the processes", pids, "[1 2 2 3]")
		for n, want := range []string{"", `{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html"]}}`, `{"private":{}}`} {
			w.want("the extensions offered", string(w.started()[n].offer.Get("extensions")), want)
		}
	}, server("s", kind{Capabilities: `,"extensions":{"private":{}}`}))
}

func TestAppsWorkOnTheCombinedEndpoint(t *testing.T) {
	app := func(label string) config.Server {
		return server(label, kind{Tools: fmt.Sprintf(`,{"name":"show","inputSchema":{"type":"object"},"_meta":{"ui":{"resourceUri":"ui://%s"}}}`, label)})
	}
	inWorld(t, func(w *world) {
		c := w.dial(gateway.Client{}, mcp.LatestLegacy, apps)
		w.wantIn("the capabilities", c.initialize().result(), "io.modelcontextprotocol/ui")
		for _, label := range []string{"a", "b"} {
			pid := c.pid(label + "__show")
			w.want("the server of the page", string(c.begin(mcp.ReadResource, `{"uri":"ui://`+label+`"}`).result().Get("pid")), pid)
			w.want("the server of the page's call", c.pid("other"), pid)
		}
	}, app("a"), app("b"), plain)
}

func TestAnUnknownMethodGoesToTheServerWithThatExtension(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.legacy("", "{}")
		w.want("the server", string(c.begin("skills/list", "").result().Get("pid")), c.pid("b__t"))
		w.wantIn("the next client's capabilities", w.dial(gateway.Client{}, mcp.LatestLegacy, "{}").initialize().result(), "com.example/skills")
	}, server("a", kind{Capabilities: `,"extensions":{"com.example/other":{}}`}), server("b", kind{Capabilities: `,"extensions":{"com.example/skills":{}}`}))
}

func TestALinkedResourceIsReadFromTheServerThatLinkedIt(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.legacy("", "{}")
		for _, label := range []string{"a", "b"} {
			c.call(label+"__t", order{Answer: `"result":{"content":[{"type":"resource_link","uri":"file:///report"}]}`}).result()
			w.want("the server", string(c.begin(mcp.ReadResource, `{"uri":"file:///report"}`).result().Get("pid")), c.pid(label+"__t"))
		}
	}, server("a", kind{}), server("b", kind{}))
}

func TestAListThatOneSessionChangedIsNotShownToTheNext(t *testing.T) {
	inWorld(t, func(w *world) {
		for range 2 { // The second time, the call goes ahead of the start's lists.
			c := w.legacy("s", "{}")
			w.want("the tools at first", c.tools(), "[t other]")
			c.call("t", order{AddTool: "unlocked"}).result()
			w.want("the tools after the call", c.tools(), "[t other unlocked]")
			w.stop("s")
			w.want("the tools once the process has gone", c.tools(), "[t other]")
			w.restartHost()
		}
	}, with(plain, func(s *config.Server) { s.Scope = config.ScopeSession }))
}

func TestAnErrorThatAsksForAURLBecomesARequestForInput(t *testing.T) {
	const refusal = `"error":{"code":-32042,"message":"log in","data":{"elicitations":[{"mode":"url","url":"https://example.com","elicitationId":"e"}]}}`
	inWorld(t, func(w *world) {
		call := w.modern("s", claudeCode).call("t", order{Answer: refusal})
		w.want("the requests", string(call.result().Get("inputRequests")), `{"url-1":{"method":"elicitation/create","params":{"mode":"url","url":"https://example.com"}}}`)
		w.wantIn("a retry that declines", call.retry(`{"action":"decline"}`).await().Error, "URL")
		call.retry(accept).await()
		sent := w.started()[0].received(mcp.CallTool)
		w.want("the calls sent, and the state in the last", []any{len(sent), sent[1].Params.Get("requestState") != nil}, "[2 false]")
		w.wantIn("the error for a client without URLs", w.modern("s", forms).call("t", order{Answer: refusal}).await().Error, "-32603")
	}, plain)
}

func TestAToolThatRequiresALegacyTaskIsNotListedToAModernClient(t *testing.T) {
	inWorld(t, func(w *world) {
		w.want("the tools", [][]string{w.legacy("s", "{}").tools(), w.modern("s", "{}").tools(), w.modern("", "{}").tools()}, "[[t other job] [t other] [s__t s__other]]")
	}, server("s", kind{Tools: `,{"name":"job","inputSchema":{"type":"object"},"execution":{"taskSupport":"required"}}`}))
}

func TestAListenerHearsOfItsTasks(t *testing.T) {
	inWorld(t, func(w *world) {
		c, other := w.modern("", "{}"), w.modern("", "{}")
		c.call("s__t", order{Answer: `"result":{"resultType":"task","taskId":"x","status":"working"}`}).result()
		for _, listener := range []*client{c, other} {
			listener.begin(mcp.Listen, `{"notifications":{"taskIds":["x"]}}`)
		}
		pass(time.Second)
		listens := w.started()[0].received(mcp.Listen)
		w.wantIn("the server's filter", listens[len(listens)-1].Params, `"taskIds":["x"]`)
		w.wantIn("the acknowledgement", c.heard(mcp.Acknowledged)[0].Params, `"taskIds":["x"]`)
		w.started()[0].conn.Sayf(`{"jsonrpc":"2.0","method":%q,"params":{"taskId":"x","status":"completed"}}`, mcp.TaskUpdated)
		w.want("updates", []int{len(c.heard(mcp.TaskUpdated)), len(other.heard(mcp.TaskUpdated))}, "[1 0]")
	}, server("s", kind{Eras: "modern"}))
}

func TestOneListenCostsTheServerOneListen(t *testing.T) {
	inWorld(t, func(w *world) {
		c, uris := w.modern("s", "{}"), `"x:0"`
		for n := range 499 {
			uris += fmt.Sprintf(`,"x:%d"`, n+1)
		}
		request := c.begin(mcp.Listen, fmt.Sprintf(`{"notifications":{%q:[%s]}}`, mcp.ResourceTopic, uris))
		pass(time.Minute)
		size, listens := 0, w.started()[0].received(mcp.Listen)
		for _, msg := range listens {
			size += len(msg.Raw)
		}
		if len(listens) > 3 {
			t.Fatalf("%d bytes became %d streams and %d bytes", len(request.request.Raw), len(listens), size)
		}
	}, server("s", kind{Eras: "modern"}))
}
