// Package reserve keeps descriptors back for cleanup, which must work when all
// the others are in use.
package reserve

import (
	"errors"
	"os"
	"sync"
	"syscall"
)

// size is enough for the most that cleanup does at once: to run a container engine.
const size = 12

// pool is global as the descriptor table itself is.
var pool struct {
	sync.Mutex
	holders int
	files   []*os.File
}

// Hold keeps the reserve filled until release is called.
func Hold() (release func()) {
	restock(1)
	return sync.OnceFunc(func() { restock(-1) })
}

// Use calls open, and for as long as that fails for want of a descriptor, frees
// one and calls it again. What open opens, it must close.
func Use[T any](open func() (T, error)) (T, error) {
	result, err := open()
	if !exhausted(err) {
		return result, err
	}
	defer restock(0)
	for try := 0; try < size && exhausted(err) && freeOne(); try++ {
		result, err = open()
	}
	return result, err
}

// Do is [Use] for work without a result.
func Do(work func() error) error {
	_, err := Use(func() (struct{}, error) { return struct{}{}, work() })
	return err
}

func exhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

func freeOne() bool {
	pool.Lock()
	defer pool.Unlock()
	return closeLast()
}

func closeLast() bool {
	last := len(pool.files) - 1
	if last < 0 {
		return false
	}
	_ = pool.files[last].Close()
	pool.files = pool.files[:last]
	return true
}

// restock notes a change in the number of holders, and fills or empties the pool.
func restock(holders int) {
	pool.Lock()
	defer pool.Unlock()
	pool.holders += holders
	for pool.holders == 0 && len(pool.files) > 0 {
		closeLast()
	}
	for pool.holders > 0 && len(pool.files) < size {
		f, err := os.Open(os.DevNull)
		if err != nil {
			return // Someone was quicker. The next use tries again.
		}
		pool.files = append(pool.files, f)
	}
}
