package oauth

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/remote/logins"
	"github.com/mcpherd/mcpherd/internal/remote/oauth/oauthtest"
)

// onAuthorize sends the browser back with an answer, and records what it was asked.
func (r rig) onAuthorize(answer string) *url.Values {
	var query url.Values
	r.Override("/authorize", func(w http.ResponseWriter, req *http.Request) {
		query = req.URL.Query()
		http.Redirect(w, req, query.Get("redirect_uri")+"?"+answer+"&state="+query.Get("state"), http.StatusFound)
	})
	return &query
}

func (r rig) names(issuer string) {
	r.Override("/resource", oauthtest.JSON(200, fmt.Sprintf(`{"resource":"%s/mcp","authorization_servers":[%q]}`, r.URL, issuer)))
}

func TestIssuerAcceptsMetadataThatNamesIt(t *testing.T) {
	r := newRig(t)
	r.names(r.URL + "/tenant")
	r.Override(metadataPath+"/tenant", r.Metadata())
	r.Override(metadataPath, http.NotFound)
	for _, oauth := range []string{"{}", `{"issuer":"` + r.URL + `/tenant"}`} {
		wantError(t, r.client(oauth).Login(t.Context(), nil), "add `issuer = \""+r.URL+"\"`")
	}
	wantError(t, r.client(`{"issuer":"`+r.URL+`/other"}`).Login(t.Context(), nil), "not the issuer")

	settings := `{"issuer":"` + r.URL + `","client_id":"client","client_secret":"s3cret"}`
	if _, err := r.client(settings).Replace(t.Context(), r.loginWith(settings).Access, logins.Challenge{}); err != nil {
		t.Error(err)
	}
}

func TestClaimingAnIssuersNameWinsNoCredentials(t *testing.T) {
	r, issuer := newRig(t), newRig(t)
	settings := `{"grant":"client_credentials","client_id":"client","client_secret":"s3cret","issuer":"` + issuer.URL + `"}`
	for _, elsewhere := range []string{"token_endpoint", "revocation_endpoint", "device_authorization_endpoint"} {
		r.Override(metadataPath, issuer.Metadata(elsewhere, r.URL+"/token"))
		wantError(t, r.client(settings).Login(t.Context(), nil), "claims to be the issuer")
	}
	if r.Grants() != "" {
		t.Fatal("the secret went to the impostor")
	}

	issuer.Override("/token", oauthtest.JSON(200, tokens))
	r.Override(metadataPath, issuer.Metadata())
	r.loginWith(settings)

	// Cognito has its endpoints on another host than its name.
	for _, server := range []rig{r, issuer} {
		server.Override(metadataPath, issuer.Metadata("token_endpoint", r.URL+"/token"))
	}
	r.loginWith(settings)
}

func TestAssumePKCEStillSendsIt(t *testing.T) {
	r := newRig(t)
	r.Override(metadataPath, oauthtest.JSON(200, fmt.Sprintf(
		`{"issuer":"%[1]s","token_endpoint":"%[1]s/token","authorization_endpoint":"%[1]s/authorize","registration_endpoint":"%[1]s/register"}`, r.URL)))
	wantError(t, r.client("{}").Login(t.Context(), nil), "add `assume_pkce = true` to the oauth block, or pass --oauth-assume-pkce")
	r.loginWith(`{"assume_pkce":true}`) // The server checks the verifier.
}

func TestKeysShapeTheRequests(t *testing.T) {
	r := newRig(t)
	query := r.onAuthorize("code=1")
	forms := r.onForm("/token", func(*http.Request) (int, string) { return 200, tokens })
	const settings = `{"redirect_host":"localhost","redirect_path":"/oauth/back","send_resource":false,"auth_params":{"hint":"a&state=b"}}`
	if _, err := r.client(settings).Replace(t.Context(), r.loginWith(settings).Access, logins.Challenge{}); err != nil {
		t.Fatal(err)
	}
	redirect, _ := url.Parse(query.Get("redirect_uri"))
	if redirect.Hostname() != "localhost" || redirect.Path != "/oauth/back" || query.Get("hint") != "a&state=b" {
		t.Errorf("the browser was sent with %v", query)
	}
	for _, request := range append(*forms, *query) {
		if request.Has("resource") {
			t.Errorf("a resource was named in %v", request)
		}
	}
}

func TestResourceAcceptsMetadataThatNamesIt(t *testing.T) {
	r := newRig(t)
	r.Override("/resource", oauthtest.JSON(200, fmt.Sprintf(`{"resource":"api://app","authorization_servers":[%q]}`, r.URL)))
	wantError(t, r.client("{}").Login(t.Context(), nil), "add `resource = \"api://app\"`")

	forms := r.onForm("/token", func(*http.Request) (int, string) { return 200, tokens })
	if r.loginWith(`{"resource":"api://app"}`); (*forms)[0].Get("resource") != "api://app" {
		t.Errorf("got %v", *forms)
	}
	if token, _ := r.client(`{"resource":"api://other"}`).Token(t.Context()); token != "" {
		t.Error("the token serves for another resource")
	}
}

