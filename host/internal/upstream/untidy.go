package upstream

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// maxNoise is how much of a line that is no message gets logged.
	maxNoise = 1024
	// maxIndented is the size of the largest message that may span lines.
	maxIndented = 16 << 20
)

// These match in JSON, and in what Python prints for a dict.
var (
	protocolMember = regexp.MustCompile(`["']jsonrpc["']\s*:`)
	kindMember     = regexp.MustCompile(`["'](method|result|error)["']\s*:`)
)

// untidy takes a line that is not one valid message. It passes on what can be
// read in one way only, and logs the rest.
func (p *Peer) untidy(data []byte, seq uint64) {
	if whole := p.indented.add(data); whole != nil {
		data = whole
	}
	start := bytes.IndexByte(data, '{')
	if start != 0 {
		start = bytes.Index(data, []byte(`{"`))
	}
	if msg := jsonrpc.Outline(data); start < 0 || !protocolMember.Match(data[start:]) && (msg.ID == nil || msg.Result == nil) {
		p.noise(data)
		return
	}
	banner, text := data[:start], escapeControls(data[start:])
	for first := true; len(text) > 0; first = false {
		msg, rest := cutMessage(text)
		switch {
		case msg.Raw == nil && first:
			p.noise(data)
			p.unreadable(text, seq, start > 0)
			return
		case first && echoed(msg):
			p.noise(data)
			return
		case msg.Raw == nil:
			p.noise(text)
			return
		case first && start > 0:
			p.noise(banner)
		}
		p.dispatch(msg, seq)
		text = rest
	}
}

// echoed reports whether msg is one of ours, in the log of a server that prints
// its input. The server would print our refusal of it too, which would then pass
// for its answer to the call.
func echoed(msg jsonrpc.Message) bool {
	return msg.IsRequest() && msg.Method != mcp.Ping && mcp.CapabilityFor(msg.Method) == ""
}

// cutMessage parts the message that text begins with from whatever ran into it.
func cutMessage(text []byte) (msg jsonrpc.Message, rest []byte) {
	var first json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.Decode(&first) != nil {
		return jsonrpc.Message{}, nil
	}
	msg, err := jsonrpc.ParseLenient(first)
	if bare := jsonrpc.Split(rawjson.Value(first)); err != nil && bare.IsResponse() && bare.ID == nil && (bare.Result != nil || bare.Error != nil) {
		msg = bare // It calls itself JSON-RPC, and lacks only an id.
	}
	return msg, bytes.TrimSpace(text[decoder.InputOffset():])
}

// escapeControls escapes the tabs and the like that stand raw in strings.
func escapeControls(text []byte) []byte {
	mended := make([]byte, 0, len(text))
	var quoted, escaped bool
	for _, c := range text {
		if quoted && !escaped && c < ' ' {
			mended = fmt.Appendf(mended, `\u%04x`, c)
			continue
		}
		mended = append(mended, c)
		quoted, escaped = quoted != (c == '"' && !escaped), quoted && !escaped && c == '\\'
	}
	return mended
}

// unreadable sees to it that nobody waits on text, which looks like a message.
func (p *Peer) unreadable(text []byte, seq uint64, afterBanner bool) {
	kind := kindMember.FindSubmatch(text)
	outline := jsonrpc.Outline(append(bytes.TrimSuffix(bytes.Clone(text), []byte("}")), '}'))
	switch id := parseSeq(outline.ID); {
	case kind != nil && string(kind[1]) == "method":
		if outline.IsRequest() && !afterBanner && !echoed(outline) {
			p.Post(jsonrpc.ErrorResponse(outline.ID, jsonrpc.Errorf(jsonrpc.CodeParseError, "the request %s", flaw(text))))
		}
	case kind == nil && (afterBanner || id == 0):
	case id != 0:
		p.condemn(id, unusable(flaw(text)), grace)
	case !afterBanner:
		p.stray(seq, unusable(flaw(text)), grace)
	}
}

// flaw says what is wrong with text, and quotes little of it.
func flaw(text []byte) string {
	if _, err := rawjson.Validate(text); err == nil {
		return "has neither a result nor an error"
	} else if errors.Is(err, rawjson.ErrTooDeep) {
		return fmt.Sprintf("is nested more than %d levels deep", rawjson.MaxDepth)
	}
	err := json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage))
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return "is not JSON: its line ends early"
	}
	at := max(int(syntax.Offset)-1, 0)
	return fmt.Sprintf("is not JSON: byte %d begins %.12q", at, text[at:])
}

func (p *Peer) noise(data []byte) {
	data = data[:min(len(data), maxNoise)]
	if bytes.Count(data, []byte{0}) <= len(data)/3 {
		fmt.Fprintf(p.Log, "[stdout] %s\n", data)
		return
	}
	fmt.Fprintln(p.Log, "mcpherd: the server's stdout looks like UTF-16; MCP requires UTF-8")
	if protocolMember.Match(bytes.ReplaceAll(data, []byte{0}, nil)) {
		p.stray(0, unusable("looks like UTF-16, and MCP requires UTF-8"), grace)
	}
}

// An indented gathers an object that was printed over several lines.
type indented struct {
	text  []byte
	depth int
}

// add takes a line, without its indentation, and returns the object that it ends.
func (g *indented) add(line []byte) []byte {
	if len(line) == 0 || g.depth == 0 && string(line) != "{" || len(g.text)+len(line) > maxIndented {
		*g = indented{}
		return nil
	}
	g.text = append(g.text, line...)
	if line[0] == '}' || line[0] == ']' {
		g.depth--
	}
	if last := line[len(line)-1]; last == '{' || last == '[' {
		g.depth++
	}
	if g.depth > 0 {
		return nil
	}
	whole := g.text
	*g = indented{}
	return whole
}
