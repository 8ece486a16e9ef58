package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

// A script answers each request with its next body, and notes when it came. It is
// the user too.
type script struct {
	User
	bodies []string
	start  time.Time
	events []string
}

func (s *script) RoundTrip(*http.Request) (*http.Response, error) {
	s.events = append(s.events, time.Since(s.start).String())
	body := s.bodies[0]
	if len(s.bodies) > 1 {
		s.bodies = s.bodies[1:]
	}
	if body == "" {
		return nil, errors.New("the network is away")
	}
	w := httptest.NewRecorder()
	fmt.Fprint(w, body)
	return w.Result(), nil
}

func (s *script) Confirm(address, code string) { s.events = append(s.events, address, code) }

func TestTheDeviceGrant(t *testing.T) {
	const (
		code    = `{"device_code":"s3cret","user_code":"AB-CD","verification_url":"https://login.invalid/d","interval":"2","expires_in":30}`
		shown   = "0s https://login.invalid/d AB-CD "
		pending = `{"error":"authorization_pending"}`
	)
	for _, c := range []struct {
		bodies         []string
		events, ending string
	}{
		{[]string{code, pending, `{"error":"slow_down"}`, "", tokens}, shown + "2s 4s 11s 23s", "<nil>"},
		{[]string{code, `{"error":"access_denied","error_description":"not s3cret"}`}, shown + "2s", "access_denied not ***"},
		{[]string{strings.Replace(code, `"2"`, "13", 1), pending}, shown + "13s 26s", "not confirmed within 30s"},
		{[]string{strings.Replace(code, `"2"`, "-1", 1), tokens}, shown + "1s", "<nil>"},
		{[]string{strings.Replace(code, "https", "file", 1)}, "0s", "not an https URL"},
		{[]string{"{}"}, "0s", "gave no code"},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, s := clientFor(t, t.TempDir(), "https://mcp.invalid/mcp", "{}"), &script{bodies: c.bodies, start: time.Now()}
			client.http.Transport = s
			login := &logins.Login{TokenEndpoint: "https://login.invalid/token", Client: logins.Client{ID: "client"}}
			err := client.authorizeDevice(t.Context(), &authority{issuerMetadata: issuerMetadata{DeviceEndpoint: "https://login.invalid/device"}}, login, s)
			if events := strings.Join(s.events, " "); events != c.events || !strings.Contains(fmt.Sprint(err), c.ending) {
				t.Errorf("%q: got %s and %v", c.bodies, events, err)
			}
		})
	}
	wantError(t, newRig(t).client(`{"grant":"device_code"}`).Login(t.Context(), nil), "does not offer the device grant")
}
