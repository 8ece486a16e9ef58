package supervise

import (
	"sync"
	"time"
)

// Pause makes new calls wait, until resume is called or limit has passed.
func (i *Instance) Pause(limit time.Duration) (resume func()) {
	return i.count(&i.pauses, limit)
}

// Hold holds off the idle stop, until release is called or limit has passed.
func (i *Instance) Hold(limit time.Duration) (release func()) {
	return i.count(&i.holds, limit)
}

func (i *Instance) count(counter *int, limit time.Duration) (undo func()) {
	i.mu.Lock()
	*counter++
	i.mu.Unlock()
	once := sync.OnceFunc(func() { i.update(func() { *counter-- }) })
	timer := time.AfterFunc(limit, once)
	return func() {
		timer.Stop()
		once()
	}
}

// SetSubscribed says whether a client waits for news from the server, which must
// then keep running.
func (i *Instance) SetSubscribed(subscribed bool) {
	i.update(func() {
		if i.subscribed && !subscribed && i.run != nil {
			i.run.touch(i.now)
		}
		i.subscribed = subscribed
	})
}