func TestARefusedLoginPrintsTheLineToAdd(t *testing.T) {
	for answer, want := range map[string]string{
		"error=invalid_target&error_description=AADSTS9010010": "AADSTS9010010; if it takes no resource parameter, add `send_resource = false`",
		"error=redirect_uri_mismatch":                          "add `redirect_host = \"localhost\"`",
	} {
		r := newRig(t)
		r.onAuthorize(answer)
		wantError(t, r.client("{}").Login(t.Context(), oauthtest.User{TB: t}), want)
	}

	r := newRig(t)
	r.onAuthorize("error=access_denied&error_description=The+resource+owner+said+no")
	if err := r.client("{}").Login(t.Context(), oauthtest.User{TB: t}); err == nil || !strings.HasSuffix(err.Error(), "said no") {
		t.Errorf("got %v, want the reason and no advice", err)
	}
}

// A quitter gives up at the page that the provider shows.
type quitter struct {
	oauthtest.User
	quit func()
}

func (q quitter) Visit(string) { q.quit() }

func TestALoginThatNeverCameBackNamesItsRedirectURI(t *testing.T) {
	ctx, quit := context.WithCancel(t.Context())
	defer quit()
	err := newRig(t).client(`{"client_id":"client"}`).Login(ctx, quitter{quit: quit})
	wantError(t, err, "interrupted; if the browser was told that the redirect URI http://127.0.0.1:")
	wantError(t, err, "add `redirect_host = \"localhost\"`")
}

func TestTheLineToAddIsExactButHoldsNoKey(t *testing.T) {
	c := clientFor(t, t.TempDir(), "https://mcp.invalid/login/s3cret", "{}")
	for address, want := range map[string]string{
		"https://login.invalid/{tenantid}/v2.0": `"https://login.invalid/{tenantid}/v2.0"`,
		"https://mcp.invalid/s3cret":            `"https://mcp.invalid/..."`,
		"api://app/${x}\u009b":                  `"api://app/$${x}\u009b"`,
	} {
		if got := c.literal(address); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestUseIDToken(t *testing.T) {
	r := newRig(t)
	wantError(t, r.client(`{"use_id_token":true}`).Login(t.Context(), oauthtest.User{TB: t}), "gave no ID token")
	query := r.onAuthorize("code=1")
	r.Override("/token", oauthtest.JSON(200, `{"access_token":"access","id_token":"identity"}`))
	for _, c := range [][3]string{{"{}", "access", ""}, {`{"use_id_token":true}`, "identity", "openid"}} {
		r.loginWith(c[0])
		if token, _ := r.client(c[0]).Token(t.Context()); token != c[1] || query.Get("scope") != c[2] {
			t.Errorf("%s: got the token %q for the scope %q", c[0], token, query.Get("scope"))
		}
	}
}

func TestAllowHTTPCoversOnlyTheServersOrigin(t *testing.T) {
	wantError(t, clientFor(t, t.TempDir(), "http://mcp.invalid/mcp", "{}").Login(t.Context(), nil), "add `allow_http = true`")
	c := clientFor(t, t.TempDir(), "http://mcp.invalid/mcp", `{"allow_http":true}`)
	for address, allowed := range map[string]bool{"http://mcp.invalid/token": true, "http://login.invalid/token": false, "http://a.localhost/": false} {
		if _, err := c.checkURL(address); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestRevoke(t *testing.T) {
	r := newRig(t)
	login := r.loginWith("{}") // As in an older file, it has no revocation endpoint.
	wantError(t, r.client("{}").Revoke(t.Context(), *login), "offers no revocation")
	r.Override(metadataPath, r.Metadata("revocation_endpoint", r.URL+"/revoke"))
	r.Override("/revoke", oauthtest.JSON(503, "not "+login.Refresh))
	wantError(t, r.client("{}").Revoke(t.Context(), *login), "/revoke: the answer was 503 Service Unavailable: not ***")

	forms := r.onForm("/revoke", func(req *http.Request) (int, string) {
		if req.PostFormValue("token") == login.Access {
			return 400, `{"error":"unsupported_token_type"}`
		}
		return 200, ""
	})
	if err := r.client("{}").Revoke(t.Context(), *login); err != nil || len(*forms) != 2 || (*forms)[0].Get("token") != login.Refresh {
		t.Errorf("got %v after %v", err, *forms)
	}
}
