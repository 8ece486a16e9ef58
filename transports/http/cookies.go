package http

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path"
	"slices"
	"sync"
)

const (
	maxCookies    = 64
	maxCookieSize = 8 << 10
)

// A jar holds the cookies by which a balancer keeps a session on one node. It is
// one connection's, and so sees one origin and ends with the session.
type jar struct {
	cookies *cookiejar.Jar

	mu sync.Mutex
	// kept bounds cookies, which has no bound of its own. The oldest is first.
	kept []cookieID
	// login is the id of the one that the cookies were given to, if any.
	login string
}

type cookieID struct{ name, path string }

func newJar() *jar {
	cookies, _ := cookiejar.New(nil) // It has no error to return.
	return &jar{cookies: cookies}
}

// addTo lets a cookie from the headers setting stand.
func (j *jar) addTo(req *http.Request) {
	for _, cookie := range j.cookies.Cookies(req.URL) {
		if _, err := req.Cookie(cookie.Name); err != nil {
			req.AddCookie(cookie)
		}
	}
}

func (j *jar) takeFrom(target *url.URL, resp *http.Response) {
	for _, cookie := range resp.Cookies() {
		if len(cookie.Raw) <= maxCookieSize {
			j.keep(target, cookie)
		}
	}
}

func (j *jar) keep(target *url.URL, cookie *http.Cookie) {
	cookie.Domain = "" // Behind a proxy or a tunnel it names another host.
	if !path.IsAbs(cookie.Path) {
		cookie.Path = "/"
	}
	id := cookieID{cookie.Name, cookie.Path}

	j.mu.Lock()
	defer j.mu.Unlock()
	j.cookies.SetCookies(target, []*http.Cookie{cookie})
	j.kept = append(slices.DeleteFunc(j.kept, func(other cookieID) bool { return other == id }), id)
	if oldest := j.kept[0]; len(j.kept) > maxCookies {
		j.expire(target, oldest)
		j.kept = j.kept[1:]
	}
}

// passTo empties the jar if it was another login's. A cookie may stand for the
// user, and would outlast a logout.
func (j *jar) passTo(origin *url.URL, login string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.login != "" && j.login != login {
		for _, id := range j.kept {
			j.expire(origin, id)
		}
		j.kept = nil
	}
	j.login = login
}

func (j *jar) expire(origin *url.URL, id cookieID) {
	j.cookies.SetCookies(origin, []*http.Cookie{{Name: id.name, Path: id.path, MaxAge: -1}})
}
