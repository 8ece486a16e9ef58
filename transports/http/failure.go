package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/shared"
)

// maxRetryAfter bounds how long a server can ask to be left alone.
const maxRetryAfter = 24 * time.Hour

func failf(kind shared.FailureKind, format string, args ...any) *shared.Failure {
	return &shared.Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func notRun(f *shared.Failure) *shared.Failure {
	marked := *f
	marked.NotRun = true
	return &marked
}

func outcomeUnknown(format string, args ...any) *shared.Failure {
	return failf(shared.Other, format+"; the outcome is unknown", args...)
}

// refusal classifies a status other than 2xx. final says that the status decides
// the matter, whatever JSON-RPC error the body may hold.
func (e *endpoint) refusal(resp *http.Response, hadSession bool) (failure *shared.Failure, final bool) {
	answered := fmt.Sprintf("%s answered %s", e, statusOf(resp))
	if mediaType(resp) == mediaHTML {
		answered += " with an HTML page"
	}
	switch status := resp.StatusCode; {
	case status == http.StatusUnauthorized:
		return notRun(failf(shared.NeedsLogin, "%s: it wants valid credentials; check the headers setting", answered)), true
	case status == http.StatusForbidden:
		return notRun(failf(shared.Other, "%s: access is denied", answered)), true
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		// A gateway may say 503 after it has passed the request on.
		return &shared.Failure{Kind: shared.Throttled, Message: answered, RetryAfter: retryAfter(resp.Header), NotRun: status < 500}, true
	case hadSession && (status == http.StatusNotFound || status == http.StatusBadRequest):
		return notRun(failf(shared.SessionExpired, "%s: the session has expired", answered)), true
	case isRejection(status):
		return notRun(failf(shared.Rejected, "%s", answered)), false
	case status >= 500:
		return failf(shared.Unreachable, "%s; the outcome is unknown", answered), false
	default:
		return failf(shared.Other, "%s", answered), false
	}
}

// isRejection reports whether a status says that the message was not understood.
func isRejection(status int) bool {
	switch status {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusNotAcceptable, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		return true
	}
	return false
}

// wrongContent reports a 2xx answer that holds no messages.
func (e *endpoint) wrongContent(resp *http.Response) *shared.Failure {
	content := "no content type"
	if name := mediaType(resp); name == mediaHTML {
		content = "an HTML page"
	} else if name != "" {
		content = fmt.Sprintf("the content type %.80s", name)
	}
	return failf(shared.Other, "%s answered %s with %s, not with MCP messages; check that url is the MCP endpoint", e, statusOf(resp), content)
}

func statusOf(resp *http.Response) string { return remote.Status(resp.StatusCode) }

// retryAfter reads seconds or a date. A date is measured from the server's own
// clock, which may differ from ours.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}

// describe words an error on an open connection. It passes on only the
// network's own, since net/http quotes the header lines that it cannot parse.
func describe(err error) string {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Error()
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection was closed"
	case errors.Is(err, context.DeadlineExceeded):
		return "it took too long"
	default:
		return "the response was broken off or is not valid HTTP"
	}
}
