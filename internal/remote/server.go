// Package remote turns the http transport's settings into what it takes to
// reach the server. The transport and the login command share it.
package remote

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
)

// Settings mirrors the http transport's schema.
type Settings struct {
	URL        string            `json:"url"`
	Headers    map[string]string `json:"headers"`
	HeaderFile string            `json:"header_file"`
	// SSE is nil if the kind of server is to be detected.
	SSE        *bool  `json:"sse"`
	CAFile     string `json:"ca_file"`
	ClientCert string `json:"client_cert"`
	ClientKey  string `json:"client_key"`
	OAuth      OAuth  `json:"oauth"`
	// LoginCommand is what a user who must log in is told to run.
	LoginCommand string `json:"login_command"`
}

// A Server is checked settings. Printing it shows no secret.
type Server struct {
	URL *url.URL
	// Header goes with every request to the server's origin, and no other.
	Header       http.Header
	Pool         *http.Transport
	SSE          *bool
	OAuth        OAuth
	LoginCommand string
}

// Parse checks the settings, and reads the files that they name.
func Parse(raw json.RawMessage, log io.Writer) (*Server, error) {
	var s Settings
	if err := json.Unmarshal(raw, &s); err != nil {
		return nil, fmt.Errorf("reading the http settings: %w", err)
	}
	address, urlErr := ParseURL(s.URL)
	header, headerErr := s.header()
	tlsConfig, tlsErr := s.tlsConfig()
	if err := errors.Join(urlErr, headerErr, tlsErr, s.OAuth.check()); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if isManaged(name) {
			header.Del(name)
			_, _ = fmt.Fprintf(log, "ignoring the header %s, which the transport sets itself\n", name)
		}
	}
	if header.Get("Authorization") == "" {
		header.Del("Authorization") // An empty one would displace an OAuth client's.
	}
	if user := address.User; user != nil && header.Get("Authorization") == "" {
		password, _ := user.Password()
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), "mcpherd"))
	return &Server{URL: address, Header: header, Pool: newPool(tlsConfig), SSE: s.SSE, OAuth: s.OAuth, LoginCommand: s.LoginCommand}, nil
}

func (s *Server) String() string { return Redact(s.URL) }

// UsesOAuth is false if the settings bring credentials of their own.
func (s *Server) UsesOAuth() bool { return s.Header.Get("Authorization") == "" }
