package backlog

import (
	"testing"
	"testing/synctest"
	"time"
)

const limit, patience = 10 * Short, 3 * time.Second

func newBudget() *Budget { return NewBudget(func() int { return limit }, patience) }

func TestASenderWaitsForASlowReaderHoweverLongItTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newBudget().Open()
		a.Hold(limit)
		go func() {
			for range limit / 2 / Piece {
				time.Sleep(patience - time.Millisecond)
				a.Release(Piece)
			}
		}()
		if !a.Reserve(limit/2) || a.Held() != limit {
			t.Errorf("%d bytes are held", a.Held())
		}
	})
}

func TestAStalledReaderIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, began := newBudget().Open(), time.Now()
		a.Hold(limit)
		for range 100 {
			if a.Reserve(1) {
				t.Fatal("there was room beyond the limit")
			}
		}
		a.Flush(t.Context())
		if waited := time.Since(began); waited != patience {
			t.Errorf("waited %s", waited)
		}
	})
}

func TestStalledReadersAreBoundedTogetherAndStarveNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget()
		stall := func(readers int) {
			for range readers {
				for a := b.Open(); a.Reserve(2 * Short); {
					continue
				}
			}
		}
		stall(5)
		healthy := b.Open()
		if !healthy.Reserve(limit) {
			t.Fatal("a reader that keeps up got no room")
		}
		healthy.Release(limit)
		stall(100)
		if b.total > 4*limit+2*Short {
			t.Errorf("%d bytes are held", b.total)
		}
		if !healthy.Reserve(Short) {
			t.Error("a reader that keeps up got no room for a small message")
		}
	})
}

func TestAFloodDoesNotOutrunAReaderThatReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newBudget().Open()
		go func() {
			for time.Sleep(pace / 2); a.Held() >= Piece; time.Sleep(pace / 2) {
				a.Release(Piece)
			}
		}()
		for range limit / 1000 {
			if !a.Reserve(1000) || a.Held() > Short+2*Piece {
				t.Fatalf("%d bytes are held", a.Held())
			}
		}
		time.Sleep(time.Hour)
	})
}
