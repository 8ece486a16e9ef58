package registry

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpherd/mcpherd/internal/app/clients/dialect"
)

// RemoteKind stands beside the types of package in [Server.Kinds].
const RemoteKind = "remote"

// maxInputs bounds the arguments, variables or headers of one entry.
const maxInputs = 200

// Entry returns the server as the first of its packages that may be run, or else as
// its remote. A kind, if given, is the only one considered.
func (s Server) Entry(kind string, form *Form) (*dialect.Entry, error) {
	var refusals []string
	for _, p := range s.Packages {
		if kind != "" && kind != p.Type {
			continue
		}
		launch, err := p.launch()
		if err == nil {
			return form.finish(launch.entry(form))
		}
		refusals = append(refusals, fmt.Sprintf("its %.20q package %v", p.Type, err))
	}
	// The newer protocol goes first.
	for _, transport := range []string{"streamable-http", "sse"} {
		if i := slices.IndexFunc(s.Remotes, func(r Remote) bool { return r.Type == transport }); i >= 0 && (kind == "" || kind == RemoteKind) {
			return form.finish(s.Remotes[i].entry(form))
		}
	}
	if len(refusals) == 0 {
		return nil, fmt.Errorf("%s is not offered in a way that fits; it has %q", s.Name, s.Kinds())
	}
	return nil, fmt.Errorf("%s cannot be added from the registry: %s. If you trust it, give its command: mcpherd add NAME -- COMMAND", s.Name, strings.Join(refusals, "; "))
}

func (r Remote) entry(form *Form) (*dialect.Entry, error) {
	if len(r.Headers) > maxInputs {
		return nil, fmt.Errorf("it has more than %d headers", maxInputs)
	}
	address, err := form.fill("URL", Input{Value: r.URL, Variables: r.Variables, Required: true})
	if err != nil {
		return nil, err
	}
	e := &dialect.Entry{URL: address[0], SSE: r.Type == "sse"}
	// A secret or a stand-in in it may be anything, so its start has to tell.
	if parsed, err := url.Parse(e.URL.Written); !strings.HasPrefix(e.URL.Written, "https://") && !form.Preview && (err != nil || !isSecure(parsed)) {
		return nil, errors.New("its URL must start with https://")
	}
	for _, header := range r.Headers {
		if !httpguts.ValidHeaderFieldName(header.Name) {
			return nil, fmt.Errorf("%.100q cannot name a header", header.Name)
		}
		values, err := form.fill(header.Name, header)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			e.Headers = append(e.Headers, dialect.Pair{Name: header.Name, Value: value})
		}
	}
	return e, nil
}
