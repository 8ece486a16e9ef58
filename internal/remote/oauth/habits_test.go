package oauth

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpherd/mcpherd/internal/remote/logins"
	"github.com/mcpherd/mcpherd/internal/remote/oauth/oauthtest"
)

const tokens = `{"access_token":"s3cret-access","refresh_token":"s3cret-refresh","scope":"read"}`

// onForm serves a path with what answer returns, and records the forms that came.
func (r rig) onForm(path string, answer func(*http.Request) (status int, body string)) *[]url.Values {
	var forms []url.Values
	r.Override(path, func(w http.ResponseWriter, req *http.Request) {
		_ = req.ParseForm()
		forms = append(forms, req.PostForm)
		oauthtest.JSON(answer(req))(w, req)
	})
	return &forms
}

// loginWith returns what was stored.
func (r rig) loginWith(oauth string) *logins.Login {
	r.t.Helper()
	c := r.client(oauth)
	if err := c.Login(r.t.Context(), oauthtest.User{TB: r.t}); err != nil {
		r.t.Fatal(err)
	}
	record, _ := c.file.Read()
	return record.Login
}

func TestTokenAnswersAsProvidersSendThem(t *testing.T) {
	for answer, lifetime := range map[string]time.Duration{
		`{"access_token":"a","refresh_token":"r","scope":"x y","expires_in":3600.0,"token_type":"bearer"}`:                      time.Hour,
		`{"access_token":"a","refresh_token":"r","scope":["x","y"],"expires_in":"3600","error":null}`:                           time.Hour,
		`{"ok":true,"team":{},"authed_user":{"access_token":"a","refresh_token":"r","scope":"x,y","token_type":"user"}}`:        0,
		"\uFEFF\n" + `{"access_token":"a","refresh_token":"r","scope":"x y","expires_in":null,"user":{"access_token":"other"}}`: 0,
		`{"access_token":"a","refresh_token":"r","scope":"x y","expires_in":9223372036854775807}`:                               maxLifetime,
		`{"access_token":"a","refresh_token":"r","scope":"x y","expires_in":"NaN"}`:                                             0,
		"access_token=a&refresh_token=r&scope=x%2Cy&expires_in=3600\n":                                                          time.Hour,
	} {
		r, before := newRig(t), time.Now()
		r.Override("/token", oauthtest.JSON(http.StatusOK, answer))
		got := r.loginWith("{}")
		timely := got.Expiry.IsZero()
		if lifetime != 0 {
			timely = !got.Expiry.Before(before.Add(lifetime)) && !got.Expiry.After(time.Now().Add(lifetime))
		}
		if got.Access != "a" || got.Refresh != "r" || !slices.Equal(got.Granted, []string{"x", "y"}) || !timely {
			t.Errorf("%s: got %+v", answer, got.Tokens)
		}
	}
}

func TestARefusalGivesTheAddressAndTheProvidersReason(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{400, `{"error":"invalid_request","error_description":"AADSTS900144:\r\nno \u001b[2Jscope"}`, "400 Bad Request: invalid_request AADSTS900144: no \uFFFD[2Jscope"},
		{200, `{"ok":false,"error":"bad_client_secret"}`, "bad_client_secret"},
		{200, `error=bad_verification_code&error_description=It+expired`, "bad_verification_code It expired"},
		{200, `{"message":"the app is paused"}`, "the app is paused"},
		{200, `s3cret-bare-token`, "has no access_token"},
		{403, `{"error":{"code":403,"message":"not on the list"}}`, "not on the list"},
		{422, `{"errors":[{"detail":"no such tenant"}]}`, "no such tenant"},
		{502, `upstream is away`, "502 Bad Gateway: upstream is away"},
		{500, `<html>s3cret`, "500 Internal Server Error"},
	} {
		for _, path := range []string{"/token", "/register"} {
			if path == "/register" && !strings.Contains(c.body, "error") && c.status == 200 {
				continue
			}
			r := newRig(t)
			r.Override(path, oauthtest.JSON(c.status, c.body))
			err := r.client("{}").Login(t.Context(), oauthtest.User{TB: t})
			wantError(t, err, c.want)
			wantError(t, err, r.URL+path)
		}
	}

	r := newRig(t)
	r.Override(metadataPath, oauthtest.JSON(http.StatusForbidden, `{"message":"blocked by policy"}`))
	wantError(t, r.client("{}").Login(t.Context(), nil), r.URL+metadataPath+": the answer was 403 Forbidden: blocked by policy")
}

