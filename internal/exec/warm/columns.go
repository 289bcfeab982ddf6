package warm

import (
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/scan"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/parquet"
)

const (
	// A column is warmed when usesToWarm queries have read some of it. That may fail or be undone, so it is
	// tried again each time that the count doubles, and every usesToRetry.
	usesToWarm, usesToRetry = 2, 256
	// Whole columns are warmed only if they take at most 1/roomFraction of a cache's free room.
	roomFraction = 2
)

// A tableColumn identifies a column in one version of a table. The table's size stands in for
// the version, since a mistake costs only speed.
type tableColumn struct {
	table, column string
	tableBytes    int64
}

type usage struct {
	queries int
	last    cache.QueryID
	// exceedsDisk means that the disk cache is to have only the row groups that are used again.
	exceedsDisk bool
}

func (u usage) isDue() bool {
	return u.queries >= usesToWarm && bits.OnesCount(uint(u.queries)) == 1 || u.queries%usesToRetry == 0
}

// A columnsJob is some columns of a table that are to be warmed.
type columnsJob struct {
	table   string
	folder  *disk.Folder
	footers *catalog.Footers
	columns []*catalog.Column
	// onDisk is false if decoded columns are switched off.
	onDisk, noCompaction bool
}

func (j columnsJob) key(column *catalog.Column) tableColumn {
	return tableColumn{j.table, column.Name, j.footers.Bytes}
}

// recordUse counts a query's use of columns, and queues those that have now been used enough.
func (w *Warmer) recordUse(q *pipeline.Query, report *scan.Report, columns []*catalog.Column) {
	whole := columnsJob{
		table: report.Node.Table.Name, folder: report.Node.Table.Disk, footers: report.Footers(),
		onDisk: q.Enabled(optimization.DecodedColumns), noCompaction: !q.Enabled(optimization.PageCompaction),
	}
	part := whole
	w.mu.Lock()
	if len(w.uses) > maxCountedColumns {
		clear(w.uses)
	}
	for _, column := range columns {
		used := w.uses[whole.key(column)]
		if used.last == q.ID || column.Partition != nil {
			continue
		}
		used.queries, used.last = used.queries+1, q.ID
		w.uses[whole.key(column)] = used
		if used.isDue() {
			whole.columns = append(whole.columns, column)
		}
		if used.exceedsDisk {
			part.columns = append(part.columns, column)
		}
	}
	w.mu.Unlock()
	if whole.columns != nil {
		w.enqueue(task{run: func() error { return w.warmColumns(whole) }})
	}
	if groups := part.usedAgain(report.RowGroupsRead(), q.ID); groups != nil {
		w.enqueue(task{run: func() error { return w.keepOnDisk(part, groups) }})
	}
}

// usedAgain returns those of the row groups which a query read that another has read lately, and that the disk
// cache lacks.
func (j columnsJob) usedAgain(read []scan.RowGroupRead, query cache.QueryID) (groups []catalog.RowGroup) {
	for i := 0; j.columns != nil && i < len(read); i++ {
		group := j.footers.RowGroups[read[i].ID]
		lacking, _ := j.lacking(group, (*parquet.File).BytesToKeep)
		if len(lacking) > 0 && j.footers.Files[group.File].Parquet.RecordUse(int(group.Index), lacking[0], query) {
			groups = append(groups, group)
		}
	}
	return groups
}

// A shortfall returns the bytes that a cache lacks of a column in a row group.
type shortfall func(file *parquet.File, rowGroup int, column *parquet.Column) int64

func bytesToWarm(file *parquet.File, rowGroup int, column *parquet.Column) int64 {
	if file.WasWarmed(rowGroup, column) {
		return 0
	}
	return file.UncompressedBytes(rowGroup, column)
}

// lacking returns the columns of a row group that a cache lacks, and their size.
func (j columnsJob) lacking(group catalog.RowGroup, lacks shortfall) (columns []*parquet.Column, total int64) {
	for _, column := range j.columns {
		if stored := j.footers.Source(column, group.File).Stored; stored != nil {
			if bytes := lacks(j.footers.Files[group.File].Parquet, int(group.Index), stored); bytes > 0 {
				columns, total = append(columns, stored), total+bytes
			}
		}
	}
	return columns, total
}

// fits reports whether what a cache lacks of the columns takes little enough of its room.
func (j columnsJob) fits(lacks shortfall, room int64) bool {
	var total int64
	return !slices.ContainsFunc(j.footers.RowGroups, func(group catalog.RowGroup) bool {
		_, bytes := j.lacking(group, lacks)
		total += bytes
		return total > room/roomFraction
	})
}

// warmColumns puts whole columns on disk and then in memory, in each if they fit.
func (w *Warmer) warmColumns(j columnsJob) error {
	if j.folder != nil && j.onDisk {
		fits := j.fits((*parquet.File).BytesToKeep, j.folder.Room(disk.Reused))
		w.mu.Lock()
		for _, column := range j.columns {
			used := w.uses[j.key(column)]
			used.exceedsDisk = !fits
			w.uses[j.key(column)] = used
		}
		w.mu.Unlock()
		if fits {
			// Whatever kept it off the disk need not keep it out of memory.
			if err := w.keepOnDisk(j, j.footers.RowGroups); errors.Is(err, errAbandoned) {
				return err
			}
		}
	}
	if !j.fits(bytesToWarm, w.data.Room()) {
		return nil
	}
	for _, group := range j.footers.RowGroups {
		columns, bytes := j.lacking(group, bytesToWarm)
		if bytes > w.data.Room()/roomFraction {
			return nil
		}
		if err := w.sweep(j, group, columns, (*parquet.RowGroupReader).Warm); err != nil {
			return err
		}
	}
	return nil
}

func (w *Warmer) keepOnDisk(j columnsJob, groups []catalog.RowGroup) error {
	j.folder.Flush()
	j.folder.Relist() // another server may have done the work
	for _, group := range groups {
		columns, bytes := j.lacking(group, (*parquet.File).BytesToKeep)
		if bytes > 0 && !j.folder.HasRoom(disk.Reused, bytes) {
			return disk.ErrNoRoom
		}
		if err := w.sweep(j, group, columns, (*parquet.RowGroupReader).KeepOnDisk); err != nil {
			return err
		}
	}
	return nil
}

// sweep does something with each of some columns of a row group.
func (w *Warmer) sweep(
	j columnsJob, group catalog.RowGroup, columns []*parquet.Column,
	do func(g *parquet.RowGroupReader, ctx context.Context, column *parquet.Column, pause func()) error,
) error {
	if len(columns) == 0 {
		return nil
	}
	sweeper, ctx := w.sweeper(), context.Background()
	defer sweeper.Memory.Close()
	sweeper.NoCompaction = j.noCompaction
	w.pause()
	return j.footers.Files[group.File].Parquet.Sweep(ctx, sweeper, int(group.Index), columns,
		func(g *parquet.RowGroupReader, column *parquet.Column) error { return do(g, ctx, column, w.pause) })
}
