package write

import (
	"cmp"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog/delta"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

const (
	// settledRatio is how many times larger than the rest of its partition a sorted run must be to be left
	// alone. So a table that keeps growing is sorted again only a few times in all.
	settledRatio = 4
	// roundBytes is how much data is rewritten in one round, which bounds the temporary space of a sort.
	roundBytes = 8 * fileBytes
)

// optimize rewrites the files that are small, overlap others, or have another layout.
func (w *write) optimize() (count int64, _ error) {
	if w.Relayout != nil {
		// The new layout was derived from the one that the plan saw, so that must not have changed.
		if layoutName(w.Definition.Layout) != layoutName(w.tx.Definition().Layout) {
			return 0, w.changed()
		}
		if err := w.tx.SetLayout(*w.Relayout); err != nil {
			return 0, err
		}
	}
	old, err := w.oldFiles()
	if err != nil {
		return 0, err
	}
	// Concurrent appends do not conflict with optimize.
	if err := w.tx.Search(w.Snapshot.Manifest, nil); err != nil {
		return 0, err
	}
	d := w.tx.Definition()
	choose := worthRewriting
	if w.OnlySmallFiles {
		choose = worthCompacting
	}
	for _, round := range rounds(old, d, choose) {
		mixed := d.PartitionBy
		if round[0].Partition == round[len(round)-1].Partition {
			mixed = nil
		}
		scan := w.scan(&plan.Builder{}, round)
		rows, err := w.sortAndWrite(w.engine.Build(scan), scan.Output, mixed)
		if err != nil {
			return 0, err
		}
		if err := w.remove(round, rows); err != nil {
			return 0, err
		}
		count += rows
	}
	return count, nil
}

// rounds selects the files to rewrite, and groups them into rounds. A partition's files are in one round.
func rounds(files []oldFile, d delta.Definition, choose func([]oldFile, delta.Definition) []oldFile) (all [][]oldFile) {
	bytes := int64(roundBytes)
	for _, partition := range groupBy(files, func(f oldFile) delta.Partition { return f.Partition }) {
		chosen := choose(partition, d)
		if chosen == nil {
			continue
		}
		size := sizeOf(chosen)
		bytes += size
		if bytes >= roundBytes {
			all, bytes = append(all, nil), size
		}
		all[len(all)-1] = append(all[len(all)-1], chosen...)
	}
	return all
}

func (f oldFile) isSmall(d delta.Definition) bool {
	return f.Size < fileBytes/2 && f.Rows < fileRows(d)/2
}

// worthRewriting selects the files of one partition to compact. It would select none of the files that
// result, so optimize is idempotent.
func worthRewriting(files []oldFile, d delta.Definition) []oldFile {
	name := layoutName(d.Layout)
	isStale := func(f oldFile) bool { return !layoutTag(f.Tag).follows(name) }
	isSmall := func(f oldFile) bool { return f.isSmall(d) }
	if !isOrdered(d.Layout) {
		chosen := slices.DeleteFunc(slices.Clone(files), func(f oldFile) bool { return !isStale(f) && !isSmall(f) })
		if len(chosen) < 2 && !slices.ContainsFunc(chosen, isStale) {
			return nil
		}
		return chosen
	}
	runs := groupBy(files, func(f oldFile) string { return f.Tag })
	slices.SortStableFunc(runs, func(a, b []oldFile) int { return cmp.Compare(sizeOf(b), sizeOf(a)) })
	for rest := sizeOf(files); len(runs) > 0; runs = runs[1:] {
		run, small := runs[0], len(runs[0])-len(slices.DeleteFunc(slices.Clone(runs[0]), isSmall))
		rest -= sizeOf(run)
		// A sorted run normally has one small file, its last. It has more only if rows were deleted.
		if isStale(run[0]) || small > 1 || len(runs) > 1 && (small == len(run) || sizeOf(run) < settledRatio*rest) {
			break
		}
	}
	return slices.Concat(runs...)
}

// groupBy groups files by key, in order of first appearance.
func groupBy[K comparable](files []oldFile, keyOf func(oldFile) K) (groups [][]oldFile) {
	indexes := map[K]int{}
	for _, file := range files {
		index, seen := indexes[keyOf(file)]
		if !seen {
			index, groups = len(groups), append(groups, nil)
			indexes[keyOf(file)] = index
		}
		groups[index] = append(groups[index], file)
	}
	return groups
}

func sizeOf(files []oldFile) (bytes int64) {
	for _, file := range files {
		bytes += file.Size
	}
	return bytes
}
