package state

import (
	"os"
	"time"
)

// makePrivate relies on the access list that the user's profile hands down.
func makePrivate(string) error { return nil }

// rename waits out a reader, whose open handle keeps a file from being replaced.
func rename(from, to string) (err error) {
	for range 50 {
		if err = os.Rename(from, to); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return err
}
