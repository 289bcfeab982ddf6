package index

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/internal/vector/hash"
)

const (
	// A filter's zone is a page, since that is what can be skipped, but is at least one batch of rows. It is at
	// most this many batches. The more text a zone has, the likelier it is to have all of a search's n-grams.
	maxValueBatches, maxNgramBatches = 32, 8
	// A value index takes at most valueBytes a row, and no more than its column. An n-gram index takes at
	// most 1/ngramDivisor of its column.
	valueBytes, ngramDivisor = 2, 4
	// 1/overheadDivisor of that is left for checksums.
	overheadDivisor = 64

	// A zone map's zone is one batch. A chunk of fewer than minZones is left to its own statistics.
	minZones = 4
	// A batch of long values takes about maxBatchBytes.
	maxBatchBytes = 1 << 20
)

// A Build adds chunks to an index. There is one at a time for each index in a process.
type Build struct {
	*Index
	covered   *View
	batchRows int
}

// ErrNoMemory means that an index's table of contents does not fit beside its table's other metadata.
var ErrNoMemory = fault.Exhausted.Errorf("the index is too large for memory; raise --memory-limit")

// ErrWanted ends a background build, so that a statement can take over.
var ErrWanted = errors.New("a statement is building the index")

// Begin waits for any other build of the index to end, and starts one, which the caller must End.
func (x *Index) Begin(ctx context.Context, batchRows int) (*Build, error) {
	x.waiting.Add(1)
	err := x.writing.Acquire(ctx, 1)
	x.waiting.Add(-1)
	if err != nil {
		return nil, err
	}
	x.set.folder.Relist() // another server may have done the work
	b := &Build{x, x.View(), batchRows}
	if b.covered == nil && x.view.Load() != nil {
		x.writing.Release(1)
		return nil, ErrNoMemory
	}
	return b, nil
}

// IsWanted reports whether another build is waiting for this one.
func (b *Build) IsWanted() bool { return b.waiting.Load() > 0 }

// End merges small packs, and lets another build begin.
func (b *Build) End(account *memory.Account) {
	defer b.writing.Release(1)
	b.compact(account, nil)
}

// Lacks reports whether a chunk is yet to be added.
func (b *Build) Lacks(c Chunk) bool { return b.Kind.Lacks(b.covered, c, b.batchRows) }

// Lacks reports whether an index of this kind, which may have no view, should have a chunk and does not.
func (k Kind) Lacks(v *View, c Chunk, batchRows int) bool {
	return c.Rows() > 0 && !v.Covers(c) && (k != ZoneMap || needsZoneMap(c, batchRows))
}

// A Builder is one goroutine's part of a Build.
type Builder struct {
	kind      Kind
	packs     packWriter
	sweeper   parquet.Sweeper
	batchRows int
	pause     func()
}

// NewBuilder returns one of some builders, which the caller must Close. It calls pause before each batch.
func (b *Build) NewBuilder(sweeper parquet.Sweeper, builders int, pause func()) *Builder {
	packs := packWriter{index: b.Index, account: sweeper.Memory, maxBytes: packBytes(sweeper.Memory, builders)}
	return &Builder{b.Kind, packs, sweeper, b.batchRows, pause}
}

// Close stores the chunks that have been added.
func (b *Builder) Close() (err error) {
	defer fault.Recover(&err)
	b.packs.dropUnfinished()
	return b.packs.flush()
}

// Add reads a chunk, which source supplies, and adds it to the index.
func (b *Builder) Add(ctx context.Context, c Chunk, source evolution.Source) (err error) {
	defer fault.Recover(&err)
	b.packs.dropUnfinished()
	if b.packs.isFull(0) {
		if err := b.packs.flush(); err != nil {
			return err
		}
	}
	b.packs.begin(member{chunkID: c.id(), build: rand.Uint32()})
	err = c.File.Sweep(ctx, b.sweeper, c.RowGroup, []*parquet.Column{c.Column},
		func(g *parquet.RowGroupReader, column *parquet.Column) error {
			r := &chunkReader{Builder: b, Chunk: c, ctx: ctx, source: source, arena: memory.NewArena(b.sweeper.Memory)}
			defer r.arena.Close()
			r.column = g.Column(column, []parquet.RowRange{{End: c.Rows()}})
			defer r.column.Close()
			if b.kind == ZoneMap {
				return r.addBounds()
			}
			return r.addFilters()
		})
	// What was read from a file that has since been written must not be kept.
	if err = cmp.Or(err, c.File.Verify(ctx)); err == nil {
		b.packs.last().isLast = true
	}
	return err
}

// needsZoneMap reports whether a zone map could tell more of a chunk than its file does.
func needsZoneMap(c Chunk, batchRows int) bool {
	has := c.File.IndexStatuses(c.RowGroup, c.Column)
	return has.Statistics != parquet.Usable ||
		c.Rows() >= minZones*int64(batchRows) && !c.File.HasPrunablePages(c.RowGroup, c.Column)
}

