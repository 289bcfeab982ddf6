package index

import (
	"cmp"
	"slices"
	"time"

	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A View is the tables of contents of an index's packs, at one moment. It is immutable.
type View struct {
	*Index
	names []disk.Name
	packs []*pack
	// runs has the zones of each chunk that is wholly covered, in order. It is nil if memory had no room.
	runs     map[chunkID][]run
	memory   *resident.Part
	loadedAt time.Time
}

// A chunkID identifies the values of a column in one row group, wherever its file is listed.
type chunkID struct {
	file           disk.Source
	footerSum      uint32
	leaf, rowGroup int32
}

// A Chunk is a column in one row group. Its file may be an outline.
type Chunk struct {
	File     *parquet.File
	Column   *parquet.Column
	RowGroup int
}

func (c Chunk) id() chunkID {
	return chunkID{c.File.Source, c.File.FooterSum, int32(c.Column.Leaf()), int32(c.RowGroup)}
}

// Rows returns how many rows the chunk has.
func (c Chunk) Rows() int64 { return c.File.RowGroups[c.RowGroup].Rows }

// A run is a member of a pack: consecutive zones of one chunk.
type run struct {
	*member
	pack, firstZone int32
}

// A view takes about runBytes for each run, besides its packs.
const runBytes = 112

// loadView reads the packs that old, which may be nil, lacks.
func (x *Index) loadView(names []disk.Name, old *View) *View {
	v := &View{Index: x, names: names, memory: x.set.resident.NewPart(), loadedAt: time.Now()}
	known := map[disk.Name]*pack{}
	if old != nil {
		for _, p := range old.packs {
			known[p.name] = p
		}
		old.memory.Close()
	}
	for _, name := range names {
		p := known[name]
		if p == nil {
			p = x.openPack(name)
		}
		if p == nil {
			continue
		}
		if !v.memory.TryAddIndex(p.footprint() + runBytes*int64(len(p.members))) {
			v.memory.Close()
			v.packs = nil
			return v
		}
		v.packs = append(v.packs, p)
	}
	v.runs = runsOf(v.packs)
	return v
}

// runsOf returns the runs of each chunk that one build has covered from start to end.
func runsOf(packs []*pack) map[chunkID][]run {
	var count int
	for _, p := range packs {
		count += len(p.members)
	}
	whole, pieces := make(map[chunkID][]run, count), map[member][]run{}
	all := make([]run, 0, count)
	for number, p := range packs {
		var zone int32
		for i := range p.members {
			m := &p.members[i]
			all = append(all, run{m, int32(number), zone})
			zone += m.zones
			if m.start == 0 && m.isLast {
				whole[m.chunkID] = all[len(all)-1 : len(all) : len(all)]
			} else {
				build := member{chunkID: m.chunkID, build: m.build}
				pieces[build] = append(pieces[build], all[len(all)-1])
			}
		}
	}
	for build, runs := range pieces {
		slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.start, b.start) })
		runs = slices.CompactFunc(runs, func(a, b run) bool { return a.start == b.start })
		isWhole, row := runs[len(runs)-1].isLast, int64(0)
		for _, r := range runs {
			isWhole = isWhole && r.start == row
			row = r.end
		}
		// Every process must prefer the same build, since it discards the others.
		if other := whole[build.chunkID]; isWhole && (other == nil || build.build < other[0].build) {
			whole[build.chunkID] = runs
		}
	}
	return whole
}

// ifUsable returns v, or nil if it found no room. Such a view is forgotten after a while, to be tried again.
func (v *View) ifUsable() *View {
	if v.runs != nil {
		return v
	}
	if time.Since(v.loadedAt) > time.Minute {
		v.view.CompareAndSwap(v, nil)
	}
	return nil
}

func (v *View) release() {
	if v != nil {
		v.memory.Close()
	}
}

// Covers reports whether the index has a chunk. A nil View has none.
func (v *View) Covers(c Chunk) bool { return v != nil && v.runs[c.id()] != nil }

// ZoneStarts returns the first row of each of a chunk's zones, or nil if the index lacks it.
func (v *View) ZoneStarts(c Chunk) (starts []int64) {
	for _, r := range v.runs[c.id()] {
		row := r.start
		for _, z := range v.zonesOf(r) {
			starts = append(starts, row)
			row += int64(z.rows)
		}
	}
	return starts
}

func (v *View) zonesOf(r run) []zone { return v.packs[r.pack].zones[r.firstZone:][:r.zones] }

// Bounds returns a zone map's bounds for each of ZoneStarts, or nil if it has none of use. The caller must
// not change them.
func (v *View) Bounds(c Chunk) *vector.Bounds {
	runs := v.runs[c.id()]
	if len(runs) != 1 || !v.isOfUse(runs[0]) {
		return nil
	}
	all, start, end := v.packs[runs[0].pack].bounds, int(runs[0].firstZone), int(runs[0].firstZone+runs[0].zones)
	return &vector.Bounds{
		Min: all.Min.Slice(start, end), Max: all.Max.Slice(start, end),
		Facts: all.Facts[start:end], NullCounts: all.NullCounts[start:end],
	}
}

// isOfUse reports false for a run that only records that its chunk was looked at.
func (v *View) isOfUse(r run) bool { return v.zonesOf(r)[0].width > 0 }

// Extent is how much an index covers, and the bytes that it takes on disk.
type Extent struct {
	Files int64 `json:"files"`
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}

// Extent returns the index's size. A nil View has none.
func (v *View) Extent() (e Extent) {
	if v == nil {
		return e
	}
	files := map[disk.Source]bool{}
	for id, runs := range v.runs {
		if v.isOfUse(runs[0]) {
			files[id.file] = true
			e.Rows += runs[len(runs)-1].end
		}
	}
	for _, p := range v.packs {
		e.Bytes += p.bytes
	}
	e.Files = int64(len(files))
	return e
}
