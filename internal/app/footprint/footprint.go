// Package footprint keeps a long-lived process small. It changes the whole
// runtime, so it is for main functions and never for the library.
package footprint

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// calm is how long there must have been no collection before a trim.
	calm = 3 * time.Second
	// slack is the heap that is not worth a trim.
	slack = 2 << 20
)

// SingleThread is for a process that relays for one client. Its goroutines then
// take turns instead of waking each other's threads, which is faster as well as
// smaller.
func SingleThread() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
}

// TrimWhenCalm returns memory to the system soon after a burst of work. Left to
// itself, an idle runtime would hold it for minutes: 66 MB instead of 4 after a
// few results of 20 MB. It does not poll: a collection is the sign that there has
// been a burst.
func TrimWhenCalm() {
	collected := make(chan struct{}, 1)
	var watch func()
	watch = func() {
		runtime.AddCleanup(new(*byte), func(struct{}) {
			select {
			case collected <- struct{}{}:
			default:
			}
			watch()
		}, struct{}{})
	}
	watch()
	go func() {
		for trimmed := uint64(0); ; {
			<-collected
			awaitCalm(collected)
			if retained() > trimmed+slack {
				runtime.GC() // Pooled buffers survive one collection.
				debug.FreeOSMemory()
				trimmed = retained()
			}
			trimmed = min(trimmed, retained())
		}
	}()
}

// awaitCalm returns once there has been no collection for a while.
func awaitCalm(collected <-chan struct{}) {
	for {
		select {
		case <-collected:
		case <-time.After(calm):
			return
		}
	}
}

// retained is the heap that is in use, or free and not yet returned.
func retained() (sum uint64) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/unused:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	for _, sample := range samples {
		sum += sample.Value.Uint64()
	}
	return sum
}
