package http

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mcpherd/mcpherd/shared"
)

func TestARefusalSaysWhyWithoutWhatItEchoes(t *testing.T) {
	for name, tt := range map[string]struct {
		handler http.HandlerFunc
		want    shared.Failure
	}{
		"challenge": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token", error_description="wrong audience"`)
			w.WriteHeader(http.StatusUnauthorized)
		}, shared.Failure{Kind: shared.NeedsLogin, NotRun: true, Message: "(it said: wrong audience)"}},
		"JSON": {func(w http.ResponseWriter, r *http.Request) {
			reply(w, http.StatusForbidden, mediaJSON, `{"error":{"message":"no seat for `+r.Header.Get("Authorization")+`"}}`)
		}, shared.Failure{NotRun: true, Message: "(it said: no seat for Basic ***)"}},
		"text": {func(w http.ResponseWriter, r *http.Request) {
			reply(w, http.StatusNotFound, "text/plain", "Cannot POST "+r.RequestURI)
		}, shared.Failure{Kind: shared.Rejected, NotRun: true, Message: "(it said: Cannot POST /s/***/mcp?key=***)"}},
		"redirect": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/moved"+r.RequestURI, http.StatusFound)
		}, shared.Failure{Message: "/moved/s/.../mcp with 302"}},
		"endless body": {func(w http.ResponseWriter, r *http.Request) {
			reply(w, http.StatusForbidden, "text/plain", secret)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}, shared.Failure{NotRun: true, Message: "access is denied"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := connect(t, serve(t, withSession(func(w http.ResponseWriter, r *http.Request, _ string) { tt.handler(w, r) })).URL+"/s/"+secret+"-path", legacy)
			p.expectFailure(p.send(ping), tt.want)
		})
	}
}

func TestAJSONRPCRefusalLosesWhatItEchoes(t *testing.T) {
	for _, c := range [][2]string{
		{`{"code":-32000,"message":"no route for URI","data":{"uri":"URI"}}`, `{"code":-32000,"message":"no route for /mcp?key=***"}`},
		{`{"code":-32000,"message":"no","data":{"seats":0}}`, `{"code":-32000,"message":"no","data":{"seats":0}}`},
	} {
		p := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			reply(w, http.StatusNotFound, mediaJSON, `{"jsonrpc":"2.0","id":null,"error":`+strings.ReplaceAll(c[0], "URI", r.RequestURI)+"}")
		}).URL, modern)
		p.expect(p.send(ping), c[1])
	}
}

func TestARefusedHandshakeLosesWhatItEchoes(t *testing.T) {
	p := connect(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, mediaJSON, `{"jsonrpc":"2.0","id":0,"error":{"code":-32000,"message":"bad key `+secret+`"}}`)
	}).URL, "")
	p.expect(p.send(initialize), `"bad key ***"`)
}
