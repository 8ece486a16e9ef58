package osv

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/process/environ"
	"github.com/mcpherd/mcpherd/internal/remote"
)

// URLVariable names a mirror's query endpoint.
const URLVariable = "MCPHERD_OSV_URL"

const (
	defaultURL    = "https://api.osv.dev/v1/query"
	maxPages      = 10
	maxPageSize   = 16 << 20
	maxAdvisories = 20
)

type service struct {
	url    string
	client *http.Client
}

type question struct {
	Package struct {
		Name      string `json:"name"`
		Ecosystem string `json:"ecosystem"`
	} `json:"package"`
	Version   string `json:"version,omitempty"`
	PageToken string `json:"page_token,omitempty"`
}

type page struct {
	Vulns []struct {
		ID        string `json:"id"`
		Withdrawn string `json:"withdrawn"`
	} `json:"vulns"`
	NextPageToken string `json:"next_page_token"`
}

func newService(env environ.Env) (*service, error) {
	endpoint := cmp.Or(env.Get(URLVariable), defaultURL)
	if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("malware_check: %s must be an http or https URL, such as %s", URLVariable, defaultURL)
	}
	proxyFor := remote.ProxyOf(env.Get)
	return &service{url: endpoint, client: &http.Client{
		Transport:     &http.Transport{Proxy: func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) }},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// query returns the ids of the malware advisories in force: with an error, those
// found so far.
func (s *service) query(ctx context.Context, r release) (ids []string, err error) {
	q := question{Version: r.version}
	q.Package.Name, q.Package.Ecosystem = r.name, r.ecosystem
	for range maxPages {
		p, err := s.fetch(ctx, q)
		if err != nil {
			return ids, err
		}
		for _, advisory := range p.Vulns {
			id := printable.Line(advisory.ID, 64)
			if strings.HasPrefix(id, "MAL-") && advisory.Withdrawn == "" && len(ids) < maxAdvisories && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
		q.PageToken = p.NextPageToken
		if q.PageToken == "" {
			return ids, nil
		}
	}
	return ids, fmt.Errorf("its list goes on for more than %d pages", maxPages)
}

func (s *service) fetch(ctx context.Context, q question) (p page, err error) {
	body, err := json.Marshal(q)
	if err != nil {
		return p, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return p, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := s.client.Do(req)
	if err != nil {
		return p, cmp.Or(errors.Unwrap(err), err) // The wrapper quotes the URL, which may hold a key.
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return p, fmt.Errorf("HTTP status %d", resp.StatusCode)
	}
	data, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxPageSize))
	if err != nil {
		return p, fmt.Errorf("reading a page of at most %d MiB: %w", maxPageSize>>20, err)
	}
	err = json.Unmarshal(data, &p)
	return p, err
}
