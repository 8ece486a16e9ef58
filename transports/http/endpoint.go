package http

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpherd/mcpherd/shared"
)

const (
	headerSession   = "Mcp-Session-Id"
	headerRevision  = "Mcp-Protocol-Version"
	headerLastEvent = "Last-Event-Id"

	mediaJSON = "application/json"
	mediaHTML = "text/html"

	maxRedirects = 5
	dialTimeout  = 30 * time.Second
	// idleTimeout is just under the 5 s after which Node and uvicorn close an
	// idle connection. A POST that crossed such a close could not be repeated.
	idleTimeout = 4 * time.Second
)

// An endpoint makes HTTP requests to one origin. Every request passes through
// it, and it alone knows the credentials. Printing it shows none of them.
type endpoint struct {
	url    *url.URL
	header http.Header
	pool   *http.Transport
}

func newEndpoint(address *url.URL, header http.Header, pool *http.Transport) *endpoint {
	if user := address.User; user != nil && header.Get("Authorization") == "" {
		password, _ := user.Password()
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), "mcpherd"))
	return &endpoint{url: address, header: header, pool: pool}
}

func newPool() *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout:    dialTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConnsPerHost:    16,
		MaxResponseHeaderBytes: 1 << 20,
		ForceAttemptHTTP2:      true,
		// All streams share one HTTP/2 connection, so a dead one must be noticed.
		HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute},
	}
}

func (e *endpoint) String() string { return redact(e.url) }

// A request is the part of an HTTP request that the protocol decides.
type request struct {
	method string
	header http.Header
	body   []byte
}

// do makes a request, following 307 and 308 within the origin. It does without
// an [http.Client], whose errors quote URLs and whose redirects need a body
// that can be replayed.
func (e *endpoint) do(ctx context.Context, req request) (*http.Response, *shared.Failure) {
	target := e.url
	for range maxRedirects + 1 {
		resp, failure := e.roundTrip(ctx, target, req)
		if failure != nil {
			return nil, failure
		}
		next, err := resp.Location()
		if resp.StatusCode/100 != 3 || err != nil {
			return resp, nil
		}
		_ = resp.Body.Close()

		repeatable := resp.StatusCode == http.StatusTemporaryRedirect || resp.StatusCode == http.StatusPermanentRedirect
		if !repeatable {
			return nil, failf(shared.Other, "%s redirects to %s with %s, and only 307 and 308 are followed; if that is the server, set url to it", e, redact(next), statusOf(resp))
		}
		if !sameOrigin(e.url, next) {
			return nil, notRun(failf(shared.Other, "%s redirects to another origin, %s; if you trust it, set url to it", e, redact(next)))
		}
		target = next
	}
	return nil, notRun(failf(shared.Other, "%s redirects more than %d times", e, maxRedirects))
}

func (e *endpoint) roundTrip(ctx context.Context, target *url.URL, req request) (*http.Response, *shared.Failure) {
	out := &http.Request{Method: req.method, URL: target, Host: e.header.Get("Host"), Header: e.header.Clone()}
	maps.Copy(out.Header, req.header)
	if req.body != nil {
		// GetBody stays nil. With it, net/http would repeat a POST that may have
		// run, for instance one that has an Idempotency-Key header.
		out.Body, out.ContentLength = io.NopCloser(bytes.NewReader(req.body)), int64(len(req.body))
	}

	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	resp, err := e.pool.RoundTrip(out.WithContext(httptrace.WithClientTrace(ctx, trace)))
	switch {
	case err == nil:
		return resp, nil
	case connected.Load():
		return nil, outcomeUnknown("%s did not answer: %s", e, describe(err))
	default:
		return nil, notRun(failf(shared.Unreachable, "cannot reach %s: %v", e, err))
	}
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && portOf(a) == portOf(b)
}

func portOf(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

// redact drops the parts of a URL that carry secrets.
func redact(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

func succeeded(resp *http.Response) bool { return resp.StatusCode/100 == 2 }

// mediaType returns the content type without its parameters, or "".
func mediaType(resp *http.Response) string {
	name, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return name
}
