package upstream

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

// maxNoise is how much of a line that is no message gets logged.
const maxNoise = 1024

// Read takes what the server sends, until the connection ends.
func (p *Peer) Read() {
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
	case msg.IsRequest():
		p.question(msg, seq)
	default:
		p.notification(msg, seq)
	}
}

func (p *Peer) notification(msg jsonrpc.Message, seq uint64) {
	switch msg.Method {
	case mcp.Progress:
		p.progress(msg)
	case mcp.Cancelled:
		p.withdrawn(msg.Params)
	case mcp.Acknowledged:
		if settle := p.settings.acknowledged.Load(); settle != nil {
			(*settle)()
		}
	case mcp.Tools.Changed(), mcp.Prompts.Changed(), mcp.Resources.Changed():
		p.Handler.ListsChanged(slices.DeleteFunc(mcp.Lists(), func(list mcp.List) bool { return list.Changed() != msg.Method }), true)
	default:
		p.Handler.ServerNotification(msg, p.related(seq))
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
	switch call := p.end(parseSeq(msg.ID)); {
	case call != nil:
		call.outcome <- outcome{answer: msg}
		<-call.returned
	case msg.Error != nil && !msg.ID.Exists():
		p.noise(msg.Raw)
	}
}

func (p *Peer) progress(msg jsonrpc.Message) {
	seq := parseSeq(msg.Params.Get(mcp.ProgressToken))
	p.mu.Lock()
	call, follow := p.pending[seq], p.followed[seq]
	p.mu.Unlock()
	switch {
	case follow != nil:
		follow(msg)
	case call != nil:
		if call.timer != nil {
			call.timer.Renew()
		}
		call.watcher.Progress(msg)
	}
}

func (p *Peer) related(seq uint64) Watcher {
	p.mu.Lock()
	defer p.mu.Unlock()
	if call := p.pending[seq]; call != nil {
		return call.watcher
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
	if !p.fail(seq, in.Failure) {
		fmt.Fprintf(p.Log, "mcpherd: %v\n", in.Failure)
	}
}
