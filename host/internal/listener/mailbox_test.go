package listener

import "testing"

func TestMailboxDropsOnlyAClientThatFallsTooFarBehind(t *testing.T) {
	m := &mailbox{limit: 10, news: make(chan struct{}, 1)}
	for range 5 {
		if !m.Send(make([]byte, 20)) || len(m.take().messages) != 1 {
			t.Fatal("a client that keeps up was dropped")
		}
	}
	if m.Send(make([]byte, 20)); m.Send([]byte("1")) {
		t.Error("a message was taken beyond the limit")
	}
	m.Finish([]byte("late"))
	if d := m.take(); !d.last || d.messages != nil || d.answer != nil {
		t.Errorf("got %+v, want only the end", d)
	}
}
