package delta

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

func TestPackedStatisticsAreReadBack(t *testing.T) {
	files := make([]*dataFile, packFiles)
	var want, got []string
	for i := range files {
		want = append(want, strings.Repeat(`{"numRecords":7}`, i%2))
		files[i] = &dataFile{add: &add{Stats: want[i]}, order: int64(100 + i)}
	}
	packStats(files[:100])
	packStats(files[100:])
	var reader statsReader
	for _, file := range slices.Backward(files) {
		got = append(got, reader.of(file))
	}
	slices.Reverse(got)
	equal(t, got, want)
	equal(t, files[101].rows(), int64(7))
}

func TestALongLogIsFollowedByName(t *testing.T) {
	table := newDaily(t)
	for version := int64(1); version <= minProbedVersions; version++ {
		putCommit(t, table.path, version, `{"commitInfo":{}}`)
	}
	log := NewLog(storage.Local{}, table.path)
	for files := 2; files < 6; files++ {
		m, err := log.Current(t.Context(), storage.Local{})
		must(t, err)
		equal(t, len(m.Files), files)
		equal(t, log.IsLive(t.Context(), storage.Local{}), true)
		tx := begin(t, Open(storage.Local{}, table.path))
		must(t, stage(t.Context(), tx, "a", int64(files+1)))
		commit(t, tx, Write)
	}
	must(t, table.Drop(t.Context()))
	equal(t, log.IsLive(t.Context(), storage.Local{}), false)
}

func TestADropMakesRoomOnAFullDisk(t *testing.T) {
	for _, isEverFreed := range []bool{true, false} {
		dir := newDaily(t).path
		var hasRoom atomic.Bool
		full := faulty{intercept: func(path string, step func() error) error {
			if _, err := os.Stat(path); err == nil && filepath.Ext(path) == ".parquet" {
				hasRoom.Store(isEverFreed)
			} else if err != nil && !hasRoom.Load() {
				return syscall.ENOSPC
			}
			return step()
		}}
		err := Open(full, dir).Drop(t.Context())
		if !isEverFreed {
			refused(t, err, fault.KindOf(err), "drop it again")
			err = Open(storage.Local{}, dir).Drop(t.Context())
		}
		must(t, err)
		equal(t, contents(t, Open(storage.Local{}, dir)), []int64(nil))
	}
}
