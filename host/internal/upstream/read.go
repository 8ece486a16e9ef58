package upstream

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// maxNoise is how much of a line that is no message gets logged.
const maxNoise = 1024

func (p *Peer) read() {
	for {
		in, err := p.conn.Receive()
		switch {
		case err != nil:
			p.Close(p.Explain(err))
			return
		case in.Failure != nil:
			p.failure(in)
		default:
			p.heard.Add(1)
			for data := range jsonrpc.Unbatch(in.Data) {
				p.line(data, in.Seq)
			}
		}
	}
}

func (p *Peer) line(data []byte, seq uint64) {
	msg, err := jsonrpc.ParseLenient(data)
	if err != nil {
		var banner []byte
		banner, msg = cutBanner(data)
		p.noise(banner)
	}
	switch {
	case msg.Raw == nil:
	case msg.IsResponse():
		p.response(msg)
	case msg.Method == mcp.Progress:
		p.progress(msg)
	case msg.IsRequest():
		p.Handler.ServerRequest(p, msg, p.related(seq))
	default:
		p.Handler.ServerNotification(p, msg, p.related(seq))
	}
}

// cutBanner parts a message from text with no newline that ran into it. If
// there is no message, the banner is all of data.
func cutBanner(data []byte) (banner []byte, msg jsonrpc.Message) {
	start := bytes.Index(data, []byte(`{"`))
	if start <= 0 || !bytes.Contains(data, []byte(`"jsonrpc"`)) {
		return data, jsonrpc.Message{}
	}
	msg, err := jsonrpc.ParseLenient(data[start:])
	// A server that logs its input echoes our requests. It would echo our
	// refusal of one too, which would then pass for its answer to the call.
	if err != nil || msg.IsRequest() && msg.Method != mcp.Ping && mcp.CapabilityFor(msg.Method) == "" {
		return data, jsonrpc.Message{}
	}
	return data[:start], msg
}

func (p *Peer) noise(data []byte) {
	data = data[:min(len(data), maxNoise)]
	if bytes.Count(data, []byte{0}) > len(data)/3 {
		fmt.Fprintln(p.Log, "mcpherd: the server's stdout looks like UTF-16; MCP requires UTF-8")
		return
	}
	fmt.Fprintf(p.Log, "[stdout] %s\n", data)
}

// parseSeq reads one of our ids, also as "7" or 7.0; anything else is 0.
func parseSeq(id rawjson.Value) uint64 {
	seq, _ := strconv.ParseUint(strings.TrimSuffix(strings.Trim(string(id), `"`), ".0"), 10, 64)
	return seq
}

// response drops an answer that nobody waits for: strict clients disconnect over one.
func (p *Peer) response(msg jsonrpc.Message) {
	call := p.take(parseSeq(msg.ID))
	switch {
	case call != nil && !call.settled.Swap(true):
		call.Receiver.Reply(msg)
	case call == nil && msg.Error != nil && !msg.ID.Exists():
		p.noise(msg.Raw)
	}
}

func (p *Peer) progress(msg jsonrpc.Message) {
	p.mu.Lock()
	call := p.pending[parseSeq(msg.Params.Get(mcp.ProgressToken))]
	wanted := call != nil && (call.followed || !call.settled.Load())
	if wanted && !call.deadline.IsZero() {
		call.deadline = time.Now().Add(p.Timeout)
	}
	p.mu.Unlock()
	if wanted {
		call.Receiver.Progress(msg)
	}
}

func (p *Peer) related(seq uint64) Receiver {
	p.mu.Lock()
	defer p.mu.Unlock()
	if call := p.pending[seq]; call != nil {
		return call.Receiver
	}
	return nil
}

func (p *Peer) failure(in shared.Incoming) {
	seq := in.Seq
	if seq == 0 && in.Failure.Kind == shared.TooLarge {
		id := jsonrpc.OutlineID(in.Data)
		if jsonrpc.Outline(in.Data).IsResponse() {
			seq = parseSeq(id)
		} else if id != nil {
			// It is the server's own request, which would otherwise wait for ever.
			p.Post(jsonrpc.ErrorResponse(id, jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "%v", in.Failure)))
		}
	}
	if call := p.take(seq); call != nil {
		call.fail(in.Failure)
		return
	}
	fmt.Fprintf(p.Log, "mcpherd: %v\n", in.Failure)
}
