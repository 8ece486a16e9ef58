package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestRulesMatchHostsAndPorts(t *testing.T) {
	rules, err := Parse([]string{"API.github.com.", "*.example.com:443", "localhost:5432", "10.0.0.5", "[2001:db8::1]:80", "*:8443"})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"api.github.com:22": true, "Api.GitHub.com.:443": true, "github.com:443": false, "xapi.github.com:443": false, "api.github.com.evil.test:443": false,
		"a.example.com:443": true, "a.b.example.com:443": true, "example.com:443": false, "badexample.com:443": false, "a.example.com:80": false,
		"localhost:5432": true, "127.0.0.1:5432": true, "[::1]:5432": true, "[::ffff:127.0.0.1]:5432": true, "127.0.0.2:5432": false, "localhost:22": false,
		"10.0.0.5:1": true, "10.0.0.6:1": false, "[2001:db8:0::1]:80": true, "any.test:8443": true, "127.0.0.1:8443": false,
	} {
		if target, _ := parseTarget(text); rules.allow(target) != want {
			t.Errorf("%s: allowed is %t", text, !want)
		}
	}
}

func TestParseRefusesWhatWouldSilentlyMatchNothing(t *testing.T) {
	for _, entry := range []string{"", "https://a.test", "10.0.0.0/8", "a.test:0", "a.test:http", "a.test:70000", "a.*.test", "*a.test", "a b", "bücher.test", "localhost", "127.0.0.1", "::1", "*."} {
		if rules, err := Parse([]string{entry}); err == nil {
			t.Errorf("%q became %v", entry, rules)
		}
	}
}

// A world is a proxy whose names and connections are made up. Whatever it dials, it
// reaches one site of the test's.
type world struct {
	t       *testing.T
	address string

	mu                        sync.Mutex
	resolved, dialled, denied []string
}

func newWorld(t *testing.T, rules Rules, names map[string]string, upstream string, site http.HandlerFunc) *world {
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, address: listener.Addr().String()}
	note := func(list *[]string, text string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		*list = append(*list, text)
	}
	proxy := &Proxy{
		Rules:  rules,
		Denied: func(text string) { note(&w.denied, text) },
		Upstream: func(*url.URL) (*url.URL, error) {
			if upstream == "" {
				return nil, nil
			}
			return url.Parse(upstream)
		},
		Resolve: func(_ context.Context, _, host string) (addresses []netip.Addr, err error) {
			note(&w.resolved, host)
			for text := range strings.FieldsSeq(names[host]) {
				addresses = append(addresses, netip.MustParseAddr(text))
			}
			if addresses == nil {
				err = errors.New("no such host")
			}
			return addresses, err
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			note(&w.dialled, address)
			return net.Dial("tcp", server.Listener.Addr().String())
		},
	}
	go proxy.Serve(t.Context(), listener)
	return w
}

