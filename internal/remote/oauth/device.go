package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/printable"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
)

const (
	deviceGrant = "urn:ietf:params:oauth:grant-type:device_code"

	// pollStep is the default interval, and what each slow_down adds to it.
	pollStep    = 5 * time.Second
	minPoll     = time.Second
	maxUserCode = 100
)

// authorizeDevice has the user enter a code on any machine (RFC 8628).
func (c *Client) authorizeDevice(ctx context.Context, a *authority, login *logins.Login, user User) error {
	if a.DeviceEndpoint == "" {
		return fmt.Errorf("%s does not offer the device grant; log in without it, and paste the address at which the browser ends", c.server.Show(a.Issuer))
	}
	// Many registrars want a redirect URI even of a client that has no use for one.
	if _, err := c.identify(ctx, a, login, "http://"+loopbackIPv4+redirectPath); err != nil {
		return err
	}
	answer, err := c.post(ctx, &login.Client, "asking %s for a code", a.DeviceEndpoint, c.opening(login))
	if err != nil {
		return err
	}
	deviceCode, userCode := answer.Get("device_code").Text(), scalar(answer.Get("user_code"))
	if deviceCode == "" || userCode == "" {
		return fmt.Errorf("%s gave no code", c.server.Show(a.DeviceEndpoint))
	}
	// The last name is Google's.
	page, err := c.checkURL(cmp.Or(answer.Get("verification_uri_complete").Text(), answer.Get("verification_uri").Text(), answer.Get("verification_url").Text()))
	if err != nil {
		return fmt.Errorf("the page for the code from %s: %w", c.server.Show(a.DeviceEndpoint), err)
	}
	page.User = nil
	user.Confirm(inert(page.String()), printable.Line(userCode, maxUserCode))

	form := url.Values{"grant_type": {deviceGrant}, "device_code": {deviceCode}}
	setIfGiven(form, "resource", login.Resource)
	interval := max(cmp.Or(seconds(answer.Get("interval")), pollStep), minPoll)
	return c.poll(ctx, login, form, interval, min(cmp.Or(seconds(answer.Get("expires_in")), userPatience), userPatience))
}

// poll outlasts an outage, since the user may be half way through.
func (c *Client) poll(ctx context.Context, login *logins.Login, form url.Values, interval, patience time.Duration) error {
	late := time.After(patience)
	var outage error
	for {
		select {
		case <-time.After(interval):
		case <-late:
			return errors.Join(fmt.Errorf("the code was not confirmed within %s", patience), outage)
		case <-ctx.Done():
			return errInterrupted
		}
		err := c.requestTokens(ctx, login, form)
		outage = nil
		switch r, refused := errors.AsType[*refusal](err); {
		case refused && r.code == "authorization_pending":
		case refused && r.code == "slow_down":
			interval += pollStep
		case refused && !r.isLasting(), errors.Is(err, errNoAnswer):
			interval, outage = interval+pollStep, err
		default:
			return err
		}
	}
}