// A chunkReader reads a chunk for its builder.
type chunkReader struct {
	*Builder
	Chunk
	ctx    context.Context
	source evolution.Source
	column *parquet.ColumnReader
	arena  *memory.Arena
}

// read returns some rows, which are valid until the next call.
func (r *chunkReader) read(start, end int64) (*vector.Vector, error) {
	r.pause()
	r.arena.Reset()
	stored, err := r.column.Read(r.ctx, r.arena, start, int(end-start), nil)
	if err != nil {
		return nil, err
	}
	return r.source.Convert(r.arena, stored)
}

// rowsAtOnce returns how many rows to read together.
func (r *chunkReader) rowsAtOnce() int64 {
	rowBytes := r.File.DecodedBytes(r.RowGroup, r.Column)/r.Rows() + 1
	return min(max(maxBatchBytes/rowBytes, 1), int64(r.batchRows))
}

// addBounds adds the chunk's zone map, unless its zones overlap too much to prune by.
func (r *chunkReader) addBounds() error {
	var synopses [][]byte
	step := r.rowsAtOnce()
	for start := int64(0); start < r.Rows(); start += step {
		values, err := r.read(start, min(start+step, r.Rows()))
		if err != nil {
			return err
		}
		synopses = append(synopses, encodeBounds(r.arena, values))
	}
	_, overlap := decodeBounds(r.packs.index.Column.Type, synopses).Overlap()
	hasStatistics := r.File.IndexStatuses(r.RowGroup, r.Column).Statistics == parquet.Usable
	if hasStatistics && overlap > float64(len(synopses))*3/4 {
		// A zone that says nothing records that the chunk has been looked at.
		r.packs.add(zone{rows: uint32(min(r.Rows(), math.MaxUint32))})
		return nil
	}
	for i, synopsis := range synopses {
		copy(r.packs.add(zone{rows: uint32(min(step, r.Rows()-int64(i)*step)), width: uint16(len(synopsis))}), synopsis)
	}
	return nil
}

// addFilters adds a filter for each zone of the chunk.
func (r *chunkReader) addFilters() error {
	step := r.rowsAtOnce()
	for start := int64(0); start < r.Rows(); {
		// Reading a page's first row tells where it ends.
		first, err := r.read(start, start+1)
		if err != nil {
			return err
		}
		end := r.zoneEnd(start)
		f, err := r.newFilter(end - start)
		if err != nil {
			return err
		}
		r.insert(&f, first)
		for start++; start < end; start = min(start+step, end) {
			values, err := r.read(start, min(start+step, end))
			if err != nil {
				return err
			}
			r.insert(&f, values)
		}
	}
	return nil
}

// zoneEnd returns the end of the zone that begins at the row that was last read.
func (r *chunkReader) zoneEnd(start int64) int64 {
	maxRows := r.rowsAtOnce() * maxValueBatches
	if r.kind == Ngrams {
		maxRows = r.rowsAtOnce() * maxNgramBatches
	}
	rows := max(r.column.PageEnd()-start, r.rowsAtOnce())
	zones := (rows + maxRows - 1) / maxRows
	return min(start+(rows+zones-1)/zones, r.Rows())
}

// newFilter adds a zone of some rows, and returns its filter.
func (r *chunkReader) newFilter(rows int64) (filter, error) {
	bytes := int64(float64(r.File.ColumnBytes(r.RowGroup, r.Column)) * float64(rows) / float64(r.Rows()))
	if r.kind == Ngrams {
		bytes /= ngramDivisor
	} else {
		bytes = min(bytes, valueBytes*rows)
	}
	// The table of contents comes out of that too, but may not leave a tiny zone's filter useless.
	bytes -= min(bytes/overheadDivisor+zoneBytes+memberBytes, bytes/4)
	if last := *r.packs.last(); last.zones > 0 && r.packs.isFull(bytes) {
		if err := r.packs.flush(); err != nil {
			return filter{}, err
		}
		last.start = last.end
		r.packs.begin(last)
	}
	blockBits, width := filterShape(min(bytes, r.packs.maxBytes))
	return filter{blockBits, width, r.packs.add(zone{uint32(rows), uint16(width), blockBits})}, nil
}

func (r *chunkReader) insert(f *filter, values *vector.Vector) {
	values = distinctIfCheap(r.arena, values)
	if r.kind == Values {
		for _, hash := range hash.Rows(r.arena, []*vector.Vector{values}, values.Len()) {
			f.add(hash, valueProbes)
		}
		return
	}
	values = values.Flatten(r.arena)
	for row, text := range vector.Values[string](values) {
		if !values.IsNull(row) {
			addNgrams(f, text)
		}
	}
}
