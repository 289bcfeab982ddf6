package sorter

import (
	"cmp"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/spill"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// A block in memory only sets how finely a run can be cut, so it can be small.
	memoryBlocksPerBatch = 16
	diskBlockRows        = 4096
)

// A run is at least one row, sorted, in blocks. Its rows are in memory or on disk.
type run struct {
	// starts has the first row of each block, and then the number of rows.
	starts []int
	// offsets has the bytes before each of those. They are exact for text, and otherBytes for the rest of a row.
	offsets    []int64
	otherBytes int64
	// earliest and latest bound the sequence numbers of its rows.
	earliest, latest uint64

	// held has the rows of a run in memory; of one on disk, the keys of each
	// block's first row.
	held *rowStore
	rows *vector.Batch // nil if on disk
	file *spill.File   // nil if in memory
}

func (r *run) len() int    { return r.starts[r.blocks()] }
func (r *run) blocks() int { return len(r.starts) - 1 }

func (r *run) bytes() int64 { return r.offsets[r.blocks()] }

// addBlock adds a block of the next rows, given the bytes of their text, and returns how many it has.
func (r *run) addBlock(text []int64, maxRows int, maxBytes int64) (rows int) {
	var bytes int64
	if text == nil {
		rows = min(maxRows, int(maxBytes/r.otherBytes)+1)
		bytes = int64(rows) * r.otherBytes
	}
	for ; text != nil && rows < maxRows && bytes < maxBytes; rows++ {
		bytes += r.otherBytes + text[rows]
	}
	r.starts, r.offsets = append(r.starts, r.len()+rows), append(r.offsets, r.bytes()+bytes)
	return rows
}

// textSizes returns the bytes of each row's text, or nil if no column is text.
func textSizes(arena *memory.Arena, rows *vector.Batch) (bytes []int64) {
	for _, column := range rows.Columns {
		if column.Type.PhysicalType() != types.Strings {
			continue
		}
		if bytes == nil {
			bytes = memory.Zeroed[int64](arena, rows.Len)
		}
		for row, text := range vector.Values[string](column.Flatten(arena)) {
			bytes[row] += int64(len(text))
		}
	}
	return bytes
}

// newMemoryRun copies sorted rows into a run in memory.
func (s *sortState) newMemoryRun(arena *memory.Arena, account *memory.Account, rows *vector.Batch) *run {
	r := &run{held: newRowStore(account), starts: []int{0}, offsets: []int64{0}}
	r.held.append(rows.Columns)
	r.rows = r.held.rows()
	sequence := vector.Values[uint64](r.rows.Columns[len(s.values)])
	r.earliest, r.latest = slices.Min(sequence), slices.Max(sequence)
	text, other := textSizes(arena, r.rows), r.held.bytes()
	for _, bytes := range text {
		other -= bytes
	}
	r.otherBytes = max(other/int64(rows.Len), 1)
	for maxRows := max(s.BatchRows/memoryBlocksPerBatch, 1); r.len() < rows.Len; {
		r.addBlock(text[min(r.len(), len(text)):], min(maxRows, rows.Len-r.len()), s.runBytes/blocksPerRun)
	}
	return r
}

// fences returns the keys of the first row of each block.
func (s *sortState) fences(arena *memory.Arena, r *run) []*vector.Vector {
	if r.rows == nil {
		return r.held.rows().Columns
	}
	rows := memory.Alloc[int32](arena, r.blocks())
	for block := range rows {
		rows[block] = int32(r.starts[block])
	}
	return s.keysOf(r.rows.Take(arena, rows))
}

// read appends the rows of the blocks from first up to end to pieces, flat.
func (r *run) read(
	w *pipeline.Worker, arena *memory.Arena, pieces []*vector.Batch, first, end int,
) ([]*vector.Batch, error) {
	if r.rows != nil {
		return append(pieces, r.rows.Slice(r.starts[first], r.starts[end])), nil
	}
	for block := first; block < end; block++ {
		piece, err := r.file.Read(arena, block)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, piece)
	}
	return pieces, w.Yield()
}

// orderByInput sorts runs by their first sequence number, and reports whether their sequence
// numbers then do not interleave.
func orderByInput(runs []*run) bool {
	slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Compare(a.earliest, b.earliest) })
	for i := 1; i < len(runs); i++ {
		if runs[i].earliest <= runs[i-1].latest {
			return false
		}
	}
	return true
}

func size(runs []*run) (rows int, bytes int64) {
	for _, r := range runs {
		rows += r.len()
		bytes += r.bytes()
	}
	return rows, bytes
}

func closeRuns(runs []*run) {
	for _, r := range runs {
		r.held.close()
		r.rows = nil
		if r.file != nil {
			r.file.Close()
		}
	}
}
