package scan

import (
	"context"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
)

// A fileAccess is how a scan gets at its files' bytes: directAccess for local files, and
// prefetchAccess for remote ones. The scan calls it at each stage of a row group's life.
type fileAccess interface {
	// readContext returns the context under which a worker reads columns.
	readContext(w *pipeline.Worker) context.Context
	// open returns once a row group that a worker has reached is open.
	open(w *pipeline.Worker, g *rowGroup) error
	// beforeSkip is called when a worker will close a row group without reading it.
	beforeSkip(w *pipeline.Worker, g *rowGroup)

	// These three are called in order while a row group is being opened. They leave a failure
	// in its err. beforeDictionaries is left out if the row group has been ruled out by then.
	beforePruning(ctx context.Context, arena *memory.Arena, g *rowGroup)
	beforeDictionaries(g *rowGroup)
	afterPruning(g *rowGroup)

	// afterPart is called when a part of a row group has been read, and others have not.
	afterPart(g *rowGroup, part int)
	// stop ends all background work.
	stop()
}

// chooseAccess returns the way to read groups. It prefetches if any of them is remote, and not in the
// disk cache.
func (s *scan) chooseAccess(groups []*rowGroup, budget *prefetch.Budget) fileAccess {
	if s.enabled.prefetching && slices.ContainsFunc(groups, (*rowGroup).needsRequests) {
		s.enabled.restrictForPrefetching()
		return newPrefetchAccess(s, groups, budget)
	}
	return directAccess{}
}

// directAccess reads each page when it is needed, on the worker that needs it.
type directAccess struct{}

func (directAccess) readContext(w *pipeline.Worker) context.Context { return w.Context }

func (directAccess) open(w *pipeline.Worker, g *rowGroup) error { return g.open(w.Context, w.Arena) }

func (directAccess) beforeSkip(*pipeline.Worker, *rowGroup)                  {}
func (directAccess) beforePruning(context.Context, *memory.Arena, *rowGroup) {}
func (directAccess) beforeDictionaries(*rowGroup)                            {}
func (directAccess) afterPruning(*rowGroup)                                  {}
func (directAccess) afterPart(*rowGroup, int)                                {}
func (directAccess) stop()                                                   {}
