package oauth

import (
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
)

const (
	redirectPath = "/callback"
	userPatience = 15 * time.Minute
)

// A redirect is the loopback address to which the browser brings the answer.
type redirect struct {
	uri     string
	state   string
	server  *http.Server
	answers chan url.Values
}

func listenForRedirect(port int) (*redirect, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("waiting for the browser (see redirect_port): %w", err)
	}
	r := &redirect{uri: "http://" + listener.Addr().String() + redirectPath, state: rand.Text(), answers: make(chan url.Values, 1)}
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: requestTimeout}
	go func() { _ = r.server.Serve(listener) }() // It ends with close.
	return r, nil
}

// ServeHTTP lets no stray request end the login.
func (r *redirect) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	answer := req.URL.Query()
	if req.URL.Path != redirectPath || !r.expects(answer) {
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
				user.Tell("That is not the answer to this login. Paste the whole address that begins " + r.uri + "?")
			}
		case <-late:
			return nil, fmt.Errorf("the login was not finished within %s", userPatience)
		case <-ctx.Done():
			return nil, errors.New("interrupted")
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
