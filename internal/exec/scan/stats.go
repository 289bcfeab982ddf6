package scan

import (
	"github.com/dustin/go-humanize"

	"github.com/shearwater-sql/shearwater/catalog/index"
)

// Stats are the counts of a finished scan. Their JSON keys are part of EXPLAIN's output.
type Stats struct {
	Table     string   `json:"table"`
	Files     Fraction `json:"files"`
	RowGroups Fraction `json:"row_groups"`
	// Pages are the data pages of the mentioned columns in the row groups read.
	Pages Fraction `json:"pages"`
	// Bytes are compressed, and their total is of all columns.
	Bytes Fraction `json:"bytes"`
	// IndexBytes were read from storage for page indexes, bloom filters and headers.
	IndexBytes int64 `json:"index_bytes"`
	// Rows counts those that passed the filter.
	Rows int64 `json:"rows"`
	// FromMetadata counts the row groups whose footers gave the answer.
	FromMetadata int64  `json:"row_groups_from_metadata"`
	Skipped      Layers `json:"skipped"`
}

// A Fraction is how much of something a query needed, cached or not.
type Fraction struct {
	Read  int64 `json:"read"`
	Total int64 `json:"total"`
}

func (f Fraction) String() string { return humanize.Comma(f.Read) + " of " + humanize.Comma(f.Total) }

// Layers says what each layer of pruning skipped.
type Layers struct {
	Partitions   Skipped `json:"partitions"`
	Statistics   Skipped `json:"statistics"`
	BloomFilters Skipped `json:"bloom_filters"`
	PageIndex    Skipped `json:"page_index"`
	ZoneMaps     Skipped `json:"zone_maps"`
	ValueIndexes Skipped `json:"value_indexes"`
	NgramIndexes Skipped `json:"ngram_indexes"`
	Dictionaries Skipped `json:"dictionaries"`
	TopN         Skipped `json:"threshold"`
}

// Skipped is what one layer ruled out.
type Skipped struct {
	Files     int64 `json:"files,omitempty"`
	RowGroups int64 `json:"row_groups,omitempty"`
	Rows      int64 `json:"rows,omitempty"`
}

// Stats returns the counts of a scan that has ended.
func (r *Report) Stats() Stats {
	totals := r.tableTotals()
	return Stats{
		Table:        r.Node.Table.Name,
		Files:        totals.Files,
		RowGroups:    totals.RowGroups,
		Pages:        Fraction{r.counts.PagesRead.Load(), r.counts.PagesTotal.Load()},
		Bytes:        totals.Bytes,
		IndexBytes:   r.counts.IndexBytes.Load(),
		Rows:         r.rows.Load(),
		FromMetadata: r.groupsFromMetadata,
		Skipped: Layers{
			Partitions:   Skipped{Files: r.filesByPartition},
			Statistics:   Skipped{Files: r.filesByStatistics, RowGroups: r.groupsByStatistics},
			BloomFilters: Skipped{RowGroups: r.groupsByBloom.Load()},
			PageIndex:    Skipped{RowGroups: r.groupsByPageIndex.Load(), Rows: r.rowsByPageIndex.Load()},
			ZoneMaps:     r.byIndex[index.ZoneMap].load(),
			ValueIndexes: r.byIndex[index.Values].load(),
			NgramIndexes: r.byIndex[index.Ngrams].load(),
			Dictionaries: Skipped{RowGroups: r.groupsByDictionary.Load()},
			TopN:         Skipped{RowGroups: r.groupsByTopN.Load(), Rows: r.rowsByTopN.Load()},
		},
	}
}
