package disk

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a table's folder in the cache at dir, as a new process would see it.
func open(t *testing.T, dir string, size int64) *Folder {
	c, err := Open(t.Context(), Config{Dir: dir, Size: size, Memory: memory.NewBudget(1 << 30)})
	must(t, err)
	return c.Folder("s3://bucket/table")
}

func nameOf(number int) Name {
	return Name{Kind: DecodedChunk, Source: NewSource("file", "tag"), Start: int64(number)}
}

// recordOf returns a record whose entry takes one block.
func recordOf(number int) []byte { return bytes.Repeat([]byte{byte(number)}, 1000) }

func put(f *Folder, number int, priority Priority) error {
	w, err := f.Create(nameOf(number), priority, 1000)
	if err != nil {
		return err
	}
	defer w.Close()
	w.Append(recordOf(number))
	return w.Commit([]byte("contents"))
}

// has reports whether an entry can be read, and fails the test if it is wrong.
func has(t *testing.T, f *Folder, number int) bool {
	r := f.Peek(nameOf(number))
	defer r.Close()
	record := make([]byte, 1000, 1000+SumBytes)
	if r == nil || !r.Read(record, 0) {
		return false
	}
	contents := r.Contents()
	if contents != nil && (!bytes.Equal(record, recordOf(number)) || string(contents) != "contents") {
		t.Fatalf("entry %d is wrong", number)
	}
	return contents != nil
}

func TestAnyDamageIsAMissAndDeletesTheEntry(t *testing.T) {
	dir := t.TempDir()
	f := open(t, dir, 0)
	must(t, errors.Join(put(f, 1, Reused), put(f, 2, Reused)))
	path := f.pathOf(nameOf(1))
	whole, err := os.ReadFile(path)
	must(t, err)
	foreign, err := os.ReadFile(f.pathOf(nameOf(2)))
	must(t, err)
	if !has(t, open(t, dir, 0), 1) {
		t.Fatal("the entry did not outlive its process")
	}
	damaged := [][]byte{foreign, append(bytes.Clone(whole), 0)}
	for at := range whole {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x10
		damaged = append(damaged, flipped, whole[:at])
	}
	for _, content := range damaged {
		must(t, os.WriteFile(path, content, 0o600))
		f.relist()
		if has(t, f, 1) {
			t.Fatal("a damaged entry was read")
		}
		if _, err := os.Stat(path); err == nil {
			t.Fatal("a damaged entry was kept")
		}
	}
}

func TestAnotherBuildsEntryIsAMiss(t *testing.T) {
	f := open(t, t.TempDir(), 0)
	must(t, put(f, 1, Reused))
	name := nameOf(1)
	defer func(ours func() string) { salt = ours }(salt)
	salt = func() string { return "older" }
	if f.Peek(name) != nil || nameOf(1) == name {
		t.Error("it was read, or has the same name")
	}
}

func TestASweepEvictsNothingThatIsInUse(t *testing.T) {
	const blocks = 64
	dir := t.TempDir()
	f := open(t, dir, blocks*blockBytes)
	for number := range blocks / 2 {
		must(t, put(f, number, Reused))
	}
	for number := blocks; number < 4*blocks; number++ {
		if err := put(f, number, UsedOnce); err != nil && !errors.Is(err, ErrNoRoom) {
			t.Fatal(err)
		}
	}
	// After a restart, what is used again displaces the sweep's entries, and then nothing.
	f = open(t, dir, blocks*blockBytes)
	for number := blocks / 2; number < blocks; number++ {
		must(t, put(f, number, Reused))
	}
	if err := put(f, 5*blocks, Reused); !errors.Is(err, ErrNoRoom) {
		t.Errorf("a full cache gave %v", err)
	}
	for number := range blocks {
		if !has(t, f, number) {
			t.Fatalf("entry %d was evicted", number)
		}
	}
	must(t, put(f, 5*blocks, Dear))
	if used := f.cache.Usage().Bytes; used > blocks*blockBytes {
		t.Errorf("the cache has %d bytes", used)
	}
}

