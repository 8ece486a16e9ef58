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
	// rush is the time between collections that shows a burst to be under way.
	rush = 200 * time.Millisecond
	// While the live heap is under smallHeap, a burst runs with this GOGC.
	smallHeap, roomyPercent = 4 << 20, 400
)

// SingleThread is for a process that relays for one client. Its goroutines then
// take turns instead of waking each other's threads, which is faster as well as
// smaller, and lets a burst of messages leave in one write.
func SingleThread() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
}

// TrimWhenCalm returns memory to the system soon after a burst of work. Left to
// itself, an idle runtime would hold it for minutes. It does not poll: a
// collection is the sign that there has been a burst.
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

// awaitCalm returns once there has been no collection for a while. Meanwhile it
// gives a small heap room, as each collection has a cost that does not shrink with it.
func awaitCalm(collected <-chan struct{}) {
	var pace pace
	defer pace.set(false)
	for last := time.Now(); ; last = time.Now() {
		select {
		case <-collected:
			pace.set((pace.roomy || time.Since(last) < rush) && measure("/gc/heap/live:bytes") < smallHeap)
		case <-time.After(calm):
			return
		}
	}
}

// A pace is the collector's: roomy, or as it was.
type pace struct {
	roomy  bool
	normal int
}

func (p *pace) set(roomy bool) {
	switch {
	case roomy == p.roomy, os.Getenv("GOGC") != "":
		return
	case roomy && runtime.GOMAXPROCS(0) == 1:
		return // A single thread loses as much to a colder cache as it gains.
	case roomy:
		p.normal = debug.SetGCPercent(roomyPercent)
	default:
		debug.SetGCPercent(p.normal)
	}
	p.roomy = roomy
}

// retained is the heap that is in use, or free and not yet returned.
func retained() uint64 {
	return measure("/memory/classes/heap/objects:bytes", "/memory/classes/heap/unused:bytes", "/memory/classes/heap/free:bytes")
}

// measure adds up some of the runtime's metrics.
func measure(names ...string) (sum uint64) {
	samples := make([]metrics.Sample, len(names))
	for i, name := range names {
		samples[i].Name = name
	}
	metrics.Read(samples)
	for _, sample := range samples {
		sum += sample.Value.Uint64()
	}
	return sum
}
