package sqltest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shearwater-sql/shearwater/internal/fault"
	pt "github.com/shearwater-sql/shearwater/internal/parquet/parquettest"
)

// A state maps each file of a table to its version. A file of version v has
// versionRows rows, whose column v is v, so all are of one size.
type state map[string]int

const versionRows = 300

// stateQueries are answered by reading, from footers alone, and by pruning.
var stateQueries = []struct {
	sql    string
	answer func(versions []int) []string
}{
	{"SELECT v, count(*) FROM t GROUP BY v ORDER BY v", func(versions []int) (rows []string) {
		for _, v := range versions {
			rows = append(rows, fmt.Sprintf("%d|%d", v, versionRows))
		}
		return rows
	}},
	{"SELECT count(*), min(v), max(v) FROM t", func(versions []int) []string {
		return []string{fmt.Sprintf("%d|%d|%d", len(versions)*versionRows, slices.Min(versions), slices.Max(versions))}
	}},
	{"SELECT DISTINCT v FROM t WHERE v > 40 ORDER BY v", func(versions []int) (rows []string) {
		for _, v := range versions {
			if v > 40 {
				rows = append(rows, fmt.Sprint(v))
			}
		}
		return rows
	}},
}

// A history is the states of a table. Each is recorded before the change to it begins.
type history struct {
	mu     sync.Mutex
	states []state
	// inPlace marks the changes during which a file was cut short.
	inPlace  []bool
	finished atomic.Int64
	answered atomic.Int64
}

func (h *history) change(next state, inPlace bool, apply func()) {
	h.mu.Lock()
	h.states, h.inPlace = append(h.states, next), append(h.inPlace, inPlace)
	h.mu.Unlock()
	apply()
	h.finished.Add(1)
}

// check demands the answer of a state that the table had while the query ran. It
// may fail only if a change overlapped it.
func (h *history) check(t *testing.T, db *Database, query int) {
	q, first := stateQueries[query%len(stateQueries)], h.finished.Load()
	rows, err := db.Query(q.sql)
	h.mu.Lock()
	states, inPlace := h.states[first:], h.inPlace[first+1:]
	h.mu.Unlock()
	switch kind := fault.KindOf(err); {
	case kind == fault.Changed && len(states) > 1, kind == fault.Damaged && slices.Contains(inPlace, true):
	case err != nil:
		t.Errorf("%s, in states %v: %v", q.sql, states, err)
	case !slices.ContainsFunc(states, func(s state) bool { return slices.Equal(rows, q.answer(slices.Sorted(maps.Values(s)))) }):
		t.Errorf("%s gave %v, which fits none of %v", q.sql, rows, states)
	default:
		h.answered.Add(1)
	}
}

func TestEveryAnswerUnderChangeIsThatOfARealState(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("changes show at once only on Linux")
	}
	dir, draft := t.TempDir(), filepath.Join(t.TempDir(), "draft")
	at := func(name string) string { return filepath.Join(dir, "t", name) }
	drafted := func(version int) []byte {
		pt.Write(t, draft, pt.Options{RowGroupRows: versionRows / 3}, series(t, "v", int64Type, versionRows, func(int) any { return version }))
		content, err := os.ReadFile(draft)
		must(t, err)
		return content
	}
	// These are whole from the start and never removed, so they are never pending.
	now, lasting := state{}, []string{"k=0/a.parquet", "k=0/b.parquet", "k=9/c.parquet"}
	for version, name := range lasting {
		must(t, os.MkdirAll(filepath.Dir(at(name)), 0o700))
		must(t, os.WriteFile(at(name), drafted(version), 0o600))
		now[name] = version
	}
	db, h := Open(t, dir, Settings{Workers: 2, CacheBytes: 16 << 20, Warm: true}), &history{states: []state{now}, inPlace: []bool{false}}
	h.check(t, db, 0)

	var readers sync.WaitGroup
	var stop atomic.Bool
	defer readers.Wait()
	defer stop.Store(true)
	for reader := range 3 {
		readers.Go(func() {
			for query := reader; !stop.Load() && !t.Failed(); query++ {
				h.check(t, db, query)
				time.Sleep(200 * time.Microsecond)
			}
		})
	}

	random := rand.New(rand.NewPCG(5, 1))
	const changes = 200
	for version := len(lasting); version < changes && !t.Failed(); version++ {
		now = maps.Clone(now)
		content, name := drafted(version), fmt.Sprintf("k=%d/%d.parquet", random.IntN(6), random.IntN(2))
		must(t, os.MkdirAll(filepath.Dir(at(name)), 0o700))
		_, exists := now[name]
		switch kind := random.IntN(4); {
		case kind == 0:
			name = lasting[random.IntN(len(lasting))]
			now[name] = version
			h.change(now, true, func() { must(t, os.WriteFile(at(name), content, 0o600)) })
		case kind == 1 && exists:
			delete(now, name)
			h.change(now, false, func() { must(t, os.Remove(at(name))) })
		case kind == 1:
			name = strings.Replace(name, ".", fmt.Sprintf("-%d.", version), 1)
			now[name] = version
			h.change(now, false, func() { writeInHalves(t, at(name), content) })
		default:
			now[name] = version
			h.change(now, false, func() { must(t, os.Rename(draft, at(name))) })
		}
		// Bursts of changes alternate with calm, in which nothing may fail or be stale.
		if version%5 == 0 {
			h.check(t, db, version)
		}
	}
	if answered := h.answered.Load(); answered < changes/5 {
		t.Errorf("only %d queries were answered", answered)
	}
}

func writeInHalves(t *testing.T, path string, content []byte) {
	file, err := os.Create(path)
	must(t, err)
	for half := range slices.Chunk(content, len(content)/2+1) {
		time.Sleep(time.Millisecond)
		_, err = file.Write(half)
		must(t, err)
	}
	must(t, file.Close())
}
