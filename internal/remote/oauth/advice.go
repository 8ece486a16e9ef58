package oauth

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

// toAdd names a line for the oauth block, and its flag. value is HCL.
func toAdd(key, value string) string {
	flag := "--oauth-" + strings.ReplaceAll(key, "_", "-")
	if value != "true" {
		flag += "=" + shellWord(strings.Trim(value, `"`))
	}
	return fmt.Sprintf("add `%s = %s` to the oauth block, or pass %s", key, value, flag)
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
