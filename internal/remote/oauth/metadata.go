package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	wellKnownResource = "/.well-known/oauth-protected-resource"
	wellKnownOAuth    = "/.well-known/oauth-authorization-server"
	wellKnownOpenID   = "/.well-known/openid-configuration"
)

// resourceMetadata is what we use of RFC 9728. No other member can spoil a login.
type resourceMetadata struct {
	Resource words `json:"resource"` // GitLab sends a list.
	Issuers  words `json:"authorization_servers"`
	Scopes   words `json:"scopes_supported"`
}

// issuerMetadata is what we use of RFC 8414.
type issuerMetadata struct {
	Issuer                string `json:"issuer"`
	AuthorizationEndpoint string `json:"authorization_endpoint"`
	DeviceEndpoint        string `json:"device_authorization_endpoint"`
	RegistrationEndpoint  string `json:"registration_endpoint"`
	RevocationEndpoint    string `json:"revocation_endpoint"`
	TokenEndpoint         string `json:"token_endpoint"`

	Scopes      words `json:"scopes_supported"`
	AuthMethods words `json:"token_endpoint_auth_methods_supported"`
	PKCEMethods words `json:"code_challenge_methods_supported"`

	TakesClientDocuments truth `json:"client_id_metadata_document_supported"`
	NamesItselfInAnswers truth `json:"authorization_response_iss_parameter_supported"`
}

// words are a list of strings, or one string with spaces between them.
type words []string

func (w *words) UnmarshalJSON(data []byte) error {
	if value := rawjson.Value(data); value.IsString() {
		*w = strings.Fields(value.Text())
		return nil
	}
	return json.Unmarshal(data, (*[]string)(w))
}

// A truth is true, with or without quotes.
type truth bool

func (t *truth) UnmarshalJSON(data []byte) error {
	*t = strings.Trim(string(data), `"`) == "true"
	return nil
}

// A missingError says what was found in each place where metadata could have been.
type missingError []string

func (e missingError) Error() string { return strings.Join(e, "; ") }

func isMissing(err error) bool { return errors.As(err, new(missingError)) }

func (c *Client) fetchResource(ctx context.Context, metadataURL string) (metadata resourceMetadata, err error) {
	origin := originOf(c.server.URL)
	err = c.fetchFirst(ctx, &metadata, []string{"resource", "authorization_servers"},
		metadataURL, origin+wellKnownResource+pathOf(c.server.URL), origin+wellKnownResource)
	return metadata, err
}

func (c *Client) fetchIssuer(ctx context.Context, issuer string) (metadata issuerMetadata, err error) {
	u, err := c.checkURL(issuer)
	if err != nil {
		return metadata, fmt.Errorf("the authorization server of %s: %w", c.server, err)
	}
	origin, path := originOf(u), pathOf(u)
	err = c.fetchFirst(ctx, &metadata, []string{"issuer", "token_endpoint"},
		origin+wellKnownOAuth+path, origin+wellKnownOpenID+path, origin+path+wellKnownOpenID)
	if isMissing(err) {
		err = fmt.Errorf("the authorization server %s publishes no metadata: %w", c.server.Show(issuer), err)
	}
	return metadata, err
}

// fetchFirst reads the first document that has one of the marks; many sites answer
// every path with something. An outage is no [missingError], lest a fallback be
// taken for the server's choice.
func (c *Client) fetchFirst(ctx context.Context, into any, marks []string, addresses ...string) error {
	var missing missingError
	for i, address := range addresses {
		if address == "" || slices.Contains(addresses[:i], address) {
			continue
		}
		document, err := c.send(ctx, request{purpose: "fetching %s", address: address})
		switch r, refused := errors.AsType[*refusal](err); {
		case refused && !isOutage(r.status):
			missing = append(missing, r.message)
		case err != nil:
			return err
		case !slices.ContainsFunc(marks, func(name string) bool { return document.Get(name).Exists() }):
			missing = append(missing, c.server.Show(address)+" holds something else")
		default:
			if err := json.Unmarshal(document, into); err != nil {
				return fmt.Errorf("reading %s: %w", c.server.Show(address), err)
			}
			return nil
		}
	}
	return missing
}
