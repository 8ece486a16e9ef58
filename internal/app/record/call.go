package record

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// These bound the texts that a client or a server chooses, in bytes.
const (
	maxName = 256
	maxText = 1024
)

// A Call is one request that needed a server. It has no arguments and no result.
type Call struct {
	Version int `json:"v"`
	// Time is when it ended.
	Time      time.Time `json:"time"`
	Client    string    `json:"client"`
	ClientPID int       `json:"client_pid,omitempty"`
	Workspace string    `json:"workspace"`
	// Server is a label, and ServerName what clients call it, if that differs.
	Server     string `json:"server"`
	ServerName string `json:"server_name,omitempty"`
	Instance   string `json:"instance,omitempty"`
	Method     string `json:"method"`
	// Tool is the server's own name for the tool or prompt.
	Tool          string  `json:"tool"`
	Milliseconds  float64 `json:"duration_ms"`
	RequestBytes  int     `json:"request_bytes"`
	ResponseBytes int     `json:"response_bytes"`
	// Outcome is the reason of a [shared.EventCall].
	Outcome string `json:"outcome"`
	// Error is why there was no answer, in mcpherd's own words.
	Error string `json:"error,omitempty"`
}

func (c Call) stamp() (int, time.Time) { return c.Version, c.Time }

// Failed reports whether the call ended in an error, the server's or ours.
func (c Call) Failed() bool {
	return c.Outcome == shared.OutcomeError || c.Outcome == shared.OutcomeFailed
}

// Subject is the tool, or the method of any other call.
func (c Call) Subject() string {
	if c.Method == mcp.CallTool {
		return c.Tool
	}
	return strings.TrimSpace(c.Method + " " + c.Tool)
}

// appendCall encodes a [Call] by hand, since it is on every call's path.
func appendCall(line []byte, e *shared.Event, now time.Time) []byte {
	text := func(member, value string, limit int) {
		line = rawjson.AppendString(append(line, member...), value[:min(len(value), limit)])
	}
	number := func(member string, value int64) { line = strconv.AppendInt(append(line, member...), value, 10) }

	number(`{"v":`, version)
	line = append(now.UTC().AppendFormat(append(line, `,"time":"`...), time.RFC3339Nano), '"')
	text(`,"client":`, e.Client, maxName)
	number(`,"client_pid":`, int64(e.ClientPID))
	text(`,"workspace":`, e.Workspace, maxText)
	text(`,"server":`, e.Server, maxName)
	if e.ServerName != e.Server {
		text(`,"server_name":`, e.ServerName, maxName)
	}
	text(`,"instance":`, e.Instance, maxName)
	text(`,"method":`, e.Method, maxName)
	text(`,"tool":`, e.Tool, maxName)
	number(`,"duration_ms":`, e.Duration.Microseconds())
	line = append(line, "e-3"...)
	number(`,"request_bytes":`, int64(e.RequestSize))
	number(`,"response_bytes":`, int64(e.ResponseSize))
	text(`,"outcome":`, e.Reason, maxName)
	if e.Err != nil {
		text(`,"error":`, ownWords(e.Err), maxText)
	}
	return append(line, '}')
}

// ownWords leaves out what an error quotes of a server, which may repeat a call's arguments.
func ownWords(err error) string {
	text, _, _ := strings.Cut(err.Error(), "\n")
	if f, ok := errors.AsType[*shared.Failure](err); ok && f.Message != "" && !f.NotRun {
		text = strings.Replace(text, f.Message, "its transport reported a failure", 1)
	}
	return strings.TrimSuffix(text, "; its last output:")
}

// A Filter chooses calls. The zero value takes all.
type Filter struct {
	// Server is a label, a name or an instance's id.
	Server string
	// Client is a pid, or any part of a product's name, in any case.
	Client string
	Failed bool
}

func (f Filter) takes(c Call) bool {
	return (!f.Failed || c.Failed()) &&
		(f.Server == "" || f.Server == c.Server || f.Server == c.ServerName || f.Server == c.Instance) &&
		(f.Client == "" || f.Client == strconv.Itoa(c.ClientPID) || strings.Contains(strings.ToLower(c.Client), strings.ToLower(f.Client)))
}

// clientsCall returns the name by which clients know the call's server.
func (c Call) clientsCall() string { return cmp.Or(c.ServerName, c.Server) }

// A CallSource visits the calls that it has not visited before, as [Cursor.Next] does.
type CallSource func(ctx context.Context, visit func(Call) error) error

// Of returns the cursor's calls that the filter takes.
func (f Filter) Of(calls *Cursor[Call]) CallSource {
	return func(ctx context.Context, visit func(Call) error) error {
		return calls.Next(ctx, func(c Call) error {
			if !f.takes(c) {
				return nil
			}
			return visit(c)
		})
	}
}
