package http

import (
	"cmp"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/oauth"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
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
	if reason := e.Quote(cmp.Or(oauth.ReasonOf(resp), remote.Reason(body)), credentialsIn(resp.Request)...); reason != "" {
		failure.Message += " (it said: " + reason + ")"
	}
	return failure
}

// withoutEchoes takes the request's secrets out of the JSON-RPC error that refused it.
func (e *endpoint) withoutEchoes(answer rawjson.Value, sent ...string) rawjson.Value {
	message := answer.Get("error", "message").Text()
	if hidden := e.Hide(message, sent...); hidden != message {
		answer = answer.Set(rawjson.String(hidden), "error", "message")
	}
	// The host reads the list of revisions, and a URL may well name one.
	if code, _ := answer.Get("error", "code").Int(); code == mcp.CodeUnsupportedRevision {
		return answer
	}
	if data := strings.ReplaceAll(string(answer.Get("error", "data")), `\/`, "/"); e.Hide(data, sent...) != data {
		return answer.Delete("error", "data")
	}
	return answer
}

func credentialsIn(req *http.Request) []string {
	sent := []string{remote.Credential(req.Header.Get("Authorization"))}
	for _, cookie := range req.Cookies() {
		sent = append(sent, cookie.Value)
	}
	return sent
}
