package oauth

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

const maxLiteral = 300

// toAdd names a line for the oauth block, and its flag. value is HCL.
func toAdd(key, value string) string {
	flag := "--oauth-" + strings.ReplaceAll(key, "_", "-")
	if value != "true" {
		flag += "=" + shellWord(strings.Trim(value, `"`))
	}
	return fmt.Sprintf("add `%s = %s` to the oauth block, or pass %s", key, value, flag)
}

// literal writes a server's address as an HCL string: to the letter, as Entra ID's
// {tenantid} needs, unless it has something to hide.
func (c *Client) literal(address string) string {
	if shown := c.server.Show(address); remote.IsRedacted(shown) || strings.ContainsAny(address, "?@") || len(address) > maxLiteral {
		address = shown
	}
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(strconv.Quote(address))
}

// adviseOnRedirect is for a login that never came back. A provider tells only the
// browser that it does not know a redirect URI.
func (c *Client) adviseOnRedirect(err error, uri *url.URL) error {
	switch {
	case c.settings.ClientID == "":
		return err
	case c.settings.RedirectHost == "":
		return fmt.Errorf("%w; if the browser was told that the redirect URI %s is wrong, see redirect_port and redirect_path, or %s", err, uri, toAdd("redirect_host", `"localhost"`))
	}
	return fmt.Errorf("%w; if the browser was told that the redirect URI %s is wrong, see redirect_port and redirect_path", err, uri)
}

// advise adds the setting that may get round a refused login.
func (c *Client) advise(err error, login *logins.Login) error {
	switch r, ok := errors.AsType[*refusal](err); {
	case !ok:
	case r.mentions("redirect") && c.settings.RedirectHost == "":
		return fmt.Errorf("%w; if the client is registered with localhost, %s", err, toAdd("redirect_host", `"localhost"`))
	case r.isAboutResource() && login.Resource != "":
		return fmt.Errorf("%w; if it takes no resource parameter, %s", err, toAdd("send_resource", "false"))
	}
	return err
}

func (r *refusal) isAboutResource() bool {
	return r.code == "invalid_target" || r.code != "access_denied" && r.mentions("resource")
}

func (r *refusal) mentions(word string) bool {
	return strings.Contains(strings.ToLower(r.code+" "+r.reason), word)
}
