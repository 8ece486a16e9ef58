package backend

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcpherd/mcpherd/host/internal/catalog"
	"github.com/mcpherd/mcpherd/internal/wire/mcp"
)

// offered is what is known of a server's identity and lists.
type offered struct {
	loading sync.Once

	mu sync.Mutex
	// entry is nil until something is known.
	entry *catalog.Entry
	// source is the start that it last came from, while that lasts.
	source  *connection
	filling *Fill
	// problems are what routing finds wrong with it, alone and among others.
	problems map[bool][]string
}

func (o *offered) connection() *connection {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.source
}

func (o *offered) setConnection(c *connection) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.source = c
}

// Entry returns what the server offers, or nil.
func (b *Backend) Entry() *catalog.Entry {
	o := &b.offered
	o.loading.Do(func() { o.entry = b.Spec().Load() })
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.entry
}

// publish replaces the entry, and tells the members what has changed in it.
// reported are the lists that the server itself said had changed.
func (b *Backend) publish(update func(old *catalog.Entry) *catalog.Entry, reported ...mcp.List) *catalog.Entry {
	b.Entry()
	o := &b.offered
	o.mu.Lock()
	old := o.entry
	entry := update(old)
	if entry.Same(old) {
		entry = old // So the tables that were built from it stay good.
	} else {
		o.entry, o.problems = entry, nil
	}
	if o.filling != nil {
		o.filling.identify()
	}
	o.mu.Unlock()

	if changes := entry.Changes(old); len(changes)+len(reported) > 0 {
		for _, m := range b.currentMembers() {
			m.Client.ListsChanged(changes, reported, !old.Listed())
		}
	}
	return entry
}

// Freshen has a list fetched again if it may be out of date, and returns what is
// closed once it has been; nil if there is nothing to wait for. A dormant server is
// started only for a list that it has never given.
func (b *Backend) Freshen(kind mcp.List) <-chan struct{} {
	entry := b.Entry()
	if !entry.Listed() {
		return nil
	}
	list, known := entry.Lists[kind]
	if c := b.running(); c != nil {
		return c.lister.Freshen(kind, list)
	}
	if known || b.Instance.Failing() {
		return nil
	}
	woken, done := context.WithCancel(context.Background())
	go func() {
		defer done()
		_ = b.Wake(woken) // The next call will say why not.
	}()
	return woken.Done()
}

// A Fill is a start that is made to learn what the server offers.
type Fill struct {
	Began time.Time

	identified context.Context
	identify   context.CancelFunc
	// done ends when the lists are known, or with the cause of their not being.
	done context.Context
}

// Fill returns the fill under way, starting one if need be, or nil if the
// server's lists are known.
func (b *Backend) Fill() *Fill {
	if b.Entry().Listed() {
		return nil
	}
	// Another instance, or another host, may have been there since we looked.
	if entry := b.Spec().Load(); entry != nil {
		b.publish(func(old *catalog.Entry) *catalog.Entry { return cmp.Or(old, entry) })
	}

	o := &b.offered
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.filling == nil && !o.entry.Listed() {
		done, finish := context.WithCancelCause(context.Background())
		f := &Fill{Began: time.Now(), done: done}
		f.identified, f.identify = context.WithCancel(done)
		if o.source != nil && o.entry != nil {
			f.identify()
		}
		o.filling = f
		go func() {
			err := b.Wake(context.Background())
			o.mu.Lock()
			o.filling = nil
			o.mu.Unlock()
			finish(err)
		}()
	}
	return o.filling
}

// Filling returns the fill under way, or nil.
func (b *Backend) Filling() *Fill {
	b.offered.mu.Lock()
	defer b.offered.mu.Unlock()
	return b.offered.filling
}

// Wait waits for the server's identity, or for its lists too. f may be nil.
func (f *Fill) Wait(ctx context.Context, lists bool) error {
	if f == nil {
		return nil
	}
	awaited := f.identified
	if lists {
		awaited = f.done
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-awaited.Done():
	}
	if err := context.Cause(awaited); err != awaited.Err() { //nolint:errorlint // It asks whether a cause was given.
		return err
	}
	return nil
}

// Wake starts the server if need be, and waits until it is ready.
func (b *Backend) Wake(ctx context.Context) error {
	err := b.Spec().Err
	if err == nil {
		err = b.Instance.Wake(ctx)
	}
	if err != nil {
		return b.Blame(err)
	}
	return nil
}

// SetProblems notes what is wrong with the lists, as one server's or combined.
func (b *Backend) SetProblems(combined bool, problems []string) {
	const maxProblems = 100
	problems = problems[:min(len(problems), maxProblems)]
	known := b.Problems()
	for _, problem := range problems {
		if !slices.Contains(known, problem) {
			b.logger.Warn("problem in its lists", "problem", problem)
		}
	}
	o := &b.offered
	o.mu.Lock()
	defer o.mu.Unlock()
	o.problems = map[bool][]string{combined: problems, !combined: o.problems[!combined]}
}

// Problems returns what is wrong with the lists now.
func (b *Backend) Problems() []string {
	b.offered.mu.Lock()
	defer b.offered.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.offered.problems[false], b.offered.problems[true]))))
}

func (o *offered) forgetProblems() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.problems = nil
}
