package disk

import (
	"context"
	"math"
	"sync"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// An entry of a remote file's bytes has those from its name's Start up to End, in records of rangeRecordBytes.
const rangeRecordBytes = 32 << 10

// Store returns a store that keeps what it reads of remote files, as FileBytes or LogBytes.
func (f *Folder) Store(store storage.Store, kind Kind) storage.Store {
	if f == nil {
		return store
	}
	return cachingStore{store, f, kind}
}

type cachingStore struct {
	storage.Store
	folder *Folder
	kind   Kind
}

func (s cachingStore) Open(ctx context.Context, object storage.Object) (storage.File, error) {
	file, err := s.Store.Open(ctx, object)
	if err != nil || !s.IsRemote(object) {
		return file, err
	}
	return &cachingFile{File: file, folder: s.folder, kind: s.kind, object: object}, nil
}

type cachingFile struct {
	storage.File
	folder *Folder
	kind   Kind

	mu     sync.Mutex
	object storage.Object
	// source is set once the object's version is known, which may take a read.
	source *Source
}

// ETag implements storage.TaggedFile.
func (f *cachingFile) ETag() string { return storage.ETagOf(f.File) }

// rangeName returns the name for a range of the file, and reports false if its version is not known yet.
func (f *cachingFile) rangeName(start, end int64) (_ Name, known bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.source == nil {
		if f.object.Version.ETag == "" {
			f.object.Version.ETag = f.ETag()
		}
		source, known := SourceOf(f.object)
		if !known {
			return Name{}, false
		}
		f.source = &source
	}
	return Name{f.kind, *f.source, start, end}, true
}

// ReadAt takes the start and the end of p from the cache, as far as it can, and the rest in one request.
func (f *cachingFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if wanted, known := f.rangeName(offset, offset+int64(len(p))); known {
		lacking := f.folder.readEnds(p, wanted)
		p, offset = p[lacking.Start-offset:lacking.End-offset], lacking.Start
	}
	if len(p) == 0 {
		return nil
	}
	if err := f.File.ReadAt(ctx, p, offset); err != nil {
		return err
	}
	if fetched, known := f.rangeName(offset, offset+int64(len(p))); known && !f.folder.Covers(fetched) {
		priority := UsedOnce
		if f.kind == LogBytes || fetched.End == f.object.Size { // a footer
			priority = Reused
		}
		f.folder.writeLater(fetched, priority, p)
	}
	return nil
}

// holder returns the name of an entry that has the byte at an offset of the same file as like.
func (f *Folder) holder(like Name, offset int64) (_ Name, found bool) {
	defer f.lock()()
	like.Start, like.End = offset, math.MaxInt64
	entries, after, _ := f.search(like)
	if after == 0 {
		return Name{}, false
	}
	last := entries[after-1].Name
	return last, last.Source == like.Source && offset < last.End
}

// Covers reports whether entries have all the bytes that a name's range does.
func (f *Folder) Covers(wanted Name) bool {
	for offset := wanted.Start; f != nil && offset < wanted.End; {
		holder, found := f.holder(wanted, offset)
		if !found {
			return false
		}
		offset = holder.End
	}
	return f != nil
}

// readEnds fills p, which is for the range wanted, from both ends inwards. It returns the range that it lacks.
func (f *Folder) readEnds(p []byte, wanted Name) (lacking Name) {
	lacking = wanted
	fill := func(offset int64) (start, end int64, ok bool) {
		holder, found := f.holder(wanted, offset)
		start, end = max(holder.Start, lacking.Start), min(holder.End, lacking.End)
		return start, end, found && f.readRange(p[start-wanted.Start:end-wanted.Start], holder, start)
	}
	for lacking.Start < lacking.End {
		if _, end, ok := fill(lacking.Start); ok {
			lacking.Start = end
		} else if start, _, ok := fill(lacking.End - 1); ok {
			lacking.End = start
		} else {
			f.cache.misses.Add(1)
			break
		}
	}
	return lacking
}

// readRange fills p from an entry that has all of it.
func (f *Folder) readRange(p []byte, name Name, offset int64) bool {
	r := f.Open(name, Reused)
	if r == nil {
		return false
	}
	defer r.Close()
	buffer := (*memory.Account)(nil).Buffer(rangeRecordBytes)
	defer buffer.Release()
	for at := offset - name.Start; len(p) > 0; {
		number := at / rangeRecordBytes
		record := buffer.Bytes[:min(rangeRecordBytes, name.End-name.Start-number*rangeRecordBytes)]
		if !r.Read(record, number*(rangeRecordBytes+SumBytes)) {
			return false
		}
		n := copy(p, record[at%rangeRecordBytes:])
		p, at = p[n:], at+int64(n)
	}
	return true
}
