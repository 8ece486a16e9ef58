package shared

import "slices"

// shortQueue is how much may be queued before senders keep to the reader's pace.
const shortQueue = 64 << 10

// A lineQueue holds bytes on their way out, in pieces that are each worth a write.
type lineQueue struct {
	pieces [][]byte
	spare  []byte // for the next piece
	// in and out count all bytes ever pushed, and written.
	in, out int64
	// fresh counts those pushed since the last write.
	fresh    int
	watchers []watcher
}

// A watcher is to be told if the bytes up to its end are never written.
type watcher struct {
	end  int64
	lost func(error)
}

// size includes a piece that is being written.
func (q *lineQueue) size() int { return int(q.in - q.out) }

// outruns reports whether the queue is long, and would not shrink if more came now.
func (q *lineQueue) outruns() bool { return q.size() > shortQueue && q.fresh > smallBuffer/2 }

func (q *lineQueue) push(p []byte) {
	last := len(q.pieces) - 1
	if last < 0 || len(q.pieces[last])+len(p) > cap(q.pieces[last]) {
		q.pieces = append(q.pieces, slices.Grow(q.spare, smallBuffer))
		q.spare = nil
		last++
	}
	q.pieces[last] = append(q.pieces[last], p...)
	q.in += int64(len(p))
	q.fresh += len(p)
}

// watch follows all that was pushed, but for some last bytes that do not matter.
func (q *lineQueue) watch(allBut int, lost func(error)) {
	if end := q.in - int64(allBut); end > q.out {
		q.watchers = append(q.watchers, watcher{end, lost})
	}
}

func (q *lineQueue) pop() []byte {
	piece := q.pieces[0]
	q.pieces = slices.Delete(q.pieces, 0, 1)
	return piece
}

// written takes back as much of a piece as has left.
func (q *lineQueue) written(piece []byte) {
	q.out += int64(len(piece))
	q.fresh = 0
	if cap(piece) <= smallBuffer {
		q.spare = piece[:0]
	}
	done := 0
	for done < len(q.watchers) && q.watchers[done].end <= q.out {
		done++
	}
	q.watchers = slices.Delete(q.watchers, 0, done)
}
