package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

func (s *site) metrics(token string) string {
	request, _ := http.NewRequest(http.MethodGet, s.url+"metrics", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	return s.send(request)
}

func TestMetricsCountStartsStopsKillsAndCalls(t *testing.T) {
	f := newFixture(t)
	site := f.site(f.server("s", "-helper", "detach").block())
	site.call("s__echo", `{}`)
	site.call("s__raw", `{"error":{"code":1,"message":"no"}}`)
	wantPage(t, site.metrics("wrong"), "401", "token")
	page := site.metrics(site.token)
	wantPage(t, page, "200", `mcpherd_server_processes{server="s"} 3`)
	wantPage(t, page, "200", `mcpherd_server_instances{server="s",state="ready"} 1`)
	wantEqual(t, "its memory is zero", strings.Contains(page, `mcpherd_server_memory_bytes{server="s"} 0`), false)

	site.call("s__crash", `{}`)
	for _, series := range []string{
		`mcpherd_server_stops_total{reason="crash",server="s"} 1`,
		`mcpherd_server_starts_total{server="s"} 1`,
		`mcpherd_processes_reaped_total{by="plugin",server="s"} 1`,
		`mcpherd_calls_total{method="tools/call",outcome="ok",server="s"} 1`,
		`mcpherd_calls_total{method="tools/call",outcome="error",server="s"} 1`,
		`mcpherd_calls_total{method="tools/call",outcome="failed",server="s"} 1`,
		`mcpherd_call_duration_seconds_count{method="tools/call",server="s"} 3`,
		`mcpherd_server_memory_bytes{server="s"} 0`,
	} {
		testkit.Eventually(t, series, func() bool { return strings.Contains(site.metrics(site.token), series) })
	}
}

func TestTraceContextReachesTheServer(t *testing.T) {
	const parent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	f := newFixture(t)
	s := f.server("s")
	site := f.site(s.block())
	site.client = &http.Client{Transport: withHeaders{"Traceparent": {parent}, "Baggage": {"a=1", "b=2"}}}
	site.call("s__echo", `{}`)
	meta := s.AwaitReceived(mcp.CallTool, 1).Params.Get(mcp.Meta)
	wantEqual(t, "the trace from the headers", meta.Get("traceparent").Text()+" "+meta.Get("baggage").Text(), parent+" a=1,b=2")

	host := f.run(s)
	host.Initialize("")
	host.Result(mcp.CallTool, `{"name":"echo","_meta":{"traceparent":"`+parent+`"}}`)
	wantEqual(t, "the trace from _meta", s.AwaitReceived(mcp.CallTool, 2).Params.Get(mcp.Meta, "traceparent").Text(), parent)
}

type withHeaders http.Header

func (h withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, h)
	return http.DefaultTransport.RoundTrip(request)
}

func TestAJSONLogHoldsNothingElse(t *testing.T) {
	f := newFixture(t)
	host := f.run(f.server("s", "-stderr", "a \"plain\" line"), "--log-format", "json")
	host.Initialize("")
	host.TryTool("crash", `{}`)
	host.CloseStdin()
	host.Wait()
	for line := range strings.Lines(host.Stderr()) {
		wantEqual(t, "valid JSON in "+line, json.Valid([]byte(line)), true)
	}
	wantEqual(t, "the server's stderr is there", strings.Contains(host.Stderr(), `a \"plain\" line`), true)
}
