package http

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	headerLastEvent = "Last-Event-Id"

	mediaJSON = "application/json"
	mediaHTML = "text/html"

	maxRedirects = 5
)

// An endpoint makes HTTP requests to one origin. Every request passes through
// it, and it alone knows the credentials. Printing it shows none of them.
type endpoint struct {
	*remote.Server
	// login is nil if the settings bring credentials of their own.
	login *login
	jar   *jar
}

// A request is the part of an HTTP request that the protocol decides.
type request struct {
	method string
	header http.Header
	body   []byte
	// target is the server's URL if nil.
	target *url.URL
}

// do makes a request, with the login's token if there is one.
func (e *endpoint) do(ctx context.Context, req request) (*http.Response, *shared.Failure) {
	if e.login == nil {
		return e.follow(ctx, req)
	}
	return e.doWithToken(ctx, req)
}

// follow makes a request, following 307 and 308 within the origin. It does without
// an [http.Client], whose errors quote URLs and whose redirects need a body
// that can be replayed.
func (e *endpoint) follow(ctx context.Context, req request) (*http.Response, *shared.Failure) {
	target := cmp.Or(req.target, e.URL)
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
			return nil, failf(shared.Other, "%s redirects to %s with %s, and only 307 and 308 are followed; if that is the server, set url to it", e, e.Show(next.String()), statusOf(resp))
		}
		if !remote.SameOrigin(e.URL, next) {
			return nil, notRun(failf(shared.Other, "%s redirects to another origin, %s; if you trust it, set url to it", e, e.Show(next.String())))
		}
		target = next
	}
	return nil, notRun(failf(shared.Other, "%s redirects more than %d times", e, maxRedirects))
}

func (e *endpoint) roundTrip(ctx context.Context, target *url.URL, req request) (*http.Response, *shared.Failure) {
	out := &http.Request{Method: req.method, URL: target, Host: e.Header.Get("Host"), Header: e.Header.Clone()}
	maps.Copy(out.Header, req.header)
	e.jar.addTo(out)
	if req.body != nil {
		// GetBody stays nil. With it, net/http would repeat a POST that may have
		// run, for instance one that has an Idempotency-Key header.
		out.Body, out.ContentLength = io.NopCloser(bytes.NewReader(req.body)), int64(len(req.body))
	}

	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	resp, err := e.Pool.RoundTrip(out.WithContext(httptrace.WithClientTrace(ctx, trace)))
	switch {
	case err == nil:
		e.jar.takeFrom(target, resp)
		return resp, nil
	case connected.Load():
		return nil, outcomeUnknown("%s did not answer: %s", e, describe(err))
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return nil, notRun(failf(shared.Unreachable, "cannot reach %s: %v; if you trust that authority, name it in ca_file", e, err))
	default:
		return nil, notRun(failf(shared.Unreachable, "cannot reach %s: %v", e, err))
	}
}

func succeeded(resp *http.Response) bool { return resp.StatusCode/100 == 2 }

// mediaType returns the content type without its parameters, or "".
func mediaType(resp *http.Response) string {
	name, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return name
}
