package refresh

import (
	"log/slog"
	"time"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

// maxIdleLifetimes is how many lifetimes after its last use a listing is still reloaded.
const maxIdleLifetimes = 60

// scheduleReload sets the timer for the next background reload, if one is wanted. The caller holds mu.
func (r *Refresher[T]) scheduleReload() {
	background := r.config.Background
	if background == nil || background.Err() != nil {
		return
	}
	if r.scheduled || r.current == nil || !r.isReusable(r.current.value, r.current.err) {
		return
	}
	if fault.KindOf(r.current.err) == fault.Exhausted {
		return // each try would evict what does fit
	}
	if lifetime := r.lifetime(r.current); time.Since(r.lastUsed)/maxIdleLifetimes < lifetime {
		r.scheduled = true
		time.AfterFunc(lifetime/2, r.reloadInBackground)
	}
}

func (r *Refresher[T]) reloadInBackground() {
	done := make(chan struct{})
	r.mu.Lock()
	r.reloading = done
	generation := r.generation
	r.mu.Unlock()

	if err := r.reload(generation); err != nil && r.config.Background.Err() == nil {
		slog.Debug("a listing could not be renewed", "error", err)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.reloading = nil
	r.scheduled = false
	close(done)
	r.scheduleReload()
}

// reload makes a new listing while callers go on using the cached one. If it fails,
// they do so until that expires, and then meet the error themselves.
func (r *Refresher[T]) reload(generation int) (err error) {
	defer fault.Recover(&err)
	ctx := r.config.Background
	if err := ctx.Err(); err != nil {
		return err
	}
	cached := r.load(ctx)
	if err := r.updating.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.updating.Release(1)
	r.mu.Lock()
	old := r.current
	invalidated := generation != r.generation
	r.mu.Unlock()
	if invalidated || old == nil {
		return nil
	}
	r.finishLoad(ctx, cached)
	if cached.err == nil || old.err != nil || r.hasExpired(old) {
		r.publish(cached, generation)
	}
	return cached.err
}
