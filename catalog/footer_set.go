package catalog

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parallel"
	"github.com/shearwater-sql/shearwater/internal/parquet"
)

const (
	// Up to maxFooterReaders footers are read at once, and one for each bytesPerFooterReader of the budget.
	maxFooterReaders     = 64
	bytesPerFooterReader = 8 << 20
	// A statement holds 1/pieceDivisor of the budget in footers that its table has no room for.
	pieceDivisor = 32
)

// ErrFootersDoNotFit is wrapped by the error of Snapshot.Footers if only Snapshot.EachPiece can read them.
var ErrFootersDoNotFit = errors.New("more footers than fit in memory at once")

func footerReaders(budget *memory.Account) int {
	return int(min(budget.Limit()/bytesPerFooterReader+2, maxFooterReaders))
}

// A footerSet is a snapshot's footers, which only ever grow.
type footerSet struct {
	known atomic.Pointer[Footers]
	// read is nil if all are known from the start.
	read    func(ctx context.Context, file int32) (*parquet.File, error)
	memory  *resident.Part
	readers int
	// pieceBytes is the most that a statement holds of those which memory has no room for.
	pieceBytes int64
	// mu is held to replace known.
	mu sync.Mutex
}

// KnownFooters returns the footers that have been read so far, and kept.
func (s *Snapshot) KnownFooters() *Footers { return s.footers.known.Load() }

// Footers returns the known footers, having read any that the given files lack. One that
// cannot be read fails the call, except in a plain table, where it may have an Err.
func (s *Snapshot) Footers(ctx context.Context, files []int32) (*Footers, error) {
	footers, count, err := s.footers.readSome(ctx, files, nil, s.footers.pieceBytes)
	if err == nil && count < len(files) {
		return nil, fault.Exhausted.Errorf("table %q has %w; raise --memory-limit, or merge small files",
			s.Name, ErrFootersDoNotFit)
	}
	return footers, err
}

// FootersFor is Footers that charges account for those which the table has no room for.
func (s *Snapshot) FootersFor(ctx context.Context, account *memory.Account, files []int32) (*Footers, error) {
	footers, _, err := s.footers.readSome(ctx, files, account, account.Limit())
	return footers, err
}

// EachPiece is FootersFor for any number of files. It calls visit with the footers of those from start
// up to end: once for all of them if they fit in memory, even if there are none, and otherwise for a piece at a time.
func (s *Snapshot) EachPiece(
	ctx context.Context, account *memory.Account, files []int32, visit func(f *Footers, start, end int) error,
) error {
	for start := 0; ; {
		held := account.Child()
		footers, count, err := s.footers.readSome(ctx, files[start:], held, s.footers.pieceBytes)
		if err == nil {
			err = visit(footers, start, start+count)
		}
		held.Close()
		if start += count; err != nil || start == len(files) {
			return err
		}
	}
}

// A readFooter is a footer that has just been read. It is kept if the table had room for it.
type readFooter struct {
	*parquet.File
	isKept bool
}

// readSome returns footers that include those of the first count of files. It charges account for those
// that cannot be kept, and stops once they take maxBytes.
func (set *footerSet) readSome(
	ctx context.Context, files []int32, account *memory.Account, maxBytes int64,
) (_ *Footers, count int, _ error) {
	known := set.known.Load()
	isMissing := func(file int32) bool { return known.Files[file].Parquet == nil && known.Files[file].Err == nil }
	if set.read == nil || !slices.ContainsFunc(files, isMissing) {
		return known, len(files), nil
	}
	missing := slices.DeleteFunc(slices.Clone(files), func(file int32) bool { return !isMissing(file) })
	read, err := set.readEach(ctx, missing, account, maxBytes)
	footers := set.keep(missing, read)
	if count = len(files); len(read) < len(missing) {
		count = slices.Index(files, missing[len(read)])
	}
	if err != nil {
		return nil, 0, err
	}
	if !slices.ContainsFunc(read, func(footer readFooter) bool { return !footer.isKept }) {
		return footers, count, nil
	}
	with := slices.Clone(footers.Files)
	for i, footer := range read {
		with[missing[i]].Parquet = footer.File
	}
	return newFooters(with, footers.outlines), count, nil
}

// readEach returns the footers of the first of files, even if a later one fails.
func (set *footerSet) readEach(
	ctx context.Context, files []int32, account *memory.Account, maxBytes int64,
) ([]readFooter, error) {
	read := make([]readFooter, len(files))
	var unkept atomic.Int64
	var failed atomic.Bool
	err := parallel.All(len(files), set.readers, func(i int) error {
		if i > 0 && unkept.Load() >= maxBytes || failed.Load() {
			return nil
		}
		footer, err := set.read(ctx, files[i])
		isKept := err == nil && set.memory.TryAdd(footer.Footprint())
		if err == nil && !isKept {
			unkept.Add(footer.Footprint())
			err = account.Reserve(footer.Footprint())
		}
		if err != nil {
			failed.Store(true)
			return err
		}
		read[i] = readFooter{footer, isKept}
		return nil
	})
	count := slices.IndexFunc(read, func(footer readFooter) bool { return footer.File == nil })
	if count < 0 {
		return read, err
	}
	for _, dropped := range read[count:] {
		if dropped.isKept {
			set.memory.Release(dropped.Footprint())
		}
	}
	return slices.Clone(read[:count]), err
}

// keep adds to the known footers, and returns them.
func (set *footerSet) keep(files []int32, read []readFooter) *Footers {
	set.mu.Lock()
	defer set.mu.Unlock()
	known := set.known.Load()
	if !slices.ContainsFunc(read, func(footer readFooter) bool { return footer.isKept }) {
		return known
	}
	grown := slices.Clone(known.Files)
	for i, footer := range read {
		switch file := &grown[files[i]]; {
		case !footer.isKept:
		case file.Parquet == nil:
			file.Parquet = footer.File
		default: // another query was first
			set.memory.Release(footer.Footprint())
		}
	}
	known = newFooters(grown, known.outlines)
	set.known.Store(known)
	return known
}

// readLazily has a snapshot read the footers that it lacks when they are needed.
func (t *table) readLazily(
	s *Snapshot, memory *resident.Part, read func(ctx context.Context, file int32) (*parquet.File, error),
) {
	set := s.footers
	set.read, set.memory = read, memory
	set.readers, set.pieceBytes = footerReaders(t.Memory), t.Memory.Limit()/pieceDivisor
}
