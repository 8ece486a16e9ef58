package listener_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/listener"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// endless is a body that counts what is read of it.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestOversizedBodyIsRefusedWithoutReadingOn(t *testing.T) {
	r := newRig(t, config.Listener{}, listener.Limits{})
	const limit = config.DefaultMaxMessageSize
	for length, most := range map[int64]int{limit + 1: 0, -1: 2 * limit} {
		body := &endless{}
		request := newRequest(t.Context(), "POST /mcp", body)
		request.ContentLength = length
		if status := r.serve(request).Code; status != http.StatusRequestEntityTooLarge || body.read > most {
			t.Errorf("Content-Length %d: got %d after %d bytes", length, status, body.read)
		}
	}
	r.open()
}

func TestBodyThatStallsIsRefused(t *testing.T) {
	r := newRig(t, config.Listener{}, listener.Limits{Stall: 50 * time.Millisecond})
	body, stalled := io.Pipe()
	defer stalled.Close()
	response, err := http.DefaultClient.Do(newRequest(t.Context(), "POST "+r.listen(r.handler).URL+"/mcp", body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusRequestTimeout {
		t.Errorf("got %s", response.Status)
	}
}

func TestClientThatDoesNotReadIsDroppedAndHoldsUpNobody(t *testing.T) {
	r := newRig(t, config.Listener{}, listener.Limits{Stall: time.Second})
	var dropped atomic.Bool
	web := r.listen(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.handler.ServeHTTP(w, request)
		dropped.Store(true)
	}))
	unread := r.begin("POST "+web.URL+"/mcp/s", modern(mcp.CallTool, `"name":"big","arguments":{"bytes":40000000},`), modernHeaders(mcp.CallTool, "Mcp-Name: big")...)
	r.want(http.StatusOK, "POST /mcp/s", modern(mcp.CallTool, `"name":"echo",`), modernHeaders(mcp.CallTool, "Mcp-Name: echo")...)
	testkit.Eventually(t, "the end of the request", dropped.Load)
	if n, _ := io.Copy(io.Discard, unread); n >= 40_000_000 {
		t.Error("the whole answer was kept for the client")
	}
}

func TestAtTheLimitTheLongestIdleSessionMakesRoom(t *testing.T) {
	r := newRig(t, config.Listener{}, listener.Limits{Sessions: 2})
	first, second := r.open(), r.open()
	time.Sleep(time.Millisecond) // Some clocks are coarse.
	r.want(http.StatusOK, "POST /mcp", ping, first)
	third := r.open()
	r.want(http.StatusNotFound, "POST /mcp", ping, second)

	stream := "GET " + r.listen(r.handler).URL + "/mcp"
	r.begin(stream, "", first)
	events := r.begin(stream, "", third)
	r.want(http.StatusServiceUnavailable, "POST /mcp", initialize)

	r.want(http.StatusOK, "DELETE /mcp", "", third)
	if _, err := io.ReadAll(events); err != nil {
		t.Errorf("the ended session's stream: %v", err)
	}
	r.want(http.StatusNotFound, "POST /mcp", ping, third)
	r.open()
}

func TestSessionWithACallIsNotIdleWhileItsClientIsAway(t *testing.T) {
	for name, limits := range map[string]listener.Limits{"at the limit": {Sessions: 1}, "in time": {Sessions: 1, SessionIdle: time.Second}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, config.Listener{}, limits)
			session, done := r.open(), filepath.Join(t.TempDir(), "done")
			connection, drop := context.WithCancel(t.Context())
			dropped := make(chan struct{})
			go func() {
				defer close(dropped)
				r.serve(newRequest(connection, "POST /mcp", strings.NewReader(toolCall("wait", fmt.Sprintf(`{"file":%q}`, done), "")), session))
			}()
			r.journal.AwaitReceived(mcp.CallTool, 1)
			drop()
			<-dropped
			time.Sleep(limits.SessionIdle * 5 / 4)
			r.want(http.StatusServiceUnavailable, "POST /mcp", initialize)

			if err := os.WriteFile(done, nil, 0o600); err != nil {
				t.Fatal(err)
			}
			testkit.Eventually(t, "room for another session", func() bool {
				return r.serve(newRequest(t.Context(), "POST /mcp", strings.NewReader(initialize))).Code == http.StatusOK
			})
		})
	}
}

func TestSessionExpiresOnlyWhenIdle(t *testing.T) {
	const idle = time.Second
	r := newRig(t, config.Listener{}, listener.Limits{SessionIdle: idle})
	stream := "GET " + r.listen(r.handler).URL + "/mcp"
	listening := r.open()
	r.begin(stream, "", listening)
	abandoned := r.open()
	testkit.Eventually(t, "the expiry", func() bool {
		time.Sleep(idle + idle/4) // Each look renews it.
		return r.serve(newRequest(t.Context(), "POST /mcp", strings.NewReader(ping), abandoned)).Code == http.StatusNotFound
	})
	r.want(http.StatusOK, "POST /mcp", ping, listening)
}

func TestQuietStreamIsKeptAliveUntilTheDrainEndsIt(t *testing.T) {
	r := newRig(t, config.Listener{}, listener.Limits{Keepalive: 10 * time.Millisecond})
	url := r.listen(r.handler).URL + "/mcp"
	legacy := bufio.NewReader(r.begin("GET "+url, "", r.open()))
	listen := r.begin("POST "+url, modern(mcp.Listen, `"notifications":{},`), modernHeaders(mcp.Listen)...)
	if line, err := legacy.ReadString('\n'); !strings.HasPrefix(line, ":") {
		t.Errorf("got %q, %v; want a comment", line, err)
	}

	r.gateway.StopAdmitting()
	r.handler.EndStreams()
	if _, err := io.ReadAll(legacy); err != nil {
		t.Errorf("the legacy stream: %v", err)
	}
	if events, err := io.ReadAll(listen); !strings.Contains(string(events), `"result"`) {
		t.Errorf("the modern stream ended with %q, %v; want a result", events, err)
	}
	r.want(http.StatusServiceUnavailable, "GET /healthz", "")
	r.want(http.StatusServiceUnavailable, "POST /mcp", initialize)
}
