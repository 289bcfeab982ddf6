// Package refresh keeps a value that is derived from a listing of storage up to date.
//
// Where storage reports changes, the next caller applies them to the cached listing.
// To catch all other changes a listing has a lifetime, and one that is in use is
// reloaded in the background half way through it, so that callers seldom wait.
package refresh

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shearwater-sql/shearwater/internal/storage"
)

const (
	// observedLifetime ends even a listing that is watched, because some writes raise no event.
	observedLifetime = time.Minute
	// unobservedLifetime is that of a listing of a local disk that cannot be watched.
	unobservedLifetime = time.Second
	// maxCatchUpPasses bounds the wait for a moment in which nothing changes.
	maxCatchUpPasses = 32
)

// ErrReload says that a listing cannot be updated, and must be made anew.
var ErrReload = errors.New("the listing must be reloaded")

// A Listing is what one pass over storage found. A Refresher calls one method at
// a time, even of different listings, so they may share state without a lock.
type Listing[T any] interface {
	// Update looks at some changed paths again, and reports whether the listing changed.
	// After an error the listing is discarded and reloaded.
	Update(ctx context.Context, paths []string) (changed bool, err error)
	// Value derives the value from the listing.
	Value(ctx context.Context) (T, error)
}

// A FullReload is a Listing with no incremental update: any change reloads it.
type FullReload[T any] func(context.Context) (T, error)

// Update implements Listing.
func (FullReload[T]) Update(context.Context, []string) (bool, error) { return false, ErrReload }

// Value implements Listing.
func (f FullReload[T]) Value(ctx context.Context) (T, error) { return f(ctx) }

// Config is what the refreshers of one store share.
type Config struct {
	Store storage.Store
	// MaxStaleness is the lifetime of a listing of remote storage.
	MaxStaleness time.Duration
	// Background is the context of background reloads, which stop when it ends. If it
	// is nil there are none, and the first caller after a listing expires reloads it.
	Background context.Context
}

// A ListFunc makes a listing. Whatever it reads through watch is watched for changes.
// It may run at the same time as any method of a Listing.
type ListFunc[T any] func(ctx context.Context, watch storage.Watch) (Listing[T], error)

// A Refresher caches one listing and its value. It is safe for concurrent use.
type Refresher[T any] struct {
	config     Config
	list       ListFunc[T]
	isReusable func(T, error) bool

	// updating is held to call a listing's methods, or to replace current.
	updating *semaphore.Weighted

	mu      sync.Mutex
	current *cachedListing[T] // nil while it is being updated
	// generation counts invalidations. A listing begun in an earlier one is not cached.
	generation int
	lastUsed   time.Time
	scheduled  bool
	// reloading, unless nil, is closed when the background reload that is running ends.
	reloading chan struct{}
}

// A cachedListing is a listing with its value or error.
type cachedListing[T any] struct {
	watch    storage.Watch
	listing  Listing[T] // nil if listing failed
	listedAt time.Time
	value    T
	err      error
}

// New returns a refresher that has listed nothing yet. Before it serves a cached
// value or error, it asks isReusable.
func New[T any](config Config, list ListFunc[T], isReusable func(T, error) bool) *Refresher[T] {
	return &Refresher[T]{config: config, list: list, isReusable: isReusable, updating: semaphore.NewWeighted(1)}
}

// Get returns the value, first updating or reloading the listing if it is out of date.
func (r *Refresher[T]) Get(ctx context.Context) (none T, _ error) {
	cached, reloading := r.fresh()
	if cached != nil {
		return cached.value, cached.err
	}
	if reloading != nil {
		select {
		case <-reloading:
		case <-ctx.Done():
		}
	}
	if err := r.updating.Acquire(ctx, 1); err != nil {
		return none, err
	}
	defer r.updating.Release(1)
	if cached, _ := r.fresh(); cached != nil {
		return cached.value, cached.err
	}

	old, generation := r.take()
	cached = r.updated(ctx, old)
	if cached == nil {
		generation = r.nextGeneration()
		cached = r.load(ctx)
		r.finishLoad(ctx, cached)
	}
	if err := ctx.Err(); err != nil {
		return none, err
	}
	r.publish(cached, generation)
	return cached.value, cached.err
}

