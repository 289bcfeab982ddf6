// Package parquet reads Parquet files, touching as little of them as it can.
//
// A file is a series of row groups, each with a chunk for every leaf column. A
// chunk is an optional dictionary page and then data pages, each compressed by
// itself. The footer at the end of the file says where the chunks are.
//
// Open turns the footer into a compact, immutable File. From there:
//
//   - File.Bounds, and a RowGroupReader's PageBounds, MayContain and
//     CompleteDictionary, say what a row group or page can hold. Writers do
//     write false statistics, so these pass on only what trust.go allows.
//   - A ColumnReader returns chosen rows as vectors. For each leaf, a pager finds
//     the page that holds a row, by the offset index or by walking headers. The
//     page is decompressed and put in a form that can be indexed directly, which
//     is also the form that is cached, and a cursor slices or picks from it.
//     Dictionary codes stay packed until they are asked for, and stay codes.
//   - The disk cache may have a chunk's pages in that same form (decoded.go).
//   - Lists, maps and structs are assembled from their leaves' levels.
//   - In an object store, RowGroupReader.Plan turns rows of columns into byte ranges,
//     which package prefetch fetches before the pagers ask.
//
// Nothing in a file is believed: lengths are checked or charged to the memory
// budget before they are allocated, and every error names the file.
//
// Values are viewed in place, which assumes a little-endian machine that allows
// unaligned loads.
package parquet
