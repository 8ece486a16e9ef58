package http

import (
	"cmp"
	"io"
	"net/http"
	"time"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/oauth"
	"github.com/mcpherd/mcpherd/shared"
)

// A refusal's body gets this much room and time to say why.
const (
	maxReasonSize  = 16 << 10
	reasonPatience = time.Second
)

// explain reads a refusal's body, and adds the server's reason to the failure.
func (e *endpoint) explain(failure *shared.Failure, resp *http.Response) *shared.Failure {
	defer time.AfterFunc(reasonPatience, func() { _ = resp.Body.Close() }).Stop()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReasonSize+1))
	if err != nil || len(body) > maxReasonSize {
		body = nil // It could end within a secret, which would then go unnoticed.
	}
	return e.explainWith(failure, resp, body)
}

func (e *endpoint) explainWith(failure *shared.Failure, resp *http.Response, body []byte) *shared.Failure {
	if mediaType(resp) == mediaHTML || len(body) > maxReasonSize {
		body = nil
	}
	sent := []string{remote.Credential(resp.Request.Header.Get("Authorization"))}
	for _, cookie := range resp.Request.Cookies() {
		sent = append(sent, cookie.Value)
	}
	if reason := e.Quote(cmp.Or(oauth.ReasonOf(resp), remote.Reason(body)), sent...); reason != "" {
		failure.Message += " (it said: " + reason + ")"
	}
	return failure
}
