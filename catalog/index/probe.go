package index

import (
	"slices"
	"sync"

	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/internal/vector/hash"
)

// A pack is searched for up to maxSoughtValues, which is as many as a join's runtime filter lists, or for
// one in each bytesPerSoughtValue of it. With more, nearly every zone would seem to hold one.
const maxSoughtValues, bytesPerSoughtValue = 256, 16 << 10

// A Probe is one search of an index's filters. It reads a pack when it is first asked about one of its
// zones. It is safe for concurrent use. What it keeps is charged to an account until that is closed.
type Probe struct {
	view    *View
	account *memory.Account
	hashes  []uint64

	mu sync.Mutex
	// hits has, for each pack that has been read, whether each zone may hold what is sought. It is empty
	// for one that could not be.
	hits [][]bool
}

// ProbeValues returns a search of a value index for any of some values, or nil if it cannot tell.
func (v *View) ProbeValues(account *memory.Account, values *vector.Vector) *Probe {
	if !CanSeek(values, v.Column.Type) {
		return nil
	}
	return v.newProbe(account, hash.Rows(nil, []*vector.Vector{values}, values.Len()))
}

// CanSeek reports whether some values can be sought in the value index of a column of some type.
func CanSeek(values *vector.Vector, column *types.Type) bool {
	return values.Type.Equal(column) && values.Len() <= maxPackBytes/bytesPerSoughtValue
}

// ProbeText returns a search of an n-gram index for text that contains part, or nil if that is too short.
func (v *View) ProbeText(account *memory.Account, part string) *Probe {
	return v.newProbe(account, soughtNgrams(part))
}

// HasNgrams reports whether text is long enough to be sought in an n-gram index.
func HasNgrams(text string) bool { return soughtNgrams(text) != nil }

func (v *View) newProbe(account *memory.Account, hashes []uint64) *Probe {
	if len(hashes) == 0 {
		return nil
	}
	return &Probe{view: v, account: account, hashes: hashes, hits: make([][]bool, len(v.packs))}
}

// MayHold reports false only if no row of a chunk, from start up to end, has what is sought.
func (p *Probe) MayHold(c Chunk, start, end int64) bool {
	runs := p.view.runs[c.id()]
	for _, r := range runs {
		if r.end <= start || end <= r.start {
			continue
		}
		hits, row := p.hitsIn(r.pack), r.start
		if len(hits) == 0 {
			return true
		}
		for i, z := range p.view.zonesOf(r) {
			if hits[int(r.firstZone)+i] && row < end && start < row+int64(z.rows) {
				return true
			}
			row += int64(z.rows)
		}
	}
	return runs == nil
}

// FileMayHold is MayHold for all the rows of a chunk's column in its file.
func (p *Probe) FileMayHold(c Chunk) bool {
	for c.RowGroup = range c.File.RowGroups {
		if c.Rows() > 0 && p.MayHold(c, 0, c.Rows()) {
			return true
		}
	}
	return false
}

// Zones returns how many zones the probe has tested, and how many of those it ruled out.
func (p *Probe) Zones() (tested, ruledOut int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, hits := range p.hits {
		tested += len(hits)
		ruledOut += len(hits) - vector.Count(hits)
	}
	return tested, ruledOut
}

func (p *Probe) hitsIn(pack int32) []bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hits[pack] == nil {
		p.hits[pack] = []bool{}
		if in := p.view.packs[pack]; p.account.ReserveOptional(int64(len(in.zones))) {
			if hits := make([]bool, len(in.zones)); p.search(in, hits) {
				p.hits[pack] = hits
			}
		}
	}
	return p.hits[pack]
}

// search sets hits for the zones of a pack, and reports whether it could.
func (p *Probe) search(in *pack, hits []bool) bool {
	if len(p.hashes) > max(maxSoughtValues, int(in.bytes/bytesPerSoughtValue)) {
		return false
	}
	entry := p.view.set.folder.Open(in.name, disk.Dear)
	defer entry.Close()
	if entry == nil || entry.ID != in.id {
		return false
	}
	for i := range in.classes {
		if !p.searchClass(entry, in, &in.classes[i], hits) {
			return false
		}
	}
	return true
}

// searchClass tests each hash against the zones that are still undecided. One value that a zone has makes it a
// hit, and one n-gram that it lacks makes it a miss.
func (p *Probe) searchClass(entry *disk.Reader, in *pack, c *class, hits []bool) bool {
	decisive, probes := true, valueProbes
	if p.view.Kind == Ngrams {
		decisive, probes = false, ngramProbes
	}
	for _, zone := range c.zones {
		hits[zone] = !decisive
	}
	buffer := p.account.Buffer(c.recordBytes())
	defer buffer.Release()
	isUndecided := func(zone int32) bool { return hits[zone] != decisive }
	for _, hash := range p.hashes {
		if !slices.ContainsFunc(c.zones, isUndecided) {
			break
		}
		p.account.StopIfCancelled()
		block := int(blockOf(hash, c.blockBits))
		if !entry.Read(buffer.Bytes, c.recordOffset(block/c.perRecord)) {
			return false
		}
		stripe := buffer.Bytes[block%c.perRecord*c.stripeBytes:]
		for _, zone := range c.zones {
			width := in.zones[zone].width
			if isUndecided(zone) {
				hits[zone] = blockHas(stripe[:width], hash, probes)
			}
			stripe = stripe[width:]
		}
	}
	return true
}
