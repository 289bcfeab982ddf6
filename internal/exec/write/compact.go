package write

import (
	"cmp"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog/delta"
)

// A compaction merges at least minCompactedFiles, and is split if it has more than maxCompactedBytes.
const (
	minCompactedFiles = 16
	maxCompactedBytes = 2 * fileBytes
)

// worthCompacting selects the longest run of a partition's files that is cheap to merge: all are small, and none
// has more than half of their bytes. So a row's file doubles each time that it is rewritten, and neighbours stay
// neighbours.
func worthCompacting(files []oldFile, d delta.Definition) []oldFile {
	if len(files) < minCompactedFiles {
		return nil
	}
	cut := slices.IndexFunc(files, func(f oldFile) bool { return !f.isSmall(d) })
	if cut < 0 {
		largest := slices.MaxFunc(files, func(a, b oldFile) int { return cmp.Compare(a.Size, b.Size) })
		switch total := sizeOf(files); {
		case 2*largest.Size > total:
			cut = slices.IndexFunc(files, func(f oldFile) bool { return f.index == largest.index })
		case total > maxCompactedBytes && len(files) > 2*minCompactedFiles:
			cut = len(files) / 2
		default:
			return files
		}
	}
	before, after := worthCompacting(files[:cut], d), worthCompacting(files[cut+1:], d)
	if len(before) >= len(after) {
		return before
	}
	return after
}
