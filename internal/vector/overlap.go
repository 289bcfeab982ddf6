package vector

import (
	"slices"
	"sort"
)

// Overlap measures how well the bounds can tell zones apart. It returns the zones whose
// bounds are known, and how many of those the range of one overlaps on average,
// itself included: 1 if the column is sorted, and all of them if it is shuffled.
// Ranges that only touch do not overlap, since sorting leaves such ties.
func (b *Bounds) Overlap() (known []int32, mean float64) {
	for zone := range b.Facts {
		if !b.Min.IsNull(zone) && !b.Max.IsNull(zone) {
			known = append(known, int32(zone))
		}
	}
	if len(known) == 0 {
		return nil, 0
	}
	sorted := func(by *Vector) []int32 {
		compare := NewComparer(by, by)
		return slices.SortedFunc(slices.Values(known), func(a, b int32) int { return compare(int(a), int(b)) })
	}
	byMin, byMax, minToMax := sorted(b.Min), sorted(b.Max), NewComparer(b.Min, b.Max)
	total := 0
	for _, zone := range known {
		startBefore := sort.Search(len(known), func(i int) bool { return minToMax(int(byMin[i]), int(zone)) >= 0 })
		endBefore := sort.Search(len(known), func(i int) bool { return minToMax(int(zone), int(byMax[i])) < 0 })
		total += max(startBefore-endBefore, 1)
	}
	return known, float64(total) / float64(len(known))
}