// send writes all at once, and returns all that comes back.
func (w *world) send(request string) string {
	conn, err := net.Dial("tcp", w.address)
	if err != nil {
		w.t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, request)
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func (w *world) get(host string) string {
	return w.send("GET http://" + host + "/page?a;b HTTP/1.1\r\nHost: forged.test\r\nConnection: close\r\n\r\n")
}

func (w *world) tunnel(host string) string {
	return w.send("CONNECT " + host + " HTTP/1.1\r\nConnection: close\r\n\r\nGET /page HTTP/1.0\r\n\r\n")
}

func (w *world) want(what string, got *[]string, want ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(*got, want) {
		w.t.Errorf("%s %q, want %q", what, *got, want)
	}
}

func (w *world) wantIn(answer, phrase string) {
	w.t.Helper()
	if !strings.Contains(answer, phrase) {
		w.t.Errorf("%q is missing from %q", phrase, answer)
	}
}

func echo(w http.ResponseWriter, req *http.Request) {
	fmt.Fprintf(w, "served %s%s", req.Host, req.RequestURI)
}

func mustParse(t *testing.T, entries ...string) Rules {
	rules, err := Parse(entries)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestProxyDialsTheAddressThatItChecked(t *testing.T) {
	w := newWorld(t, mustParse(t, "site.test"), map[string]string{"site.test": "127.0.0.1 203.0.113.7"}, "", echo)
	w.wantIn(w.get("site.test"), "served site.test/page?a;b")
	w.wantIn(w.tunnel("site.test:443"), "served /page")
	w.want("dialled", &w.dialled, "203.0.113.7:80", "203.0.113.7:443")
	w.want("denied", &w.denied)
}

func TestProxyNeitherResolvesNorDialsWhatIsNotListed(t *testing.T) {
	w := newWorld(t, mustParse(t, "site.test:443"), nil, "", echo)
	w.wantIn(w.tunnel("secret.other.test:443"), "403")
	w.wantIn(w.get("site.test"), "403")
	w.wantIn(w.send("GET /page HTTP/1.0\r\nHost: site.test:443\r\n\r\n"), "400")
	w.wantIn(w.tunnel(`a"b.test:443`), "400")
	w.want("resolved", &w.resolved)
	w.want("dialled", &w.dialled)
	w.want("denied", &w.denied,
		`the sandbox refused secret.other.test:443; to allow it, add network = ["secret.other.test:443"]`,
		`the sandbox refused site.test:80; to allow it, add network = ["site.test:80"]`)
}

func TestListedNameMayNotLeadToALocalAddress(t *testing.T) {
	for address := range strings.FieldsSeq(`127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.10.10 100.64.0.1 224.0.0.1 255.255.255.255
		:: ::1 ::ffff:10.1.2.3 fe80::1%eth0 fd00::1 64:ff9b::10.1.2.3`) {
		names := map[string]string{"site.test": address}
		w := newWorld(t, mustParse(t, "site.test"), names, "", echo)
		w.wantIn(w.tunnel("site.test:443"), "which leads to the local address")
		w.wantIn(w.get("site.test"), "403")
		w.want("dialled", &w.dialled)

		// The line that the denial gives is one that works.
		_, line, _ := strings.Cut(w.denied[0], `add network = ["`)
		w = newWorld(t, mustParse(t, "site.test", strings.TrimSuffix(line, `"]`)), names, "", echo)
		w.wantIn(w.tunnel("site.test:443"), "served")
	}
}

func TestRegistryOfTheUsersChoiceMayBePrivate(t *testing.T) {
	w := newWorld(t, Trusting([]string{"registry.test:443"}), map[string]string{"registry.test": "10.1.2.3"}, "", echo)
	w.wantIn(w.tunnel("registry.test:443"), "served")
	w.wantIn(w.tunnel("10.1.2.3:443"), "403")
}

func TestProxyGoesThroughTheUsersOwn(t *testing.T) {
	upstream := func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Proxy-Authorization") != "Basic dXNlcjpzM2NyM3Q=" || req.Host == "banned.test:443" {
			w.WriteHeader(http.StatusProxyAuthRequired)
		} else if req.Method != http.MethodConnect {
			echo(w, req)
		} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\ngreetings from "+req.Host)
			_, _ = http.ReadRequest(bufio.NewReader(conn))
		}
	}
	w := newWorld(t, mustParse(t, "*.test"), map[string]string{"local.test": "203.0.113.7 10.1.2.3"}, "http://user:s3cr3t@proxy.test:3128", upstream)
	w.wantIn(w.tunnel("site.test:443"), "greetings from site.test:443")
	w.wantIn(w.get("site.test"), "served site.testhttp://site.test/page")
	w.wantIn(w.tunnel("local.test:443"), "403")
	w.wantIn(w.tunnel("site.example:443"), "403")
	refused := w.tunnel("banned.test:443")
	if w.wantIn(refused, "it answered 407"); strings.Contains(refused, "s3cr3t") {
		t.Errorf("the server learns the password: %s", refused)
	}
	w.want("dialled", &w.dialled, "proxy.test:3128", "proxy.test:3128", "proxy.test:3128")
}

func TestForwardPassesOnAHalfClose(t *testing.T) {
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		return listener
	}
	inside, outside := listen(), listen()
	go func() {
		if conn, err := outside.Accept(); err == nil {
			defer conn.Close()
			question, _ := io.ReadAll(conn)
			fmt.Fprintf(conn, "heard %s", question)
		}
	}()
	proxy := &Proxy{Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", outside.Addr().String())
	}}
	go proxy.Forward(t.Context(), inside)
	conn, err := net.Dial("tcp", inside.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "all")
	_ = conn.(*net.TCPConn).CloseWrite()
	if answer, err := io.ReadAll(conn); string(answer) != "heard all" {
		t.Errorf("got %q, %v", answer, err)
	}
}
