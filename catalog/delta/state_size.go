package delta

// These are the sizes of the structs and map entries for a file or a tombstone, besides their text.
const (
	liveFileBytes  = 216
	tombstoneBytes = 128
	tagsBytes      = 400
)

// liveBytes returns the size of those of files that are live.
func (s *state) liveBytes(files []*dataFile) (bytes int64) {
	for _, file := range files {
		if s.files[file.name] == file {
			bytes += file.bytes()
		}
	}
	return bytes
}

// bytes returns the file's part of the state's size. The file may be nil.
func (f *dataFile) bytes() int64 {
	if f == nil {
		return 0
	}
	bytes := liveFileBytes + len(f.path) + len(f.Stats) + tagsBytes*min(len(f.Tags), 1)
	if f.pack != nil {
		bytes += 8 + len(f.pack.compressed)/len(f.pack.rows)
	}
	return int64(bytes)
}

// bytes returns the tombstone's part of the state's size. It may be nil.
func (r *remove) bytes() int64 {
	if r == nil {
		return 0
	}
	return tombstoneBytes + int64(len(r.URI))
}
