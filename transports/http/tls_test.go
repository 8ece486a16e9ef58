package http

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/shared"
)

func TestCertificates(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, mediaJSON, pong)
	}))
	// Under TLS 1.2, a missing client certificate fails the handshake itself.
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)

	save := func(content string) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		if err := os.WriteFile(path, []byte("\uFEFF"+strings.ReplaceAll(content, "\n", "\r\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	der, _ := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	certPEM := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	cert, key := save(certPEM), save(keyPEM)
	settings := func(ca, cert, key string) string {
		raw, _ := json.Marshal(remote.Settings{URL: server.URL + "/mcp", CAFile: ca, ClientCert: cert, ClientKey: key})
		return string(raw)
	}

	for _, good := range []string{settings(cert, cert, key), settings(cert, save(keyPEM+certPEM), "")} {
		p := connectWith(t, "", good)
		p.expect(p.send(ping), pong)
	}
	for refused, want := range map[string]string{settings("", cert, key): "name it in ca_file", settings(cert, "", ""): "tls: "} {
		p := connectWith(t, "", refused)
		p.expectFailure(p.send(ping), shared.Failure{Kind: shared.Unreachable, Message: want, NotRun: true})
	}
	for bad, want := range map[string]string{
		settings(key, "", ""): "holds no certificate", settings(cert+".missing", "", ""): "file.pem.missing",
		settings("", cert, ""): "unencrypted key", settings("", "", key): "needs client_cert",
	} {
		if _, err := (Transport{}).Connect(t.Context(), shared.ConnectRequest{Settings: []byte(bad)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", bad, err, want)
		}
	}
}
