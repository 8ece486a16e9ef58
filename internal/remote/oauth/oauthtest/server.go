// Package oauthtest is a strict authorization server for tests, which also
// guards an MCP endpoint. Its user agrees to everything.
package oauthtest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"
)

// Secret begins every token, code and client secret that the server issues.
const Secret = "s3cret"

// A Server serves MCP at /mcp and OAuth beside it. Refresh tokens work once.
type Server struct {
	*httptest.Server

	mu        sync.Mutex
	overrides map[string]http.HandlerFunc
	codes     map[string]url.Values // the request that each was issued for
	access    map[string]string     // scopes by token
	refresh   map[string]string
	grants    []string
	lifetime  int
}

// New passes requests with a valid token to mcp. needs returns the scope that a
// request takes.
func New(t testing.TB, mcp http.Handler, needs func(*http.Request) string) *Server {
	s := &Server{
		overrides: map[string]http.HandlerFunc{}, codes: map[string]url.Values{},
		access: map[string]string{}, refresh: map[string]string{}, lifetime: 3600,
	}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		override := s.overrides[r.URL.Path]
		s.mu.Unlock()
		switch {
		case override != nil:
			override(w, r)
		case r.URL.Path != "/mcp":
			s.serveOAuth(w, r)
		case s.admit(w, r, needs(r)):
			mcp.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// Override replaces what is served at a path; nil restores it.
func (s *Server) Override(path string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.overrides[path] = handler
}

// SetLifetime sets expires_in for later tokens.
func (s *Server) SetLifetime(seconds int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lifetime = seconds
}

// Expire ends all access tokens.
func (s *Server) Expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.access)
}

// Revoke ends all tokens.
func (s *Server) Revoke() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.access)
	clear(s.refresh)
}

// Grants returns the grant type of each token request so far, joined by spaces.
func (s *Server) Grants() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.grants, " ")
}

// JSON returns a handler with a fixed answer.
func JSON(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// Metadata returns the authorization server's, with names and values changed.
func (s *Server) Metadata(changes ...string) http.HandlerFunc {
	members := map[string]string{
		"issuer": s.URL, "authorization_endpoint": s.URL + "/authorize",
		"token_endpoint": s.URL + "/token", "registration_endpoint": s.URL + "/register",
	}
	for pair := range slices.Chunk(changes, 2) {
		members[pair[0]] = pair[1]
	}
	object, _ := json.Marshal(members)
	return JSON(http.StatusOK, `{"code_challenge_methods_supported":["S256"],`+string(object[1:]))
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request, scope string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	scopes, valid := s.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	status, problem := http.StatusUnauthorized, ""
	switch {
	case scope == "" || slices.Contains(strings.Fields(scopes), scope):
		return true
	case valid:
		status, problem = http.StatusForbidden, "insufficient_scope"
	}
	w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error=%q, scope=%q, resource_metadata="%s/resource"`, problem, scope, s.URL))
	w.WriteHeader(status)
	return false
}

func (s *Server) serveOAuth(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r.URL.Path {
	case "/resource":
		JSON(http.StatusOK, fmt.Sprintf(`{"resource":"%s/mcp","authorization_servers":[%q]}`, s.URL, s.URL))(w, r)
	case "/.well-known/oauth-authorization-server":
		s.Metadata()(w, r)
	case "/register":
		JSON(http.StatusCreated, `{"client_id":"client","client_secret":"`+Secret+`"}`)(w, r)
	case "/authorize":
		query, code := r.URL.Query(), Secret+rand.Text()
		s.codes[code] = query
		http.Redirect(w, r, query.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": query["state"]}.Encode(), http.StatusFound)
	case "/token":
		s.token(r)(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (s *Server) token(r *http.Request) http.HandlerFunc {
	grant, proof := r.PostFormValue("grant_type"), cmp.Or(r.PostFormValue("code"), r.PostFormValue("refresh_token"))
	s.grants = append(s.grants, grant)
	if _, secret, _ := r.BasicAuth(); secret != Secret {
		return JSON(http.StatusUnauthorized, `{"error":"invalid_client","error_description":"wrong: `+secret+`"}`)
	}
	scopes, valid := r.PostFormValue("scope"), grant == "client_credentials"
	switch request := s.codes[proof]; grant {
	case "authorization_code":
		scopes = request.Get("scope")
		valid = request.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) &&
			request.Get("redirect_uri") == r.PostFormValue("redirect_uri")
	case "refresh_token":
		scopes, valid = s.refresh[proof]
	}
	delete(s.codes, proof)
	delete(s.refresh, proof)
	if !valid || r.PostFormValue("resource") != s.URL+"/mcp" {
		return JSON(http.StatusBadRequest, `{"error":"invalid_grant"}`)
	}
	access, refresh := Secret+rand.Text(), Secret+rand.Text()
	s.access[access], s.refresh[refresh] = scopes, scopes
	return JSON(http.StatusOK, fmt.Sprintf(`{"token_type":"Bearer","access_token":%q,"refresh_token":%q,"expires_in":%d}`, access, refresh, s.lifetime))
}
