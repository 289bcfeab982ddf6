package index

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// Small packs are merged once there are minMerged.
const minMerged = 4

// Retain deletes all that the indexes have of other columns, and of files that are not live. It reports
// false if one was being built, and so had to be left as it is.
func (s *Set) Retain(account *memory.Account, columns []types.Field, isLive func(disk.Source) bool) (done bool) {
	if s == nil {
		return true
	}
	done, began := true, time.Now()
	kept := map[disk.Source]bool{}
	for _, x := range s.Built(columns) {
		kept[x.source] = true
		if x.writing.TryAcquire(1) {
			x.compact(account, isLive)
			x.writing.Release(1)
		} else {
			done = false
		}
	}
	s.folder.RemoveIf(func(name disk.Name, touched time.Time) bool {
		return name.Kind == disk.IndexPack && !kept[name.Source] && touched.Before(began)
	})
	return done
}

// compact merges small packs. Unless isLive is nil, it also rewrites those that have members of a file that
// is not live. The caller holds writing.
func (x *Index) compact(account *memory.Account, isLive func(disk.Source) bool) {
	isStale := func(p *pack) bool {
		return isLive != nil && slices.ContainsFunc(p.members, func(m member) bool { return !isLive(m.file) })
	}
	v := x.View()
	if v == nil {
		// Memory has room for one pack at a time at most, which cannot tell what is worth keeping.
		for _, name := range x.packNames() {
			if p := x.openPack(name); p != nil && isStale(p) {
				x.set.folder.Remove(name)
			}
		}
		return
	}
	chosen := smallPacks(v.packs, packBytes(account, 1))
	for _, p := range v.packs {
		if isStale(p) && !slices.Contains(chosen, p) {
			chosen = append(chosen, p)
		}
	}
	err := x.rewrite(account, chosen, func(m *member) bool {
		return slices.ContainsFunc(v.runs[m.chunkID], func(r run) bool { return r.member == m }) &&
			(isLive == nil || isLive(m.file))
	})
	if err != nil {
		slog.Debug("cannot compact an index", "error", err)
	}
	for _, p := range chosen {
		if err == nil || isStale(p) {
			x.set.folder.Remove(p.name)
		}
	}
}

// smallPacks returns the packs to merge into one. None is much larger than the rest together, so that
// appends rewrite each synopsis only a few times.
func smallPacks(packs []*pack, maxBytes int64) []*pack {
	packs = slices.SortedFunc(slices.Values(packs), func(a, b *pack) int { return cmp.Compare(a.bytes, b.bytes) })
	var count, zones int
	var bytes int64
	for i, p := range packs {
		if bytes+p.bytes > maxBytes || zones+len(p.zones) > maxPackZones {
			break
		}
		if p.bytes <= bytes {
			count = i + 1
		}
		bytes, zones = bytes+p.bytes, zones+len(p.zones)
	}
	if count < minMerged {
		return nil
	}
	return packs[:count]
}

// rewrite copies some members of some packs to new ones.
func (x *Index) rewrite(account *memory.Account, packs []*pack, isKept func(*member) bool) (err error) {
	account = account.Child()
	defer account.Close()
	defer fault.Recover(&err)
	w := &packWriter{index: x, account: account, maxBytes: packBytes(account, 1)}
	arena := memory.NewArena(account)
	defer arena.Close()
	for _, p := range packs {
		arena.Reset()
		if err := w.copyMembers(arena, p, isKept); err != nil {
			return err
		}
	}
	return w.flush()
}

// copyMembers adds some of a pack's members. Those of a pack that cannot be read are lost.
func (w *packWriter) copyMembers(arena *memory.Arena, p *pack, isKept func(*member) bool) error {
	entry := w.index.set.folder.Peek(p.name)
	defer entry.Close()
	if entry == nil || entry.ID != p.id {
		return nil
	}
	zones, synopses := p.zones, p.readSynopses(entry, arena)
	for i := 0; synopses != nil && i < len(p.members); i++ {
		m := &p.members[i]
		if w.isFull(0) {
			if err := w.flush(); err != nil {
				return err
			}
		}
		if isKept(m) {
			w.begin(*m)
			for k, z := range zones[:m.zones] {
				copy(w.add(z), synopses[k])
			}
			w.last().isLast = m.isLast
		}
		zones, synopses = zones[m.zones:], synopses[m.zones:]
	}
	return nil
}
