package oauth

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const maxAnswerSize = 1 << 20

// The ways in which a client proves itself to the authorization server.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

var errNoAnswer = errors.New("no usable answer")

// A request goes to an authorization server, or asks for metadata.
type request struct {
	// purpose begins the errors, and takes the address: "asking %s for a token".
	purpose string
	address string
	header  http.Header
	body    []byte // nil for a GET
	// secrets are those in the header and the body.
	secrets []string
}

// A refusal is an answer that says no.
type refusal struct {
	message string
	status  int
	code    string // the OAuth error, if there was one
	reason  string // the server's own words
}

func (r *refusal) Error() string { return r.message }

// isLasting reports whether the same request would be refused again.
func (r *refusal) isLasting() bool {
	if isOutage(r.status) || r.code == "temporarily_unavailable" || r.code == "server_error" {
		return false
	}
	return r.code != "" || r.status == http.StatusBadRequest || r.status == http.StatusUnauthorized
}

func isOutage(status int) bool {
	return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// lastingRefusal returns nil for success and for a failure that may pass.
func lastingRefusal(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok && r.isLasting() {
		return r
	}
	return nil
}

// send returns the answer's members, or nil if it has none.
func (c *Client) send(ctx context.Context, req request) (rawjson.Value, error) {
	doing := fmt.Sprintf(req.purpose, c.server.Show(req.address))
	status, body, err := c.exchange(ctx, req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // Without the address, query and all.
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", doing, errNoAnswer, c.server.Quote(err.Error(), req.secrets...))
	}

	// Slack and GitHub refuse with 200 OK.
	members := membersOf(body)
	code := members.Get("error").Text()
	if status/100 == 2 && code == "" {
		return members, nil
	}
	if members != nil {
		body = members
	}
	r := &refusal{status: status, code: code, reason: c.server.Quote(remote.Reason(body), req.secrets...)}
	r.message = doing + ": the answer was " + remote.Status(status)
	if r.reason != "" {
		r.message += ": " + r.reason
	}
	return nil, r
}

func (c *Client) exchange(ctx context.Context, req request) (status int, body []byte, err error) {
	method := http.MethodGet
	if req.body != nil {
		method = http.MethodPost
	}
	out, err := http.NewRequestWithContext(ctx, method, req.address, bytes.NewReader(req.body))
	if err != nil {
		return 0, nil, err
	}
	maps.Copy(out.Header, req.header)
	resp, err := c.http.Do(out)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswerSize+1))
	if len(body) > maxAnswerSize && resp.StatusCode/100 == 2 {
		err = errors.New("it is over 1 MiB")
	}
	return resp.StatusCode, bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))), err
}

// membersOf reads a JSON object or a form, whatever the content type claims.
func membersOf(body []byte) (members rawjson.Value) {
	if object, err := rawjson.Validate(body); err == nil && object.IsObject() {
		return object
	}
	form, _ := url.ParseQuery(string(body))
	if !slices.ContainsFunc([]string{"access_token", "device_code", "error"}, form.Has) {
		return nil
	}
	texts := map[string]string{}
	for name := range form {
		texts[name] = form.Get(name)
	}
	members, _ = json.Marshal(texts)
	return members
}

// post sends a form in the client's name. Metadata is often wrong about where the
// secret goes, so if that is refused it tries the other place, and notes what worked.
func (c *Client) post(ctx context.Context, client *logins.Client, purpose, address string, form url.Values) (rawjson.Value, error) {
	members, err := c.send(ctx, authenticated(*client, purpose, address, form))
	r := lastingRefusal(err)
	if r == nil || client.Secret == "" || r.code != "invalid_client" && (r.code != "" || r.status != http.StatusUnauthorized) {
		return members, err
	}
	other := *client
	if other.AuthMethod = authPost; client.AuthMethod == authPost {
		other.AuthMethod = authBasic
	}
	members, otherErr := c.send(ctx, authenticated(other, purpose, address, form))
	if again := lastingRefusal(otherErr); again != nil && (again.code == r.code || again.status == http.StatusUnauthorized) {
		return nil, err
	}
	if otherErr == nil {
		*client = other
	}
	return members, otherErr
}

func authenticated(client logins.Client, purpose, address string, form url.Values) request {
	form = maps.Clone(form)
	req := request{purpose: purpose, address: address, header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}}
	req.secrets = secretsIn(form, client)
	if client.AuthMethod == authBasic {
		credential := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(client.ID) + ":" + url.QueryEscape(client.Secret)))
		req.header.Set("Authorization", "Basic "+credential)
		req.secrets = append(req.secrets, credential)
	} else {
		form.Set("client_id", client.ID)
		if client.AuthMethod != authNone {
			setIfGiven(form, "client_secret", client.Secret)
		}
	}
	req.body = []byte(form.Encode())
	return req
}

func secretsIn(form url.Values, client logins.Client) []string {
	return []string{client.Secret, form.Get("code"), form.Get("code_verifier"), form.Get("device_code"), form.Get("refresh_token"), form.Get("token")}
}

func setIfGiven(form url.Values, name, value string) {
	if value != "" {
		form.Set(name, value)
	}
}

// scalar returns a string's text or a number's digits. Providers mix the two up.
func scalar(v rawjson.Value) string {
	if v.IsNumber() {
		return string(v)
	}
	return v.Text()
}
