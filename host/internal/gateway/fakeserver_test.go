package gateway_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/upstream/upstreamtest"
	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/process/confine"
	"github.com/mcpherd/mcpherd/internal/process/proc"
	"github.com/mcpherd/mcpherd/internal/process/trial"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// A kind is how a fake server behaves. It is the settings of its transport, so a
// change to it is a change to the server's own settings.
type kind struct {
	Version int
	// Eras is "legacy" if empty, or "modern", or "both".
	Eras       string
	StartTakes time.Duration
	// DiesOf is a method that kills it.
	DiesOf       string
	AsksForRoots bool
	// Capabilities are added to its own, and Tools to its list.
	Capabilities, Tools string
}

// An order is the arguments of a call. Every tool takes the same.
type order struct {
	N     int           `json:",omitempty"`
	Takes time.Duration `json:",omitempty"`
	// Progress is reported once a second.
	Progress bool `json:",omitempty"`
	// Ask is a request that it makes after that time, and whose answer it returns.
	Ask string `json:",omitempty"`
	// Then is a line to send before the answer, and Answer the members of that.
	Then, Answer string `json:",omitempty"`
	// Stubborn goes on after a cancellation, which otherwise gets no answer.
	Stubborn bool   `json:",omitempty"`
	AddTool  string `json:",omitempty"`
	Pad      string `json:",omitempty"`
}

// A process is one start of a fake server, and a [backend.Process].
type process struct {
	world *world
	pid   int
	label string
	kind  kind
	conn  *upstreamtest.Conn
	log   *logs.File
	life  context.Context
	end   context.CancelFunc

	mu      sync.Mutex
	offer   rawjson.Value
	heard   []jsonrpc.Message
	cancels map[string]context.CancelFunc
	answers map[string]chan jsonrpc.Message
	added   string
	deaf    bool
	killed  bool
	// stopped is the reason, once it is gone.
	stopped string
}

func (p *process) Start(ctx context.Context) (shared.Conn, error) {
	select {
	case <-time.After(p.kind.StartTakes):
		return p, nil
	case <-p.life.Done():
		return nil, errKilled
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (p *process) Log() *logs.File          { return p.log }
func (p *process) Package() string          { return "" }
func (p *process) Sandbox() *confine.Report { return nil }
func (p *process) Measure(uint64) uint64    { return 0 }

func (p *process) EndTrial(trial.Verdict) bool { return false }

func (p *process) Census() []proc.Process {
	if p.life.Err() != nil {
		return nil
	}
	return []proc.Process{{ID: proc.ID{PID: -p.pid}}}
}

func (p *process) Stop(reason string) error {
	p.end()
	p.conn.End(shared.ErrClosed)
	time.Sleep(10 * time.Millisecond)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = reason
	return nil
}

var errKilled = errors.New("signal: killed")

func (p *process) kill() {
	p.mu.Lock()
	p.killed = true
	p.mu.Unlock()
	p.end()
	p.conn.End(errKilled)
}

func (p *process) fate() (stopped string, killed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stopped, p.killed
}

func (p *process) received(method string) []jsonrpc.Message {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.heard), func(msg jsonrpc.Message) bool { return msg.Method != method })
}

func (p *process) Receive() (shared.Incoming, error) { return p.conn.Receive() }
func (p *process) Close() error                      { return p.conn.Close() }
func (p *process) SetMaxMessageSize(int) bool        { return true }

func (p *process) Send(out shared.Outgoing) error {
	if p.life.Err() != nil {
		return &shared.Failure{Kind: shared.Unreachable, Message: "broken pipe", NotRun: true}
	}
	msg := jsonrpc.Split(slices.Clone(out.Data))
	p.mu.Lock()
	p.heard = append(p.heard, msg)
	deaf, cancel, answer := p.deaf, p.cancels[string(msg.Params.Get("requestId"))], p.answers[string(msg.ID)]
	p.mu.Unlock()
	switch {
	case deaf:
	case msg.IsResponse():
		answer <- msg
	case msg.Method == p.kind.DiesOf:
		p.kill()
	case msg.Method == mcp.Cancelled && cancel != nil:
		cancel()
	case msg.Method == mcp.Initialized && p.kind.AsksForRoots && p.offer.Get("roots").Exists():
		p.ask(`"method":"roots/list"`)
	case msg.IsRequest():
		p.serve(msg)
	}
	return nil
}

