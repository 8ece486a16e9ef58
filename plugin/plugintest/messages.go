package plugintest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/shared"
)

const (
	revision   = "2025-11-25"
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + revision +
		`","capabilities":{},"clientInfo":{"name":"plugintest","version":"1"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	ping        = `{"jsonrpc":"2.0","id":"ready","method":"ping"}`
)

func call(id int, arguments string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":%s}}`, id, arguments)
}

// callOfSize fills a call with characters of three bytes, so that some straddle
// the edges of chunks and buffers.
func callOfSize(id, size int) []byte {
	room := size - len(call(id, `{"text":""}`))
	return call(id, `{"text":"`+strings.Repeat("€", room/3)+strings.Repeat("x", room%3)+`"}`)
}

// checkBytes sends what a transport would change by parsing and printing it.
func checkBytes(r *rig) error {
	if err := r.connect(); err != nil {
		return err
	}
	for i, arguments := range []string{
		`{"z":1,"a":2,"10":3,"2":4,"a":5}`,
		`{"id":9007199254740993,"price":1.10,"huge":1E400,"zero":-0}`,
		`{"escaped":"\u00e9\/\n\ud83d\ude00\ud800","plain":"é😀<&>` + "\u2028" + `"}`,
		`{ "spaced" :	[ 1 , 2 ] }`,
	} {
		if err := r.exchange(call(i+1, arguments)); err != nil {
			return fmt.Errorf("with the arguments %s: %w", arguments, err)
		}
	}
	return nil
}

// checkBurst sends many calls before it reads any answer.
func checkBurst(r *rig) error {
	if err := r.connect(); err != nil {
		return err
	}
	calls := make([][]byte, 100)
	for i := range calls {
		calls[i] = callOfSize(i+1, 200+100*i)
	}
	return r.exchange(calls...)
}

// checkBigMessages passes a pipe's capacity, one chunk, and gRPC's limit of 4 MiB.
func checkBigMessages(r *rig) error {
	if err := r.connect(); err != nil {
		return err
	}
	for i, size := range []int{100 << 10, 1 << 20, 1<<20 + 1, 5 << 20} {
		if err := r.exchange(callOfSize(i+1, size)); err != nil {
			return fmt.Errorf("with a message of %d bytes: %w", size, err)
		}
	}
	return nil
}

// checkSizeLimit provokes an answer just over the limit. The transport may fail
// the message or end the connection, but must not leave the host waiting.
func checkSizeLimit(r *rig) error {
	r.request.MaxMessageSize = 64 << 10
	if err := r.connect(); err != nil {
		return err
	}
	const id = 1
	if err := r.send(callOfSize(id, r.request.MaxMessageSize)); err != nil {
		return err
	}
	select {
	case msg, open := <-r.incoming:
		switch {
		case !open:
		case msg.Failure == nil || msg.Failure.Kind != shared.TooLarge:
			return fmt.Errorf("an answer over the limit was not reported as too large: got %s", describe(msg))
		case !r.tracesToLastCall(msg, id):
			return errors.New("a host could not tell which call to fail: the report needs that call's seq, or else the answer's head and tail as its data")
		}
		return nil
	case <-time.After(r.patience):
		return errors.New("an answer over the limit was dropped without a failure")
	}
}

// tracesToLastCall looks for a failure's call as a host does.
func (r *rig) tracesToLastCall(failed shared.Incoming, id int) bool {
	if failed.Seq != 0 {
		return failed.Seq == r.seq
	}
	return string(jsonrpc.Outline(failed.Data).ID) == strconv.Itoa(id)
}

func describe(msg shared.Incoming) string {
	if msg.Failure != nil {
		return fmt.Sprintf("the failure %q", msg.Failure.Message)
	}
	return fmt.Sprintf("the message %.100q (%d bytes)", msg.Data, len(msg.Data))
}

func (r *rig) exchange(requests ...[]byte) error { return r.exchangeWithin(r.patience, requests...) }

// exchangeWithin sends the requests, and expects their exact answers in any order.
func (r *rig) exchangeWithin(limit time.Duration, requests ...[]byte) error {
	var due [][]byte
	for _, request := range requests {
		if err := r.send(request); err != nil {
			return fmt.Errorf("sending: %w", err)
		}
		due = append(due, Answer(request))
	}
	for len(due) > 0 {
		select {
		case <-time.After(limit):
			return fmt.Errorf("no answer within %s to %d of %d requests", limit, len(due), len(requests))
		case msg, open := <-r.incoming:
			if !open {
				return fmt.Errorf("the connection ended: %w", r.ended)
			}
			if msg.Failure != nil {
				return fmt.Errorf("a message failed: %w", msg.Failure)
			}
			i := slices.IndexFunc(due, func(answer []byte) bool { return bytes.Equal(answer, msg.Data) })
			if i < 0 {
				return fmt.Errorf("bytes were changed (the text is a digest of the request):\n got %.300s (%d bytes)\nwant %.300s (%d bytes)",
					msg.Data, len(msg.Data), due[0], len(due[0]))
			}
			due = slices.Delete(due, i, i+1)
		}
	}
	return nil
}
