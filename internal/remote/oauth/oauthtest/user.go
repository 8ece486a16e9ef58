package oauthtest

import (
	"net/http"
	"testing"
)

// A User follows the address of a login as a browser would.
type User struct{ testing.TB }

// Visit goes to the address, and on to the redirect.
func (u User) Visit(address string) {
	resp, err := http.Get(address)
	if err != nil {
		u.Fatal(err)
	}
	_ = resp.Body.Close()
}

// Confirm goes to the address, which must hold the code.
func (u User) Confirm(address, _ string) { u.Visit(address) }

// Redirect returns where the address sends a browser, without going there.
func (u User) Redirect(address string) string {
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Get(address)
	if err != nil {
		u.Fatal(err)
	}
	_ = resp.Body.Close()
	return resp.Header.Get("Location")
}

// Pasted brings nothing.
func (User) Pasted() <-chan string { return nil }

// Tell fails the test.
func (u User) Tell(problem string) { u.Error(problem) }
