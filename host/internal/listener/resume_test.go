package listener_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/host/config"
	"github.com/mcpherd/mcpherd/host/internal/listener"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

const latestLegacy = mcp.HeaderRevision + ": 2025-11-25"

// An eventStream is a response that the test reads event by event.
type eventStream struct {
	t *testing.T
	io.Closer
	lines *bufio.Scanner
}

func (r *rig) events(target, body string, headers ...string) eventStream {
	r.t.Helper()
	response := r.begin(target, body, headers...)
	return eventStream{r.t, response.(io.Closer), bufio.NewScanner(response)}
}

// next returns the id of the next event, whose data must hold the phrase.
func (s eventStream) next(phrase string) (id string) {
	s.t.Helper()
	for s.lines.Scan() {
		switch name, value, _ := strings.Cut(s.lines.Text(), ": "); {
		case name == "id":
			id = value
		case name == "data" && (id == "" || !strings.Contains(value, phrase)):
			s.t.Fatalf("got the event %q with %s; want %s", id, value, phrase)
		case name == "data":
			return id
		}
	}
	s.t.Fatalf("the stream ended before %s: %v", phrase, s.lines.Err())
	return ""
}

func toolCall(name, arguments, meta string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"s__%s","arguments":%s,"_meta":{%s}}}`, name, arguments, meta)
}

func TestBrokenStreamOfACallIsResumed(t *testing.T) {
	r := newRig(t, config.Listener{}, listener.Limits{})
	url, session, done := r.listen(r.handler).URL+"/mcp", r.open(), filepath.Join(t.TempDir(), "done")
	first := r.events("POST "+url, toolCall("wait", fmt.Sprintf(`{"file":%q}`, done), `"progressToken":"p"`), session, latestLegacy)
	primed := first.next("")
	progress := first.next(mcp.Progress)
	_ = first.Close()
	if err := os.WriteFile(done, nil, 0o600); err != nil {
		t.Fatal(err)
	}

	// The progress was written, but this client says that it never came.
	second := r.events("GET "+url, "", session, "Last-Event-ID: "+primed)
	if id := second.next(mcp.Progress); id != progress {
		t.Errorf("the event %s came again as %s", progress, id)
	}
	answer := second.next(`"result"`)
	r.want(http.StatusGone, "GET /mcp", "", r.open(), "Last-Event-ID: "+progress)
	r.events("GET "+url, "", session, "Last-Event-ID: "+progress).next(`"result"`)
	r.want(http.StatusNoContent, "GET /mcp", "", session, "Last-Event-ID: "+answer)
	r.want(http.StatusGone, "GET /mcp", "", session, "Last-Event-ID: r99-nonsense")
	if calls := len(r.journal.Received(mcp.CallTool)); calls != 1 {
		t.Errorf("the call ran %d times", calls)
	}
}

func TestSilentCallCanBeResumedToo(t *testing.T) {
	r := newRig(t, config.Listener{}, listener.Limits{})
	url, session, done := r.listen(r.handler).URL+"/mcp", r.open(), filepath.Join(t.TempDir(), "done")
	// This one is never closed, like a connection that a network has lost.
	primed := r.events("POST "+url, toolCall("wait", fmt.Sprintf(`{"file":%q}`, done), ""), session, latestLegacy).next("")
	second := r.events("GET "+url, "", session, "Last-Event-ID: "+primed)
	if err := os.WriteFile(done, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	second.next(`"result"`)
}

func TestSessionsOwnStreamIsResumedOrElseBegunAgain(t *testing.T) {
	r := newRig(t, config.Listener{}, listener.Limits{})
	stream, session := "GET "+r.listen(r.handler).URL+"/mcp", r.open()
	r.want(http.StatusAccepted, "POST /mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`, session)
	r.want(http.StatusOK, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, session)
	addTool := func(name string) {
		r.want(http.StatusOK, "POST /mcp", toolCall("notify", fmt.Sprintf(`{"add_tool":%q,"list":"tools"}`, name), ""), session)
	}
	first := r.events(stream, "", session, latestLegacy)
	primed := first.next("")
	addTool("a")
	change := first.next(mcp.Tools.Changed())
	_ = first.Close()
	if id := r.events(stream, "", session, "Last-Event-ID: "+primed).next(mcp.Tools.Changed()); id != change {
		t.Errorf("the event %s came again as %s", change, id)
	}

	fresh := r.events(stream, "", session, "Last-Event-ID: s99-1")
	addTool("b")
	fresh.next(mcp.Tools.Changed())
}

func TestRefusalDoesNotWaitForABodyThatNeverComes(t *testing.T) {
	r := newRig(t, config.Listener{Token: "secret"}, listener.Limits{})
	address := r.listen(r.handler).Listener.Addr().String()
	for path, status := range map[string]string{"/mcp": "401", "/healthz": "200"} {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(testkit.Patience))
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{", path)
		if response, err := io.ReadAll(conn); err != nil || !strings.HasPrefix(string(response), "HTTP/1.1 "+status) {
			t.Errorf("%s: got %q, %v", path, response, err)
		}
	}
}
