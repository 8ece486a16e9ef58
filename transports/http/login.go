package http

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/mcpherd/mcpherd/internal/remote"
	"github.com/mcpherd/mcpherd/internal/remote/oauth"
	"github.com/mcpherd/mcpherd/shared"
)

// A login is a connection's use of OAuth.
type login struct {
	client *oauth.Client
	// command is what the user must run when no token will do.
	command string

	lastSent atomic.Pointer[string]
	// renewed gets a value when the server accepts a token that is new to it.
	renewed chan struct{}
}

func newLogin(server *remote.Server, req shared.ConnectRequest) *login {
	if !server.UsesOAuth() || req.StateDir == "" {
		return nil
	}
	return &login{
		client:  oauth.New(server, req.StateDir),
		command: cmp.Or(server.LoginCommand, oauth.LoginCommand(cmp.Or(req.Server, server.String()))),
		renewed: make(chan struct{}, 1),
	}
}

// doWithToken repeats a request once if its token was refused and a better one
// can be had without the user. A refused request has not run.
func (e *endpoint) doWithToken(ctx context.Context, req request) (*http.Response, *shared.Failure) {
	l := e.login
	token, err := l.client.Token(ctx)
	if err != nil {
		return nil, e.noToken(err)
	}
	for repeated := false; ; repeated = true {
		if last := l.lastSent.Load(); last == nil || *last != token {
			e.jar.passTo(e.URL, l.client.LoginID())
		}
		if token != "" {
			req.header.Set("Authorization", "Bearer "+token)
		}
		resp, failure := e.follow(ctx, req)
		if failure != nil {
			return nil, failure
		}
		challenge, refused := oauth.ChallengeOf(resp)
		l.noteSent(token, refused)
		if !refused {
			return resp, nil
		}
		refusal := e.explain(e.needsLogin(resp), resp)
		_ = resp.Body.Close()

		if !repeated {
			token, err = l.client.Replace(ctx, token, challenge)
			if err == nil {
				continue
			}
			if !errors.Is(err, oauth.ErrNeedsLogin) {
				return nil, e.noToken(err)
			}
			if refresh, ok := errors.AsType[*oauth.RefreshError](err); ok {
				refusal.Message += " (the login could not be renewed: " + refresh.Reason + ")"
			}
		}
		if err := l.client.Remember(ctx, challenge); err != nil {
			return nil, e.noToken(err)
		}
		return nil, refusal
	}
}

func (e *endpoint) noToken(err error) *shared.Failure {
	return notRun(failf(shared.Other, "no token for %s: %v", e, err))
}

func (l *login) noteSent(token string, refused bool) {
	if last := l.lastSent.Swap(&token); !refused && last != nil && *last != token {
		select {
		case l.renewed <- struct{}{}:
		default:
		}
	}
}

func (e *endpoint) needsLogin(resp *http.Response) *shared.Failure {
	need := "a login"
	switch {
	case e.OAuth.Grant == remote.ClientCredentials:
		return notRun(failf(shared.Other, "%s answered %s to a new token; check the oauth block, and what its client may do", e, statusOf(resp)))
	case resp.StatusCode == http.StatusForbidden:
		need = "a login with more scopes"
	case resp.Header.Get("WWW-Authenticate") == "":
		need = "a key in the headers setting, or a login"
	}
	return notRun(failf(shared.NeedsLogin, "%s answered %s and needs %s; run `%s`", e, statusOf(resp), need, e.login.command))
}
