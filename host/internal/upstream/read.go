package upstream

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
	"github.com/mcpherd/mcpherd/shared"
)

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
		p.untidy(data, seq)
		return
	}
	p.indented = indented{}
	p.dispatch(msg, seq)
}

func (p *Peer) dispatch(msg jsonrpc.Message, seq uint64) {
	switch {
	case msg.IsResponse():
		p.response(msg, seq)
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

// parseSeq reads one of our ids, also as "7" or 7.0; anything else is 0.
func parseSeq(id rawjson.Value) uint64 {
	seq, _ := strconv.ParseUint(strings.TrimSuffix(strings.Trim(string(id), `"`), ".0"), 10, 64)
	return seq
}

func (p *Peer) response(msg jsonrpc.Message, seq uint64) {
	if call := p.end(parseSeq(msg.ID)); call != nil {
		call.outcome <- outcome{answer: msg}
		<-call.returned
	} else {
		p.unmatched(msg, seq)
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
