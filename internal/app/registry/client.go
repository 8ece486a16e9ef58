// Package registry reads an MCP registry, in version 0.1 of its API, and turns an
// entry into a server.
//
// An entry is a stranger's text. It may choose a package and that package's own
// arguments and variables, but not the program that runs it.
package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/version"
)

const (
	// URLVariable names another registry than the official one.
	URLVariable = "MCPHERD_REGISTRY_URL"
	officialURL = "https://registry.modelcontextprotocol.io"

	// pageLimit is generous, since a page of the official registry can take 20 s.
	pageLimit   = 60 * time.Second
	maxPageSize = 16 << 20
	pageLength  = 100
	maxPages    = 50
)

// ErrNotFound reports a name or version that the registry lacks.
var ErrNotFound = errors.New("the registry has no such server or version")

// A Client reads one registry.
type Client struct{ base *url.URL }

// NewClient takes an address, or "" for the official registry.
func NewClient(address string) (Client, error) {
	base, err := url.Parse(strings.TrimSpace(cmp.Or(address, officialURL)))
	if err != nil || !isSecure(base) {
		return Client{}, errors.New("the registry's address must start with https://, or be on this machine")
	}
	base.Path, base.RawPath = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), "/v0.1"), ""
	return Client{base}, nil
}

type response struct {
	Server Server `json:"server"`
	Meta   struct {
		Official struct {
			Status  string `json:"status"`
			Message string `json:"statusMessage"`
		} `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

func (r response) server() Server {
	r.Server.Status, r.Server.StatusMessage = cmp.Or(r.Meta.Official.Status, Active), r.Meta.Official.Message
	return r.Server
}

// Search returns the latest version of up to limit servers with word in their name,
// and whether there are more. With an error, it returns those found before it.
func (c Client) Search(ctx context.Context, word string, limit int) (found []Server, more bool, err error) {
	query := url.Values{"search": {word}, "version": {"latest"}, "limit": {fmt.Sprint(min(limit, pageLength))}}
	for range maxPages {
		var page struct {
			Servers  []json.RawMessage `json:"servers"`
			Metadata struct {
				NextCursor string `json:"nextCursor"`
			} `json:"metadata"`
		}
		if err := c.get(ctx, "/v0.1/servers?"+query.Encode(), &page); err != nil {
			return found, false, err
		}
		for _, raw := range page.Servers {
			// One odd entry must not hide the others.
			if r := (response{}); json.Unmarshal(raw, &r) == nil && r.server().Status != Deleted {
				found = append(found, r.server())
			}
		}
		next := page.Metadata.NextCursor
		if next == "" || next == query.Get("cursor") || len(found) >= limit {
			return found[:min(len(found), limit)], len(found) > limit || len(found) == limit && next != "", nil
		}
		query.Set("cursor", next)
	}
	return found, true, nil
}

// Get takes a name, or name@version.
func (c Client) Get(ctx context.Context, reference string) (Server, error) {
	name, wanted, _ := strings.Cut(reference, "@")
	var r response
	err := c.get(ctx, "/v0.1/servers/"+url.QueryEscape(name)+"/versions/"+url.QueryEscape(cmp.Or(wanted, "latest")), &r)
	switch server := r.server(); {
	case errors.Is(err, ErrNotFound), err == nil && server.Status == Deleted:
		return Server{}, fmt.Errorf("%w: %s; see mcpherd search", ErrNotFound, reference)
	case err == nil && (!strings.EqualFold(server.Name, name) || wanted != "" && wanted != "latest" && server.Version != wanted):
		return Server{}, fmt.Errorf("the registry answered with %.200q, version %.100q, for %s", server.Name, server.Version, reference)
	default:
		return server, err
	}
}

func (c Client) get(ctx context.Context, path string, into any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, pageLimit, fmt.Errorf("it did not answer within %s", pageLimit))
	defer cancel()
	body, err := c.fetch(ctx, path)
	if err == nil && json.Unmarshal(body, into) != nil {
		err = errors.New("its answer is not what an MCP registry gives")
	}
	if err != nil {
		return fmt.Errorf("the registry at %s: %w", c.base.Host, cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

func (c Client) fetch(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base.String()+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "mcpherd/"+version.String())
	client := http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Scheme != "https" && next.URL.Host != c.base.Host || !isSecure(next.URL) || len(via) >= 10 {
			return errors.New("it redirects too often, or away from https")
		}
		return nil
	}}
	reply, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // Its URL may have a login in it.
	} else if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	switch {
	case reply.StatusCode == http.StatusNotFound:
		return nil, ErrNotFound
	case reply.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("it answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxPageSize+1))
	if len(body) > maxPageSize {
		return nil, fmt.Errorf("its answer is over the limit of %d bytes", maxPageSize)
	}
	return body, err
}

func isSecure(address *url.URL) bool {
	host := address.Hostname()
	return address.Scheme == "https" && host != "" || address.Scheme == "http" && (host == "localhost" || net.ParseIP(host).IsLoopback())
}
