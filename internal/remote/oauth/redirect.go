package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/remote"
)

const (
	redirectPath = "/callback"
	loopbackIPv4 = "127.0.0.1"
	userPatience = 15 * time.Minute
)

var errInterrupted = errors.New("interrupted")

// A redirect is the loopback address to which the browser brings the answer.
type redirect struct {
	uri     *url.URL
	state   string
	server  *http.Server
	answers chan url.Values
}

func listenForRedirect(settings remote.OAuth) (*redirect, error) {
	host := cmp.Or(settings.RedirectHost, loopbackIPv4)
	ip, isName := host, net.ParseIP(host) == nil
	if isName {
		ip = loopbackIPv4
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, strconv.Itoa(settings.RedirectPort)))
	if err != nil {
		return nil, fmt.Errorf("waiting for the browser (see redirect_port): %w", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	r := &redirect{
		uri:   &url.URL{Scheme: "http", Host: net.JoinHostPort(host, port), Path: cmp.Or(settings.RedirectPath, redirectPath)},
		state: rand.Text(), answers: make(chan url.Values, 1),
	}
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: requestTimeout}
	r.serve(listener)
	if isName {
		// A browser tries ::1 first, on a machine that has it.
		if listener, err := net.Listen("tcp", net.JoinHostPort("::1", port)); err == nil {
			r.serve(listener)
		}
	}
	return r, nil
}

func (r *redirect) serve(listener net.Listener) {
	go func() { _ = r.server.Serve(listener) }() // It ends with close.
}

// ServeHTTP lets no stray request end the login.
func (r *redirect) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	answer := req.URL.Query()
	if !r.expects(answer) {
		http.Error(w, "This is not the login that mcpherd is waiting for.", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintln(w, "mcpherd has the answer. Close this page and return to the terminal.")
	select {
	case r.answers <- answer:
	default:
	}
}

func (r *redirect) expects(answer url.Values) bool {
	return subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(r.state)) == 1
}

// await returns the answer, whether the browser brings it or the user does.
func (r *redirect) await(ctx context.Context, user User) (url.Values, error) {
	pasted, late := user.Pasted(), time.After(userPatience)
	for {
		select {
		case answer := <-r.answers:
			return answer, nil
		case line := <-pasted:
			line, _, _ = strings.Cut(strings.Trim(line, " \t\r\"'<>"), "#")
			_, query, _ := strings.Cut(line, "?")
			if answer, _ := url.ParseQuery(query); r.expects(answer) {
				return answer, nil
			} else if line != "" {
				user.Tell("That is not the answer to this login. Paste the whole address that begins " + r.uri.String() + "?")
			}
		case <-late:
			return nil, fmt.Errorf("the login was not finished within %s", userPatience)
		case <-ctx.Done():
			return nil, errInterrupted
		}
	}
}

// close gives the last page a moment to reach the browser.
func (r *redirect) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	_ = r.server.Shutdown(ctx)
	_ = r.server.Close()
}
