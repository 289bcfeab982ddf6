package parquet

import (
	"context"

	"github.com/shearwater-sql/shearwater/internal/storage"
)

// Outline returns a copy of the footer without its column chunks, which are most of its size.
// It has the exported fields, and Whole.
func (f *File) Outline() *File {
	outline := *f
	outline.chunks, outline.bounds, outline.isOutline = nil, "", true
	return &outline
}

// IsOutline reports whether f came from Outline.
func (f *File) IsOutline() bool { return f.isOutline }

// Whole returns f, or reads its footer again if it is an outline. That fails if the file has changed.
func (f *File) Whole(ctx context.Context) (*File, error) {
	if !f.isOutline {
		return f, nil
	}
	whole, err := Open(ctx, f.store, f.Object, f.cache)
	if err != nil {
		return nil, err
	}
	if whole.FooterSum != f.FooterSum {
		return nil, storage.ChangedError(f.Object)
	}
	whole.Schema = f.Schema // callers have its columns
	return whole, nil
}