func (p *process) serve(msg jsonrpc.Message) {
	capabilities := `{"tools":{"listChanged":true},"prompts":{},"resources":{"subscribe":true}` + p.kind.Capabilities + "}"
	switch eras := cmp.Or(p.kind.Eras, "legacy"); {
	case msg.Method == mcp.Initialize && eras != "modern":
		p.offer = msg.Params.Get("capabilities")
		p.conn.Answer(msg, `{"protocolVersion":"2025-11-25","serverInfo":{"name":"fake"},"capabilities":`+capabilities+"}")
	case msg.Method == mcp.Discover && eras != "legacy":
		p.conn.Answer(msg, `{"supportedVersions":["2026-07-28"],"capabilities":`+capabilities+"}")
	case msg.Method == mcp.Initialize, msg.Method == mcp.Discover:
		p.conn.Refuse(msg, jsonrpc.CodeMethodNotFound)
	case msg.Method == p.world.failing.Load():
		p.conn.Refuse(msg, jsonrpc.CodeInternalError)
	case msg.Method == mcp.Listen:
		p.conn.Sayf(`{"jsonrpc":"2.0","method":%q,"params":{}}`, mcp.Acknowledged)
	case msg.Method == mcp.Tools.Method():
		p.mu.Lock()
		defer p.mu.Unlock()
		p.conn.Answer(msg, `{"tools":[`+tool("t")+","+tool("other")+p.kind.Tools+p.added+"]}")
	case msg.Method == mcp.Prompts.Method():
		p.conn.Answer(msg, `{"prompts":[{"name":"p"}]}`)
	case msg.Method == mcp.CallTool:
		p.begin(msg)
	case mcp.AboutTask(msg.Method):
		p.conn.Answer(msg, fmt.Sprintf(`{"taskId":%s,"status":"working","ttl":7200000,"pid":%d}`, msg.Params.Get("taskId"), p.pid))
	default:
		p.conn.Answer(msg, fmt.Sprintf(`{"pid":%d}`, p.pid))
	}
}

func tool(name string) string {
	return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name)
}

func (p *process) begin(msg jsonrpc.Message) {
	var o order
	if err := json.Unmarshal(msg.Params.Get("arguments"), &o); err != nil {
		panic(err)
	}
	p.world.noteRun(o.N, p)
	ctx, cancel := context.WithCancel(p.life)
	p.mu.Lock()
	if !o.Stubborn {
		p.cancels[string(msg.ID)] = cancel
	}
	if o.AddTool != "" {
		p.added, o.Then = ","+tool(o.AddTool), `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
	}
	p.mu.Unlock()
	go func() {
		defer cancel()
		if answer := p.work(ctx, msg, o); ctx.Err() == nil {
			p.conn.Sayf(`{"jsonrpc":"2.0","id":%s,%s}`, msg.ID, cmp.Or(o.Answer, answer))
		}
	}()
}

func (p *process) work(ctx context.Context, msg jsonrpc.Message, o order) string {
	for left := o.Takes; left > 0 && ctx.Err() == nil; left -= time.Second {
		if o.Progress {
			p.conn.Sayf(`{"jsonrpc":"2.0","method":%q,"params":{"progressToken":%s}}`, mcp.Progress, msg.Params.Get(mcp.Meta, mcp.ProgressToken))
		}
		select {
		case <-time.After(min(left, time.Second)):
		case <-ctx.Done():
		}
	}
	told := rawjson.Value("null")
	if o.Ask != "" && ctx.Err() == nil {
		select {
		case answer := <-p.ask(o.Ask):
			told = slices.Concat(answer.Result, answer.Error)
		case <-ctx.Done():
		}
	}
	if o.Then != "" {
		p.conn.Sayf("%s", o.Then)
	}
	return fmt.Sprintf(`"result":{"content":[],"pid":%d,"told":%s,"modern":%t}`, p.pid, told, msg.Params.Get(mcp.Meta, mcp.MetaRevision) != nil)
}

func (p *process) ask(members string) <-chan jsonrpc.Message {
	p.mu.Lock()
	id, answer := fmt.Sprintf(`"q%d"`, len(p.answers)), make(chan jsonrpc.Message, 1)
	p.answers[id] = answer
	p.mu.Unlock()
	p.conn.Sayf(`{"jsonrpc":"2.0","id":%s,%s}`, id, members)
	return answer
}

func (w *world) start(label string, settings []byte) *process {
	p := &process{
		world: w, label: label, conn: upstreamtest.NewConn(nil), log: logs.Open(os.DevNull+"/log", nil),
		cancels: map[string]context.CancelFunc{}, answers: map[string]chan jsonrpc.Message{},
	}
	if err := json.Unmarshal(settings, &p.kind); err != nil {
		panic(err)
	}
	p.life, p.end = context.WithCancel(context.Background())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.processes = append(w.processes, p)
	p.pid = len(w.processes)
	return p
}