func TestRegistrationAnswersAsProvidersSendThem(t *testing.T) {
	for answer, want := range map[string]logins.Client{
		`{"client_id":"c","client_secret":null,"client_id_issued_at":"yesterday","scope":["a"],"logo_uri":""}`: {ID: "c", AuthMethod: authNone},
		`{"client_id":1234567890123456789,"client_secret":"s","client_secret_expires_at":1.5}`:                 {ID: "1234567890123456789", Secret: "s", AuthMethod: authBasic},
		`{"client_id":"c","token_endpoint_auth_method":"client_secret_basic","redirect_uris":"one"}`:           {ID: "c", AuthMethod: authNone},
	} {
		r := newRig(t)
		r.Override("/register", oauthtest.JSON(http.StatusOK, answer))
		r.Override("/token", oauthtest.JSON(http.StatusOK, tokens))
		if got := r.loginWith("{}").Client; got != want {
			t.Errorf("%s: got %+v", answer, got)
		}
	}

	r := newRig(t)
	r.onForm("/register", func(req *http.Request) (int, string) {
		if body, _ := io.ReadAll(req.Body); strings.Contains(string(body), "scope") {
			return 400, `{"error":"invalid_client_metadata","error_description":"unknown scope"}`
		}
		return 201, `{"client_id":"client","client_secret":"s3cret"}`
	})
	if got := r.loginWith(`{"scopes":["read"]}`); !slices.Equal(got.Scopes, []string{"read"}) {
		t.Errorf("the login asked for %q", got.Scopes)
	}
}

func TestMetadataAsProvidersSendIt(t *testing.T) {
	r := newRig(t)
	r.Override("/resource", oauthtest.JSON(200, fmt.Sprintf(`{"resource":["%[1]s/other","%[1]s/mcp"],"authorization_servers":%[1]q,"scopes_supported":"a b","jwks_uri":7}`, r.URL)))
	r.Override(metadataPath, oauthtest.JSON(200, `{"status":"up"}`))
	r.Override(wellKnownOpenID, r.Metadata("client_id_metadata_document_supported", "false", "grant_types_supported", "all"))
	if got := r.loginWith("{}"); got.Resource != r.URL+"/mcp" || !slices.Equal(got.Scopes, []string{"a", "b"}) {
		t.Errorf("got %+v", got)
	}
}

func TestARefreshFindsTheFormThatTheProviderTakes(t *testing.T) {
	for name, c := range map[string]struct {
		scope    string
		resource bool
		refusal  string
	}{
		"needs scope":            {"read write", true, `{"error":"invalid_request"}`},
		"needs the granted one":  {"read", true, `{"error":"invalid_scope"}`},
		"refuses resource":       {"", false, `{"error":"invalid_target"}`},
		"both":                   {"read write", false, `bad request`},
		"calls that a bad grant": {"", false, `{"error":"invalid_grant","error_description":"Resource mismatch"}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			forms := r.onForm("/token", func(req *http.Request) (int, string) {
				if form := req.PostForm; form.Has("refresh_token") && (form.Get("scope") != c.scope || form.Has("resource") != c.resource) {
					return 400, c.refusal
				}
				return 200, tokens
			})
			stale := r.loginWith(`{"scopes":["read","write"]}`).Access
			for range 2 {
				*forms = nil
				if _, err := r.client("{}").Replace(t.Context(), stale, logins.Challenge{}); err != nil {
					t.Fatal(err)
				}
			}
			if len(*forms) != 1 {
				t.Errorf("the second refresh took %d requests", len(*forms))
			}
		})
	}
}

func TestARefusedRefreshKeepsItsReason(t *testing.T) {
	r := newRig(t)
	stale := r.login()
	forms := r.onForm("/token", func(req *http.Request) (int, string) {
		return 400, `{"error":"invalid_grant","error_description":"` + req.PostFormValue("refresh_token") + ` died with the password"}`
	})
	for _, token := range []string{stale, ""} {
		_, err := r.client("{}").Replace(t.Context(), token, logins.Challenge{})
		wantError(t, err, "invalid_grant *** died with the password")
		if !errors.Is(err, ErrNeedsLogin) || len(*forms) != 1 {
			t.Errorf("got %v after %d requests", err, len(*forms))
		}
	}
}

func TestTheSecretGoesWhereTheProviderWantsIt(t *testing.T) {
	r := newRig(t)
	forms := r.onForm("/token", func(req *http.Request) (int, string) {
		if req.PostFormValue("client_secret") != oauthtest.Secret {
			return 401, `{"error":"invalid_client"}`
		}
		return 200, tokens
	})
	if _, err := r.client("{}").Replace(t.Context(), r.login(), logins.Challenge{}); err != nil || len(*forms) != 3 {
		t.Errorf("got %v after %d requests, want two for the login and one for the refresh", err, len(*forms))
	}
}

// Entra ID refuses .default beside the scopes that it stands for.
func TestALaterLoginAsksForWhatTheFirstOneDid(t *testing.T) {
	r := newRig(t)
	r.Override("/token", oauthtest.JSON(http.StatusOK, tokens))
	r.loginWith(`{"scopes":[".default"]}`)
	if got := r.loginWith("{}").Scopes; !slices.Equal(got, []string{".default"}) {
		t.Errorf("got %q", got)
	}
}
