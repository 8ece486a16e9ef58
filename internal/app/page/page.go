// Package page is the read-only page of `mcpherd ui`. It is a handler for the files
// of the page, and for the JSON that its script asks for.
package page

import (
	"context"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/app/control"
	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/base/printable"
)

//go:embed static
var static embed.FS

// policy lets the page load only its own files, and turn no text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

const (
	logLines = 500
	maxLog   = 256 << 10
)

// Options say what a page shows, and to whom.
type Options struct {
	// Address is the listener's, and the only Host that is answered.
	Address string
	// Token is the first segment of every path.
	Token    string
	StateDir string
	// Survey describes the hosts that run.
	Survey func(context.Context) (control.Survey, error)
}

// Handler serves the page at /TOKEN/.
func Handler(o Options) http.Handler {
	files, _ := fs.Sub(static, "static") // It is embedded.
	w := newWatch(o, time.Now())
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(files))
	routes.HandleFunc("GET /overview", func(out http.ResponseWriter, r *http.Request) {
		span, err := time.ParseDuration(r.FormValue("span"))
		if err != nil || span < time.Minute || span > longestSpan {
			http.Error(out, "span must be from 1m to 24h", http.StatusBadRequest)
			return
		}
		out.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(out).Encode(w.overview(r.Context(), span, time.Now())) // The page asks again.
	})
	routes.HandleFunc("GET /log", func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = out.Write([]byte(logOf(o.StateDir, r.FormValue("server"))))
	})
	return guard(o, http.StripPrefix("/"+o.Token, routes))
}

// guard also checks the Host, against a site that has pointed its name at loopback.
func guard(o Options, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		token, _, closed := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		isOurs := r.Host == o.Address || r.Host == strings.Replace(o.Address, "127.0.0.1", "localhost", 1)
		if !isOurs || !closed || subtle.ConstantTimeCompare([]byte(token), []byte(o.Token)) != 1 {
			http.Error(w, "Open the address that `mcpherd ui` printed.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// logOf returns the end of a server's log, or of one instance's.
func logOf(stateDir, server string) string {
	path, sieve := logs.Locate(stateDir, server)
	text, follower := logs.Follow(path)
	follower.Close()
	text = logs.LastLines(sieve.Pass(text), logLines)
	return printable.Text(string(text[max(0, len(text)-maxLog):]))
}
