package scan

import (
	"cmp"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/parallel"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A groupReader is a row group that is open for a fetch.
type groupReader struct {
	*parquet.RowGroupReader
	file *parquet.Reader
}

func (f *fetch) newReader(group catalog.RowGroup) groupReader {
	file := newFileReader(f.query, f.report, f.enabled, f.footers.Files[group.File].Parquet)
	return groupReader{file.RowGroup(int(group.Index)), file}
}

func (r groupReader) close() error {
	if r.file == nil {
		return nil
	}
	r.Close()
	return r.file.Close()
}

func closeReaders(readers []groupReader) (err error) {
	for _, reader := range readers {
		err = cmp.Or(err, reader.close())
	}
	return err
}

// prefetchRows opens the remote row groups among groups, and requests the pages of their IDs
// all at once. It leaves a zero reader for local ones, and for those whose dictionaries would
// together exceed the prefetcher's allowance.
func (f *fetch) prefetchRows(groups [][]int64) ([]groupReader, error) {
	readers := make([]groupReader, len(groups))
	if !f.enabled.prefetching {
		return readers, nil
	}
	footers := f.footers
	prefetcher := prefetch.New(f.query.Context, f.query.Memory, f.budget)
	room := prefetcher.Allowance()
	var openings []func() error
	for position, ids := range groups {
		group := rowGroupOf(footers, ids[0])
		file := footers.Files[group.File].Parquet
		needsRequests := func(fetched plan.Column) bool {
			column := footers.Source(f.Sources[fetched.Column], group.File).Stored
			return column != nil && file.NeedsRequests(int(group.Index), column)
		}
		if room <= 0 || !slices.ContainsFunc(f.Fetched, needsRequests) {
			continue
		}
		rows := make([]parquet.RowRange, len(ids))
		for i, id := range ids {
			rows[i] = parquet.RowRange{Start: id - firstID(group), End: id - firstID(group) + 1}
		}
		var columns []*parquet.Column
		var wants []parquet.Want
		for _, fetched := range f.Fetched {
			if column := footers.Source(f.Sources[fetched.Column], group.File).Stored; column != nil {
				columns = append(columns, column)
				wants = append(wants, parquet.Want{Column: column, Rows: rows})
				room -= file.RowBytes(int(group.Index), column)
			}
		}
		reader := f.newReader(group)
		reader.file.UsePrefetcher(prefetcher, position)
		readers[position] = reader
		openings = append(openings, func() error {
			err := reader.LoadIndexes(f.query.Context, columns, nil, nil)
			if err == nil {
				reader.Plan(wants).Start()
			}
			return err
		})
	}
	return readers, parallel.All(len(openings), maxGroupsAhead, func(i int) error { return openings[i]() })
}
