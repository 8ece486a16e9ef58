package upstream

import (
	"fmt"
	"regexp"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/awake"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

const (
	// grace is how long a call waits for a proper answer after a broken one, which
	// may have been a debugging print of it.
	grace = time.Second
	// longGrace is for a broken answer that may well have been to something else.
	longGrace = 4 * time.Second
)

// unwanted matches how servers complain of a notification.
var unwanted = regexp.MustCompile(`(?i)notification|method|\bid\b`)

// strays are the answers that name no call. Each belongs to a call that was open
// when it came and that will get no other; so once as few such suspects are left as
// there are strays, they are the ones. Peer.mu guards it.
type strays struct {
	suspects map[uint64]bool
	count    int
	// verdict is what those calls end with, after grace.
	verdict outcome
	grace   time.Duration
	// posts counts the notifications and responses of ours that the server may yet
	// answer, as some do. lastPost is the newest.
	posts    int
	lastPost uint64
}

func unusable(flaw string) outcome {
	return outcome{err: fmt.Errorf("the server's answer %s; the call's outcome is unknown", flaw)}
}

// unmatched takes an answer whose id is that of no open call.
func (p *Peer) unmatched(msg jsonrpc.Message, seq uint64) {
	id := parseSeq(msg.ID)
	verdict, patience := unusable(fmt.Sprintf("has the id %.40s, which is not its request's", msg.ID)), grace
	switch {
	case id == 1 && p.Revision() != "":
		patience = longGrace // The handshake's is repeated, or is the only id that the server knows.
	case id != 0 && id <= p.seq.Load():
		return // It is late or repeated, and strict clients disconnect over those.
	case msg.Error.Exists() && (!msg.ID.Exists() || msg.ID.Is("") || string(msg.ID) == "0"):
		verdict = outcome{answer: jsonrpc.Split(msg.Raw.Set(rawjson.Int(0), "id").Clone())}
	case !msg.ID.Exists():
		verdict = unusable("has no id")
	}
	p.noise(msg.Raw)
	if seq == 0 && id == 0 && p.takePost() {
		if answersPost(msg) {
			return
		}
		patience = longGrace
	}
	p.stray(seq, verdict, patience)
}

// answersPost reports whether msg reads like an answer to a notification.
func answersPost(msg jsonrpc.Message) bool {
	err := msg.Err()
	if err == nil {
		return !msg.Result.Exists() || string(msg.Result) == "{}"
	}
	code := jsonrpc.Code(err)
	return code == jsonrpc.CodeMethodNotFound || code == jsonrpc.CodeInvalidRequest || unwanted.MatchString(err.Error())
}

// notePost is told of each message of ours that should get no answer.
func (p *Peer) notePost(seq uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.strays.posts++
	p.strays.lastPost = seq
}

func (p *Peer) takePost() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	had := p.strays.posts > 0
	p.strays.posts = max(p.strays.posts-1, 0)
	return had
}

// stray takes an answer that names no call. seq is the message on whose stream it
// came, if the transport knows.
func (p *Peer) stray(seq uint64, verdict outcome, patience time.Duration) {
	if seq != 0 {
		p.settle(seq, verdict)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &p.strays
	if s.suspects == nil {
		s.suspects = map[uint64]bool{}
	}
	for seq := range s.suspects {
		if p.pending[seq] == nil { // It was given up, and may have had one.
			delete(s.suspects, seq)
			s.count = max(s.count-1, 0)
		}
	}
	for seq, call := range p.pending {
		if call.method != mcp.Listen {
			s.suspects[seq] = true
		}
	}
	s.count++
	if verdict.err == nil && (s.count > 1 || len(p.abandoned) > 0) {
		// One client's error is not for another to read.
		verdict = unusable("seems to be one of the errors with no id in its log")
	}
	s.verdict, s.grace = verdict, max(s.grace, patience)
	p.convict()
}

// acquit notes that a call was answered. The caller holds p.mu.
func (p *Peer) acquit(seq uint64) {
	s := &p.strays
	if seq > s.lastPost {
		s.posts = 0 // The server has read past them.
	}
	if s.suspects[seq] {
		delete(s.suspects, seq)
		p.convict()
	}
}

// convict ends the suspects, if there is a stray for each. The caller holds p.mu.
func (p *Peer) convict() {
	s := &p.strays
	if len(s.suspects) > s.count {
		return
	}
	for seq := range s.suspects {
		p.condemn(seq, s.verdict, s.grace)
	}
	*s = strays{posts: s.posts, lastPost: s.lastPost}
}

// condemn ends a call with verdict, unless it is answered first.
func (p *Peer) condemn(seq uint64, verdict outcome, patience time.Duration) {
	awake.AfterFunc(patience, func() { p.settle(seq, verdict) })
}

// settle ends a call with an outcome that is not lent.
func (p *Peer) settle(seq uint64, verdict outcome) {
	if call := p.end(seq); call != nil {
		call.outcome <- verdict
	}
}