// Invalidate makes the next Get list everything again.
func (r *Refresher[T]) Invalidate() { r.nextGeneration() }

// TryDiscard is Invalidate that also calls drop, as if it were a method of a Listing. It does nothing while
// one of those is running.
func (r *Refresher[T]) TryDiscard(drop func()) {
	if r.updating.TryAcquire(1) {
		defer r.updating.Release(1)
		r.Invalidate()
		drop()
	}
}

// nextGeneration discards the cached listing, and any that is being made.
func (r *Refresher[T]) nextGeneration() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = nil
	r.generation++
	return r.generation
}

// take removes the cached listing, so that no caller is served from it during an update.
func (r *Refresher[T]) take() (old *cachedListing[T], generation int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old = r.current
	r.current = nil
	return old, r.generation
}

// publish caches a listing, unless it was invalidated while it was being made.
func (r *Refresher[T]) publish(cached *cachedListing[T], generation int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if generation == r.generation {
		r.current = cached
		r.scheduleReload()
	}
}

// fresh returns the cached listing if it is up to date. If it has expired, fresh
// returns instead the channel of any background reload that is worth waiting for.
func (r *Refresher[T]) fresh() (*cachedListing[T], <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastUsed = time.Now()
	switch cached := r.current; {
	case cached != nil && r.hasExpired(cached):
		return nil, r.reloading
	case cached == nil || cached.watch.Changed() || !r.isReusable(cached.value, cached.err):
		return nil, nil
	default:
		return cached, nil
	}
}

func (r *Refresher[T]) lifetime(cached *cachedListing[T]) time.Duration {
	switch cached.watch.Mode() {
	case storage.Observed:
		return observedLifetime
	case storage.Unobserved:
		return unobservedLifetime
	default:
		return r.config.MaxStaleness
	}
}

func (r *Refresher[T]) hasExpired(cached *cachedListing[T]) bool {
	return time.Since(cached.listedAt) > r.lifetime(cached)
}

// updated returns old with the reported changes applied, or nil if it must be reloaded.
func (r *Refresher[T]) updated(ctx context.Context, old *cachedListing[T]) *cachedListing[T] {
	if old == nil || old.listing == nil || r.hasExpired(old) {
		return nil
	}
	wasReusable := r.isReusable(old.value, old.err)
	cached := *old
	changed, err := cached.catchUp(ctx)
	// What made the old value unusable may be a change that was not reported.
	if err != nil || !wasReusable && (!changed || cached.watch.Mode() != storage.Observed) {
		return nil
	}
	if changed {
		cached.value, cached.err = cached.listing.Value(ctx)
	}
	return &cached
}

// catchUp applies reported changes until no more have come. Folders are read one
// after another, so only then is the listing a state that they all had at once.
func (c *cachedListing[T]) catchUp(ctx context.Context) (changed bool, _ error) {
	for pass := 0; pass < maxCatchUpPasses && c.watch.Changed(); pass++ {
		paths, all := c.watch.Changes()
		if all {
			return false, ErrReload
		}
		more, err := c.listing.Update(ctx, paths)
		if err != nil {
			return false, err
		}
		changed = changed || more
	}
	return changed, nil
}

// load makes a new listing, which has no value until finishLoad.
func (r *Refresher[T]) load(ctx context.Context) *cachedListing[T] {
	cached := &cachedListing[T]{watch: r.config.Store.Watch()}
	cached.listing, cached.err = r.list(ctx, cached.watch)
	return cached
}

// finishLoad applies what changed during load, and derives the value. The caller holds updating.
func (r *Refresher[T]) finishLoad(ctx context.Context, cached *cachedListing[T]) {
	// A listing that cannot catch up is made once more, and then used as it is. Its
	// watch keeps whatever changed meanwhile for the next caller.
	if cached.err == nil {
		if _, err := cached.catchUp(ctx); err != nil {
			*cached = *r.load(ctx)
		}
	}
	if cached.err == nil {
		cached.value, cached.err = cached.listing.Value(ctx)
	}
	cached.listedAt = time.Now()
}
