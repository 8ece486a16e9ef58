package listener

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpherd/mcpherd/internal/lines/backlog"
	"github.com/mcpherd/mcpherd/internal/wire/jsonrpc"
	"github.com/mcpherd/mcpherd/internal/wire/rawjson"
)

func newMailbox(b *backlog.Budget) (*mailbox, chan struct{}) {
	news := make(chan struct{}, 1)
	return &mailbox{unread: b.Open(), news: news}, news
}

func answerOf(size int) []byte {
	return jsonrpc.Response(rawjson.Int(7), rawjson.String(strings.Repeat("x", size))).Raw
}

func TestAnswersThatNobodyReadsAreBoundedTogetherAndTheirClientsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, size = 4 << 20, 2 << 20
		b, held, last := backlog.NewBudget(func() int { return limit }, time.Second), 0, letter{}
		for range 20 {
			m, news := newMailbox(b)
			m.Finish(answerOf(size))
			last, _ = m.peek(news)
			held += len(*last.data)
		}
		if answer := jsonrpc.Split(*last.data); held > 4*limit+2*size || string(answer.ID) != "7" || !strings.Contains(string(answer.Error), "unread") {
			t.Errorf("%d bytes are held, and the last answer is %.200s", held, answer.Raw)
		}
	})
}

func TestNothingIsKeptOfAStreamThatNobodyResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ss := &streams{life: t.Context(), window: time.Minute, history: new(atomic.Int64)}
		m, news := newMailbox(backlog.NewBudget(func() int { return 128 << 20 }, time.Second))
		name, note := ss.add(m, requestStream), jsonrpc.Notification("note", rawjson.String(strings.Repeat("x", 10_000))).Raw
		for range 500 {
			m.Send(note)
			m.written(news)
		}
		m.leave(news)
		for range 500 {
			m.Send(note)
		}
		if ss.history.Load() > streamHistory || m.unread.Held() > streamHistory {
			t.Errorf("%d bytes are kept, and %d wait", ss.history.Load(), m.unread.Held())
		}
		time.Sleep(time.Hour)
		m.Finish(answerOf(1))
		time.Sleep(time.Minute - time.Second)
		if _, known := ss.byName.Load(name); !known {
			t.Error("the answer did not wait for its client")
		}
		time.Sleep(2 * time.Second)
		if _, known := ss.byName.Load(name); known || ss.history.Load() != 0 || m.unread.Held() != 0 {
			t.Errorf("known is %v, %d bytes are kept, and %d wait", known, ss.history.Load(), m.unread.Held())
		}
	})
}
