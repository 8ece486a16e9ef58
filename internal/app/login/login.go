// Package login is the work of the login and logout commands: which server a name
// stands for, logging in and out of it, and what is stored.
package login

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/mcpherd/mcpherd/internal/app/mcpclient"
	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/logins"
	"github.com/mcpherd/mcpherd/internal/remote/oauth"
)

// An Attempt is one login.
type Attempt struct {
	StateDir string
	// Settings are those of the http transport.
	Settings json.RawMessage
	// Device asks for the device grant, where the settings ask for a browser.
	Device bool
	User   oauth.User
	Log    io.Writer
}

// Run returns the new login. With [oauth.ErrNotOffered], that only names the server.
func (a Attempt) Run(ctx context.Context) (Entry, error) {
	server, err := remote.Parse(a.Settings, a.Log)
	switch {
	case err != nil:
		return Entry{}, err
	case !server.UsesOAuth():
		return Entry{}, fmt.Errorf("%s has an Authorization header or a password in its URL, which turns OAuth off", server)
	case a.Device && server.OAuth.Grant == remote.ClientCredentials:
		return Entry{}, fmt.Errorf("%s has the grant %s, which needs no device", server, remote.ClientCredentials)
	case a.Device:
		server.OAuth.Grant = remote.DeviceCode
	}
	client := oauth.New(server, a.StateDir)
	var probeErr error
	if !client.Challenged() {
		probeErr = mcpclient.Probe(ctx, a.StateDir, a.Settings)
	}
	err = client.Login(ctx, a.User)
	if errors.Is(err, oauth.ErrNotOffered) && probeErr != nil {
		return Entry{}, probeErr
	}
	record, readErr := logins.For(a.StateDir, server.URL.String(), server.OAuth.Account).Read()
	if err == nil {
		err = readErr
	}
	return entryOf(record), err
}
