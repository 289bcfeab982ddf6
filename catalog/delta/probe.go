package delta

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/tidwall/gjson"

	"github.com/shearwater-sql/shearwater/internal/storage"
)

// Listing a log costs more as it grows. So once it has minProbedVersions, its next commits are asked for
// by name, up to maxProbes of them. It is still listed every maxProbingTime, which finds any gap.
const (
	minProbedVersions = 256
	maxProbes         = 64
	maxProbingTime    = time.Minute
	// commitHeadBytes holds the commitInfo with which our commits begin.
	commitHeadBytes = 1024
)

func (f folder) mayProbe(version int64, listedAt time.Time) bool {
	return f.last == nil && version >= minProbedVersions && time.Since(listedAt) < maxProbingTime
}

// probe returns the commits after a version that was read from source, if it can tell without listing the log.
func (f folder) probe(
	ctx context.Context, store storage.Store, version int64, source storage.Object,
) (commits []storage.Object, found bool) {
	return f.probeUpTo(ctx, store, version, source, maxProbes)
}

func (f folder) probeUpTo(
	ctx context.Context, store storage.Store, version int64, source storage.Object, maxCommits int,
) (commits []storage.Object, found bool) {
	for {
		commit, err := store.Stat(ctx, f.inLog(commitName(version+1+int64(len(commits)))))
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil || len(commits) == maxCommits {
			return nil, false
		}
		commits = append(commits, commit)
	}
	// Logs are cleaned oldest first, so the next commit cannot have come and gone.
	now, err := store.Stat(ctx, source.Path)
	return commits, err == nil && sameFile(now, source)
}

// A newestCommit follows the end of a log, without replaying it.
type newestCommit struct {
	version  int64
	commit   storage.Object
	listedAt time.Time
}

func (n *newestCommit) update(ctx context.Context, store storage.Store, f folder) error {
	if f.mayProbe(n.version, n.listedAt) {
		if commits, found := f.probe(ctx, store, n.version, n.commit); found {
			for _, commit := range commits {
				n.version, n.commit = n.version+1, commit
			}
			return nil
		}
	}
	l, err := f.list(ctx, store, n.version)
	if err == nil && l.newest < 0 && n.version > 0 {
		l, err = f.list(ctx, store, 0)
	}
	*n = newestCommit{l.newest, l.commits[l.newest], time.Now()}
	return err
}

// IsLive implements catalog.TableLog. Only our own commit can drop a table, and only while it is the newest.
func (l *log) IsLive(ctx context.Context, store storage.Store) bool {
	last := l.newest.commit
	if l.newest.update(ctx, store, l.state.folder) != nil || l.newest.commit.Path == "" {
		return false
	}
	if commit := l.newest.commit; !l.wasLive || !sameFile(commit, last) {
		head, err := storage.ReadRange(ctx, store, commit, 0, min(commit.Size, commitHeadBytes))
		l.wasLive = err == nil && gjson.GetBytes(head, "commitInfo.operation").Str != string(drop)
	}
	return l.wasLive
}
