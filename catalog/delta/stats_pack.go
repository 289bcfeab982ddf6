package delta

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
)

// Once a table has minPackedFiles, a reader compresses the statistics of packFiles at a time. They are
// most of its state, and their JSON shrinks about tenfold.
const (
	minPackedFiles = 4096
	packFiles      = 256
)

var (
	packEncoder = sync.OnceValue(func() *zstd.Encoder {
		return fault.Must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(64<<10)))
	})
	packDecoder = sync.OnceValue(func() *zstd.Decoder { return fault.Must(zstd.NewReader(nil)) })
)

// A statsPack has the statistics of files that were added one after another. It is immutable.
type statsPack struct {
	// first is the order of the first file.
	first int64
	rows  []int64
	// compressed has each file's JSON after its length.
	compressed []byte
}

// packStats moves the statistics of consecutive files, which nobody else has yet, into a pack.
func packStats(files []*dataFile) {
	pack := &statsPack{first: files[0].order, rows: make([]int64, len(files))}
	var text []byte
	for i, file := range files {
		pack.rows[i] = file.rows()
		text = append(binary.AppendUvarint(text, uint64(len(file.Stats))), file.Stats...)
		file.Stats, file.pack = "", pack
	}
	pack.compressed = slices.Clone(packEncoder().EncodeAll(text, nil))
}

// A statsReader returns files' statistics as JSON. It is quickest if the files are in order.
type statsReader struct {
	pack  *statsPack
	stats []string
}

func (r *statsReader) of(file *dataFile) string {
	if file.pack == nil {
		return file.Stats
	}
	if file.pack != r.pack {
		r.pack, r.stats = file.pack, r.stats[:0]
		for text := fault.Must(packDecoder().DecodeAll(r.pack.compressed, nil)); len(text) > 0; {
			size, start := binary.Uvarint(text)
			r.stats, text = append(r.stats, memory.AsString(text[start:][:size])), text[start:][size:]
		}
	}
	return r.stats[file.order-r.pack.first]
}
