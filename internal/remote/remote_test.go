package remote

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func parse(t *testing.T, settings string) *Server {
	t.Helper()
	server, err := Parse([]byte(settings), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Pool.CloseIdleConnections)
	return server
}

func TestMessagesHoldNoPartOfAURLThatCouldBeAKey(t *testing.T) {
	s := parse(t, `{"url":"https://me:password@mcp.invalid/api/v1/s/horse/a%2Fb%20c/mcp?key=stap%2Ble&battery",
		"headers":{"Authorization":"Bearer correct"},"oauth":{"client_id":"c","client_secret":"troubador"}}`)
	for _, c := range [][2]string{
		{s.String(), "https://mcp.invalid/api/v1/s/.../.../mcp"},
		{s.Show("https://mcp.invalid/.well-known/oauth-protected-resource/horse/a%2Fb%20c?x=1"), "https://mcp.invalid/.well-known/oauth-protected-resource/.../..."},
		{s.Show("https://login.invalid/tenant/horseshoe/id-troubador"), "https://login.invalid/tenant/horseshoe/..."},
		{s.Quote("Cannot POST /s/horse/a%2Fb%20c or a/b c or %2Fhorse%2Fa%2Fb+c"), "Cannot POST /s/***/*** or *** or %2F***%2F***"},
		{s.Quote("stap+le stap%2Ble battery password troubador"), "*** *** *** *** ***"},
		{s.Quote("Bearer correct, from mcpherd, with sent\n\x07", "sent"), "Bearer ***, from mcpherd, with *** \uFFFD"},
		{s.Quote(strings.Repeat("x", maxQuoted-5) + "troubador"), strings.Repeat("x", maxQuoted-5) + "***"},
	} {
		if c[0] != c[1] {
			t.Errorf("got  %s\nwant %s", c[0], c[1])
		}
	}
}

func TestAResourceThatRepeatsAKeyIsHiddenAndThenRefused(t *testing.T) {
	server := parse(t, `{"url":"https://mcp.invalid/s/horse/mcp?key=staple"}`).URL
	for given, want := range map[string]string{
		"https://mcp.invalid/s/horse": "https://mcp.invalid/s/...", "https://mcp.invalid/?key=staple": "https://mcp.invalid/?...",
		"https://login.invalid/{tenantid}": "https://login.invalid/{tenantid}", "urn:mcp": "urn:mcp",
	} {
		got := RedactBeside(server, given)
		if err := (&OAuth{Resource: got}).check(); got != want || (err == nil) != (got == given) {
			t.Errorf("%s: got %s and %v", given, got, err)
		}
	}
}

func setProxies(t *testing.T, variables string) {
	for name := range strings.FieldsSeq("ALL_PROXY HTTP_PROXY HTTPS_PROXY NO_PROXY") {
		t.Setenv(name, "")
		t.Setenv(strings.ToLower(name), "")
	}
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func TestWhichProxyIsUsed(t *testing.T) {
	for _, c := range [][3]string{
		{"ALL_PROXY=all:1", "https://mcp.invalid", "http://all:1"},
		{"all_proxy=socks5h://all:1", "http://mcp.invalid", "socks5h://all:1"},
		{"ALL_PROXY=socks://all:1/", "https://mcp.invalid", "socks5://all:1"},
		{"ALL_PROXY=all:1 HTTPS_PROXY=tls:1", "https://mcp.invalid", "http://tls:1"},
		{"ALL_PROXY=all:1 NO_PROXY=.invalid", "https://mcp.invalid", "none"},
		{"ALL_PROXY=all:1", "http://app.localhost", "none"},
		{"ALL_PROXY=socks4://me:hunter2@all:1", "https://mcp.invalid", "the proxy all:1 is of the kind socks4; only http, https and socks5 are spoken"},
	} {
		setProxies(t, c[0])
		got := "none"
		if proxy, err := proxyFromEnvironment()(httptest.NewRequest(http.MethodGet, c[1], nil)); err != nil {
			got = err.Error()
		} else if proxy != nil {
			got = proxy.String()
		}
		if got != c[2] {
			t.Errorf("%s for %s: got %s", c[0], c[1], got)
		}
	}
}

// hostSeen returns the Host header with which a request for address reached a server.
func hostSeen(t *testing.T, address string) string {
	t.Helper()
	resp, err := parse(t, fmt.Sprintf(`{"url":%q}`, address)).Pool.RoundTrip(httptest.NewRequest(http.MethodGet, address, nil))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.Header.Get("Seen")
}

func echoHost(w http.ResponseWriter, r *http.Request) { w.Header().Set("Seen", r.Host) }

// A socksListener plays a SOCKS5 proxy on each connection, and then the far end.
type socksListener struct{ net.Listener }

func (l socksListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	const greeting, connect = "\x05\x01\x00", "\x05\x01\x00\x03\x0bmcp.invalid\x00\x50"
	for _, step := range [][2]string{{greeting, "\x05\x00"}, {connect, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"}} {
		got := make([]byte, len(step[0]))
		if _, err := io.ReadFull(conn, got); err != nil || string(got) != step[0] {
			return nil, cmp.Or(conn.Close(), err, fmt.Errorf("unexpected %q", got))
		}
		_, _ = io.WriteString(conn, step[1])
	}
	return conn, nil
}

func TestASOCKSProxyGetsTheServersName(t *testing.T) {
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(echoHost))
	proxy.Listener = socksListener{proxy.Listener}
	proxy.Start()
	defer proxy.Close()
	setProxies(t, "ALL_PROXY=socks5://"+proxy.Listener.Addr().String())
	if got := hostSeen(t, "http://mcp.invalid/mcp"); got != "mcp.invalid" {
		t.Errorf("got %q", got)
	}
}

func TestNamesUnderLocalhostAreThisMachine(t *testing.T) {
	for host, want := range map[string]bool{"a.b.LocalHost.": true, "localhost": true, "notlocalhost": false, "localhost.invalid": false} {
		if IsLoopback(&url.URL{Host: host}) != want {
			t.Fatalf("%s: want %v", host, want)
		}
	}
	server := httptest.NewServer(http.HandlerFunc(echoHost))
	defer server.Close()
	address := strings.Replace(server.URL, "127.0.0.1", "app.localhost", 1)
	if got := hostSeen(t, address); "http://"+got != address {
		t.Errorf("got %q", got)
	}
}
