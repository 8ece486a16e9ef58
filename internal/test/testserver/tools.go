package testserver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

// Info is the structuredContent of the info tool's result.
type Info struct {
	Name string            `json:"name"`
	PID  int               `json:"pid"`
	PPID int               `json:"ppid"`
	Args []string          `json:"args"`
	Cwd  string            `json:"cwd"`
	Env  map[string]string `json:"env"`

	Revision     string        `json:"revision"`
	ClientInfo   rawjson.Value `json:"clientInfo,omitempty"`
	Capabilities rawjson.Value `json:"capabilities,omitempty"`
	// Roots is the array that -roots has applied so far.
	Roots rawjson.Value `json:"roots,omitempty"`
	// LogLevel is the one that logging/setLevel set.
	LogLevel string `json:"logLevel"`
}

func (r *request) echo(context.Context) (rawjson.Value, error) {
	return objectResult(orDefault(r.Params.Get("arguments"), "{}")), nil
}

func (r *request) info(context.Context) (rawjson.Value, error) {
	info := Info{
		Name: r.opts.name, PID: os.Getpid(), PPID: os.Getppid(), Args: os.Args, Env: map[string]string{},
		ClientInfo: r.clientInfo, Capabilities: r.capabilities,
	}
	info.Cwd, _ = os.Getwd()
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		info.Env[name] = value
	}
	r.mu.Lock()
	info.Revision, info.Roots, info.LogLevel = r.revision, r.roots, r.logLevel
	r.mu.Unlock()
	if r.modern {
		info.Revision = modernRevision
	}
	encoded, err := json.Marshal(info)
	return objectResult(encoded), err
}

func (r *request) wait(parent context.Context) (rawjson.Value, error) {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	var appeared <-chan struct{}
	if file := r.argument("file").Text(); file != "" {
		appeared = fileAppears(ctx, file)
	}
	var timeUp <-chan time.Time
	if r.argument("ms").Exists() {
		timeUp = time.After(time.Duration(r.number("ms")) * time.Millisecond)
	}
	tick := time.Tick(time.Duration(r.number("progress_ms")) * time.Millisecond)
	for step := int64(1); ; step++ {
		r.progress(step)
		select {
		case <-tick:
			continue
		case <-appeared:
		case <-timeUp:
		case <-ctx.Done():
		}
		return textResult("done"), ctx.Err()
	}
}

func (r *request) crash(context.Context) (rawjson.Value, error) {
	fmt.Fprintln(os.Stderr, orDefault(r.argument("stderr"), `"testserver: crashing on purpose"`).Text())
	status, _ := orDefault(r.argument("status"), "1").Int()
	r.exit(int(status))
	return nil, errNoAnswer
}

func (r *request) big(ctx context.Context) (rawjson.Value, error) {
	size := max(r.number("bytes"), 0)
	// The escaped unit looks like the end of a message, to mislead a careless reader.
	unit, block := "QUJD", `{"type":"image","mimeType":"image/png","data":"`
	if r.argument("escaped").IsTrue() {
		unit, block = `\"}]},\"id\":0}\n\\`, `{"type":"text","text":"`
	}
	payload := append(bytes.Repeat([]byte(unit), size/len(unit)), strings.Repeat("A", size%len(unit))...)

	head, tail := `"result":{"content":[`+block, `"}]}`
	if r.modern {
		tail = `"}],"resultType":"complete"}`
	}
	envelope := `"jsonrpc":"2.0","id":` + string(r.echoID(r.ID))
	if r.argument("id_last").IsTrue() {
		head, tail = "{"+head, tail+","+envelope+"}"
	} else {
		head, tail = "{"+envelope+","+head, tail+"}"
	}
	if r.argument("unended").IsTrue() {
		r.out.write([]byte(head), payload)
		<-ctx.Done()
	} else {
		r.out.message([]byte(head), payload, []byte(tail))
	}
	return nil, errNoAnswer
}

func (r *request) raw(context.Context) (rawjson.Value, error) {
	if line := r.argument("line"); line.Exists() {
		r.out.line(line.Text())
	}
	response := rawjson.Value(`{"jsonrpc":"2.0"}`).With("id", r.echoID(r.ID))
	if failure := r.argument("error"); failure.Exists() {
		r.out.message(response.With("error", failure))
	} else {
		r.out.message(response.With("result", orDefault(r.argument("result"), `{"content":[]}`)))
	}
	return nil, errNoAnswer
}

func (r *request) spawn(context.Context) (rawjson.Value, error) {
	pid, err := startHelper(r.argument("helper").Text(), r.opts.journal)
	return objectResult(rawjson.Object("pid", rawjson.Int(int64(pid)))), err
}
