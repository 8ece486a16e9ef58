package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpherd/mcpherd/internal/base/state"
	"github.com/mcpherd/mcpherd/internal/test/testkit"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// A site is a running serve, as its HTTP clients see it.
type site struct {
	*testkit.Peer
	client     *http.Client
	url, token string
}

func (f *fixture) site(hcl string) *site {
	f.t.Helper()
	f.WriteConfig(hcl)
	s := &site{Peer: f.start("serve", "--listen", "127.0.0.1:0", "--drain-timeout", "1m"), client: http.DefaultClient}
	f.t.Cleanup(func() { _ = s.Process.Signal(os.Kill) })
	address := regexp.MustCompile(`https?://127\.0\.0\.1:\d+/`)
	testkit.Eventually(f.t, "the listener's URL", func() bool {
		s.url = address.FindString(s.Stderr())
		return s.url != ""
	})
	token, _ := os.ReadFile(state.TokenPath(f.StateDir))
	s.token = strings.TrimSpace(string(token))
	return s
}

// call makes a modern tool call, and returns its status and body, or else the error.
func (s *site) call(tool, arguments string) string {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":{%q:%q,%q:{}}}}`,
		tool, arguments, mcp.MetaRevision, mcp.Modern, mcp.MetaCapabilities)
	request, _ := http.NewRequest(http.MethodPost, s.url+"mcp", strings.NewReader(body))
	request.Header = http.Header{
		"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"},
		mcp.HeaderRevision: {mcp.Modern}, mcp.HeaderMethod: {mcp.CallTool}, mcp.HeaderName: {tool},
	}
	return s.send(request)
}

func (s *site) health() string {
	request, _ := http.NewRequest(http.MethodGet, s.url+"healthz", nil)
	return s.send(request)
}

func (s *site) send(request *http.Request) string {
	response, err := s.client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

func wantPage(t *testing.T, got, status, phrase string) {
	t.Helper()
	if !strings.HasPrefix(got, status) || !strings.Contains(got, phrase) {
		t.Errorf("got %.300s, want %s and %q", got, status, phrase)
	}
}

func TestGeneratedTokenIsRequiredPrivateAndKept(t *testing.T) {
	f := newFixture(t)
	hcl := f.server("s").block()
	first := f.site(hcl)
	wantPage(t, first.call("s__echo", `{"n":1}`), "200", `{"n":1}`)
	wantEqual(t, "the token is logged", strings.Contains(first.Stderr(), first.token), false)
	if info, err := os.Stat(state.TokenPath(f.StateDir)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the token's file is missing or not private: %v, %v", info, err)
	}

	first.Kill()
	second := f.site(hcl)
	wantEqual(t, "the next host's token", second.token, first.token)
	second.token = ""
	wantPage(t, second.call("s__echo", "{}"), "401", "token")
	wantPage(t, second.health(), "200", "ok")
}

func TestListenerSpeaksTLS(t *testing.T) {
	f := newFixture(t)
	// This server only lends its certificate, and a client that trusts it.
	lender := httptest.NewUnstartedServer(nil)
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	f.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	f.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	s := f.site("listener {\n tls_cert = \"cert.pem\"\n tls_key = \"key.pem\"\n}\n" + f.server("s").block())
	s.client = lender.Client()
	wantPage(t, s.call("s__echo", `{"n":1}`), "200", `{"n":1}`)
	s.url = strings.Replace(s.url, "https", "http", 1)
	wantEqual(t, "it answers in the clear", strings.HasPrefix(s.health(), "200"), false)
}

func TestDrainFinishesCallsAndRefusesNewOnes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no SIGTERM to send")
	}
	f := newFixture(t)
	server := f.server("s")
	s := f.site(server.block())
	answer := make(chan string, 1)
	go func() { answer <- s.call("s__wait", `{"file":"done"}`) }()
	server.AwaitReceived(mcp.CallTool, 1)

	if err := s.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the drain", func() bool { return strings.HasPrefix(s.health(), "503") })
	wantPage(t, s.call("s__echo", "{}"), "503", "shutting down")
	f.Write("home/done", "")
	wantPage(t, <-answer, "200", "done")
	wantEqual(t, "the exit status", s.Wait(), 0)
}

func TestClosingAStreamCancelsOnlyAModernCall(t *testing.T) {
	f := newFixture(t)
	s := f.server("s")
	h := f.hub(s)
	for i, client := range []guest{h.http("s").legacy(""), h.http("s").modern("{}")} {
		client.BeginTool("wait", "")
		s.AwaitReceived(mcp.CallTool, i+1)
		client.leave()
	}
	wantEqual(t, "the cancelled call", string(s.AwaitReceived(mcp.Cancelled, 1).Params.Get("requestId")), string(s.Received(mcp.CallTool)[1].ID))
	h.stdio("s").legacy("").CallTool("echo", "")
	wantEqual(t, "cancellations", len(s.Received(mcp.Cancelled)), 1)
}