func TestTidyingKeepsSharedUseWithinTheSize(t *testing.T) {
	dir := t.TempDir()
	one, other := open(t, dir, 10*blockBytes), open(t, dir, 10*blockBytes)
	other.Relist()
	for number := range 8 {
		must(t, errors.Join(put(one, number, Reused), put(other, 100+number, Dear)))
	}
	abandoned, old := filepath.Join(one.path, tempPrefix+"1"), time.Now().Add(-time.Hour)
	must(t, errors.Join(os.WriteFile(abandoned, nil, 0o600), os.Chtimes(abandoned, old, old)))
	one.cache.Tidy()
	if files, _ := os.ReadDir(one.path); len(files) > 10+1 || one.cache.Usage().Bytes > 10*blockBytes || !has(t, one, 100) {
		t.Errorf("there are %d files, or the other's entries went first", len(files))
	}
	if _, err := os.Stat(abandoned); err == nil {
		t.Error("a dead process's file is still there")
	}
}

func TestEverythingIsPrivateAndSurvivesBeingDeleted(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	f := open(t, dir, 0)
	must(t, put(f, 1, Reused))
	must(t, os.RemoveAll(dir))
	must(t, put(f, 2, Reused))
	if has(t, f, 1) || !has(t, f, 2) {
		t.Error("the wrong entries are there")
	}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
	linked := t.TempDir()
	must(t, os.Symlink(f.cache.root, Root(linked)))
	if _, err := Open(t.Context(), Config{Dir: linked, Memory: memory.NewBudget(1 << 30)}); err == nil {
		t.Error("a link was followed")
	}
}

func TestADiskThatCannotBeWrittenPausesWriting(t *testing.T) {
	f := open(t, t.TempDir(), 0)
	must(t, os.WriteFile(f.path, nil, 0o600))
	if err := put(f, 1, Reused); !errors.Is(err, errCannotWrite) || f.Room(Reused) != 0 {
		t.Errorf("got %v, and there seems to be room", err)
	}
}

// A remote is an object store of one object, which counts the bytes that it sends.
type remote struct {
	storage.Store
	content []byte
	tag     string
	sent    int
}

func (r *remote) IsRemote(storage.Object) bool { return true }
func (r *remote) Open(context.Context, storage.Object) (storage.File, error) {
	return &remoteFile{remote: r}, nil
}

type remoteFile struct {
	*remote
	served string
}

func (f *remoteFile) Close() error { return nil }
func (f *remoteFile) ETag() string { return f.served }

func (f *remoteFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	f.sent, f.served = f.sent+copy(p, f.content[offset:]), f.tag
	return nil
}

func TestRangesAreFetchedOnceForEachVersion(t *testing.T) {
	const size = 300_000
	random := rand.NewChaCha8([32]byte{})
	r, f := &remote{content: make([]byte, size)}, open(t, t.TempDir(), 0)
	read := func(tag string, offset, n int64) {
		object := storage.Object{Path: "s3://bucket/table/file", Size: size, Version: storage.Version{ETag: tag}}
		got, err := storage.ReadRange(t.Context(), f.Store(r, FileBytes), object, offset, n)
		if err != nil || !bytes.Equal(got, r.content[offset:][:n]) {
			t.Fatalf("%d bytes at %d are wrong: %v", n, offset, err)
		}
		f.Flush()
	}
	for _, r.tag = range []string{"first", "second"} {
		_, _ = random.Read(r.content)
		// A table's log names an object without its version.
		read("", size-100, 100)
		r.sent = 0
		read(r.tag, size-100, 100)
		if r.sent > 0 {
			t.Error("the version was not learned")
		}
		var ranges [40][2]int64
		for i := range ranges {
			offset := int64(random.Uint64() % size)
			ranges[i] = [2]int64{offset, int64(random.Uint64() % uint64(min(size-offset, 70_000)))}
		}
		for range 2 {
			r.sent = 0
			for _, wanted := range ranges {
				read(r.tag, wanted[0], wanted[1])
			}
		}
		if r.sent > 0 {
			t.Errorf("%d bytes were fetched again", r.sent)
		}
	}
}
