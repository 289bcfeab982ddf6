package index

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A pack is the table of contents of an entry in the disk cache, which has the synopses of many zones.
//
// Zones whose filters have as many blocks form a class. A class is stored as stripes: the first block of each
// of its filters, then the second of each, and so on. A hash chooses the same block in all of them, so one
// stripe tests it against the whole class. A zone map's synopsis counts as a filter of one block.
type pack struct {
	name disk.Name
	// id is that of the entry's writing, and bytes is its size.
	id    uint64
	bytes int64
	// members and zones are stored as they are in memory. Each member has the next of the zones.
	members []member
	zones   []zone
	classes []class
	// bounds has a zone map's synopses, decoded.
	bounds *vector.Bounds
}

// A member is the rows of a chunk from start up to end. A chunk that does not fit in one pack has several.
type member struct {
	chunkID
	// build is the same for all the members that were made together.
	build      uint32
	zones      int32
	isLast     bool
	start, end int64
}

// A zone is a run of rows, and the shape of its synopsis.
type zone struct {
	rows      uint32
	width     uint16
	blockBits uint8
}

func (z zone) synopsisBytes() int { return int(z.width) << z.blockBits }

const (
	memberBytes, zoneBytes = int64(unsafe.Sizeof(member{})), int64(unsafe.Sizeof(zone{}))
	// Stripes are gathered into records of about recordBytes, each of which has a checksum.
	recordBytes = 4 << 10
)

// A class is the zones of a pack whose filters have the same number of blocks.
type class struct {
	blockBits uint8
	zones     []int32
	// offset is that of its first record. Each has perRecord stripes of stripeBytes.
	offset                 int64
	stripeBytes, perRecord int
}

// classesOf sorts zones into classes, and says where each is stored.
func classesOf(zones []zone) (classes []class) {
	var byBits [64]class
	for i, z := range zones {
		c := &byBits[z.blockBits]
		c.zones, c.blockBits = append(c.zones, int32(i)), z.blockBits
		c.stripeBytes += int(z.width)
	}
	var offset int64
	for _, c := range byBits {
		if c.zones == nil {
			continue
		}
		for c.perRecord = 1; 2*c.perRecord*c.stripeBytes <= recordBytes && c.perRecord < 1<<c.blockBits; {
			c.perRecord *= 2
		}
		c.offset = offset
		offset = c.recordOffset(c.records())
		classes = append(classes, c)
	}
	return classes
}

func (c *class) records() int     { return 1 << c.blockBits / c.perRecord }
func (c *class) recordBytes() int { return c.perRecord * c.stripeBytes }

func (c *class) recordOffset(record int) int64 {
	return c.offset + int64(record)*int64(c.recordBytes()+disk.SumBytes)
}

// eachBlock calls visit with each block in one of the class's records, and its place in its zone's synopsis.
func (c *class) eachBlock(zones []zone, number int, record []byte, visit func(block []byte, zone int32, at int)) {
	for stripe := number * c.perRecord; stripe < (number+1)*c.perRecord; stripe++ {
		for _, i := range c.zones {
			width := int(zones[i].width)
			visit(record[:width], i, stripe*width)
			record = record[width:]
		}
	}
}

// writePack stores the synopses of some members' zones as a new pack.
func (x *Index) writePack(account *memory.Account, members []member, zones []zone, synopses [][]byte) error {
	contents := binary.LittleEndian.AppendUint64(nil, uint64(len(members)))
	contents = slices.Concat(contents, memory.BytesOf(members), memory.BytesOf(zones))
	bytes := len(contents)
	for _, synopsis := range synopses {
		bytes += len(synopsis)
	}
	name := disk.Name{Kind: disk.IndexPack, Source: x.source, Start: rand.Int64()}
	entry, err := x.set.folder.Create(name, disk.Dear, int64(bytes))
	if err != nil {
		return err
	}
	defer entry.Close()
	arena := memory.NewArena(account)
	defer arena.Close()
	for _, c := range classesOf(zones) {
		arena.Reset()
		record := memory.Alloc[byte](arena, c.recordBytes())
		for number := range c.records() {
			c.eachBlock(zones, number, record, func(block []byte, zone int32, at int) {
				copy(block, synopses[zone][at:])
			})
			entry.Append(record)
		}
	}
	return entry.Commit(contents)
}

// openPack reads a pack's table of contents, or returns nil.
func (x *Index) openPack(name disk.Name) *pack {
	entry := x.set.folder.Peek(name)
	if entry == nil {
		return nil
	}
	defer entry.Close()
	contents := entry.Contents()
	if contents == nil {
		return nil
	}
	size := int64(binary.LittleEndian.Uint64(contents)) * memberBytes
	p := &pack{
		name: name, id: entry.ID, bytes: entry.Size,
		members: memory.View[member](contents[8:][:size]), zones: memory.View[zone](contents[8+size:]),
	}
	p.classes = classesOf(p.zones)
	if x.Kind == ZoneMap {
		synopses := p.readSynopses(entry, nil)
		if synopses == nil {
			return nil
		}
		p.bounds = decodeBounds(x.Column.Type, synopses)
	}
	return p
}

// footprint returns about how much memory the table of contents takes.
func (p *pack) footprint() int64 {
	bytes := memberBytes*int64(len(p.members)) + (zoneBytes+4)*int64(len(p.zones))
	if p.bounds != nil {
		const decodedZoneBytes = 48
		bytes += p.bytes + decodedZoneBytes*int64(len(p.zones))
	}
	return bytes
}

// readSynopses returns those of all the pack's zones, or nil if they cannot be read.
func (p *pack) readSynopses(entry *disk.Reader, arena *memory.Arena) [][]byte {
	synopses := make([][]byte, len(p.zones))
	for i, z := range p.zones {
		synopses[i] = memory.Alloc[byte](arena, z.synopsisBytes())
	}
	for _, c := range p.classes {
		record := memory.Alloc[byte](arena, c.recordBytes()+disk.SumBytes)[:c.recordBytes()]
		for number := range c.records() {
			if !entry.Read(record, c.recordOffset(number)) {
				return nil
			}
			c.eachBlock(p.zones, number, record, func(block []byte, zone int32, at int) {
				copy(synopses[zone][at:], block)
			})
		}
	}
	return synopses
}
