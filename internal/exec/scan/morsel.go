package scan

import "cmp"

const (
	// morselRows is about how many rows a worker takes at once: enough to amortize scheduling,
	// and few enough that a morsel's output can wait its turn in memory.
	morselRows  = 128 << 10
	minPartRows = morselRows / 8
	// A scan ends when its slowest worker does, so each has as many parts as there are workers, up to maxPartsEach.
	maxPartsEach = 8
	// With fewer than minRowGroupsEach row groups for each worker, some finish long before others.
	minRowGroupsEach = 3
	// maxParts keeps a footer that claims absurdly many rows from costing memory.
	maxParts = 1024
)

// A part is one worker's share of a row group.
type part struct {
	group *rowGroup
	index int
}

// withinLimit returns the candidates' row groups, stopping once enough rows are certain to
// pass for the scan's LIMIT.
func (s *scan) withinLimit(c candidates) []*rowGroup {
	groups := make([]*rowGroup, 0, len(c.zones))
	lacking := s.Limit
	for i, id := range c.zones {
		group := &rowGroup{scan: s, RowGroup: s.footers.RowGroups[id], id: id, pending: c.pending[i]}
		groups = append(groups, group)
		if s.Limit > 0 && group.pending == 0 && s.Table.Files[group.File].Deleted == nil {
			group.Rows = min(group.Rows, lacking)
			lacking -= group.Rows
			if lacking == 0 {
				break
			}
		}
	}
	return groups
}

// makeMorsels splits large row groups into parts, and gathers small ones into one morsel.
func (s *scan) makeMorsels(groups []*rowGroup) (morsels [][]part) {
	var total int64
	for _, group := range groups {
		total += group.Rows
	}
	each := min(max(s.query.Workers, 2), maxPartsEach)
	gather := min(morselRows/2, total/int64(2*each*s.query.Workers))
	// A small scan is cut finer, so that every worker has a share.
	partRows := min(max(total/int64(each*s.query.Workers), minPartRows), morselRows)
	s.fewRowGroups = len(groups) < minRowGroupsEach*s.query.Workers && s.query.Workers > 1
	split := s.enabled.splitRowGroups && (s.topN == nil || s.splitsForTopN(groups))
	gathered := gather
	for _, group := range groups {
		group.parts = 1
		if split {
			group.parts = int(min(max(1, group.Rows/partRows), maxParts))
		}
		group.unfinished.Store(int32(group.parts))
		for index := range group.parts {
			if gathered >= gather {
				morsels = append(morsels, nil)
				gathered = 0
			}
			morsels[len(morsels)-1] = append(morsels[len(morsels)-1], part{group, index})
			gathered += group.Rows / int64(group.parts)
		}
	}
	return morsels
}

// closeAll closes the row groups that a scan which ended early left open.
func closeAll(morsels [][]part) (err error) {
	for _, morsel := range morsels {
		for _, part := range morsel {
			err = cmp.Or(err, part.group.close())
		}
	}
	return err
}
