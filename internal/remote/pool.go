package remote

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/textfile"
)

const (
	dialTimeout = 30 * time.Second
	// idleTimeout is just under the 5 s after which Node and uvicorn close an
	// idle connection. A POST that crossed such a close could not be repeated.
	idleTimeout = 4 * time.Second
	maxPEMSize  = 16 << 20
)

var errKeyAlone = errors.New("client_key needs client_cert")

func newPool(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:                  proxyFromEnvironment(),
		DialContext:            dial,
		TLSClientConfig:        config,
		TLSHandshakeTimeout:    dialTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConnsPerHost:    16,
		MaxResponseHeaderBytes: 1 << 20,
		ForceAttemptHTTP2:      true,
		// All streams share one HTTP/2 connection, so a dead one must be noticed.
		HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute},
	}
}

func (s Settings) tlsConfig() (*tls.Config, error) {
	roots, rootsErr := s.roots()
	certificates, certificatesErr := s.certificates()
	return &tls.Config{RootCAs: roots, Certificates: certificates}, errors.Join(rootsErr, certificatesErr)
}

// roots keeps the system's authorities, which the authorization server may need.
func (s Settings) roots() (*x509.CertPool, error) {
	if s.CAFile == "" {
		return nil, nil
	}
	pem, err := textfile.Read(s.CAFile, maxPEMSize)
	if err != nil {
		return nil, fmt.Errorf("ca_file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("ca_file: %s holds no certificate in PEM format", s.CAFile)
	}
	return roots, nil
}

func (s Settings) certificates() ([]tls.Certificate, error) {
	switch {
	case s.ClientCert == "" && s.ClientKey != "":
		return nil, errKeyAlone
	case s.ClientCert == "":
		return nil, nil
	}
	certificate, err := textfile.Read(s.ClientCert, maxPEMSize)
	if err != nil {
		return nil, fmt.Errorf("client_cert: %w", err)
	}
	keyFile := cmp.Or(s.ClientKey, s.ClientCert)
	key, err := textfile.Read(keyFile, maxPEMSize)
	if err != nil {
		return nil, fmt.Errorf("client_key: %w", err)
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("client_cert: %s must hold a PEM certificate, and %s its unencrypted key (see client_key): %w", s.ClientCert, keyFile, err)
	}
	return []tls.Certificate{pair}, nil
}
