package spill

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// defaultQuotaPercent leaves part of the disk to whatever shares it, which may be the tables.
const defaultQuotaPercent = 80

var errOverQuota = errors.New("temporary files have reached their limit")

// A Quota limits the disk space that all the Spaces which share it take together. It is safe for
// concurrent use. A nil Quota has no limit.
type Quota struct {
	limit int64
	used  atomic.Int64
}

// NewQuota returns a quota of so many bytes.
func NewQuota(bytes int64) *Quota { return &Quota{limit: bytes} }

// DefaultQuota returns a quota of most of the space that is now free in dir, which is as for Config.Dir.
func DefaultQuota(dir string) *Quota {
	var disk unix.Statfs_t
	if err := unix.Statfs(cmp.Or(dir, os.TempDir()), &disk); err != nil {
		return NewQuota(math.MaxInt64) // the first query that spills reports the cause
	}
	return NewQuota(int64(disk.Bavail*uint64(disk.Bsize)) / 100 * defaultQuotaPercent)
}

func (q *Quota) take(bytes int64) error {
	if q == nil || q.used.Add(bytes) <= q.limit {
		return nil
	}
	q.release(bytes)
	return fmt.Errorf("%w of %s (see --temp-limit)", errOverQuota, humanize.IBytes(uint64(q.limit)))
}

func (q *Quota) release(bytes int64) {
	if q != nil {
		q.used.Add(-bytes)
	}
}

func (q *Quota) isHalfFree() bool { return q == nil || q.used.Load() < q.limit/2 }
