package delta

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// A state is the result of replaying a log up to a version: the table's metadata and live files.
type state struct {
	// merged has, by partition, the first place of the files that the current commit has only rearranged.
	merged map[string]int64

	folder  folder
	version int64 // -1 before the first commit
	// source is the commit or checkpoint that version was read from. If that file has changed, the
	// table was made anew. If source is unset, a replay failed and the state must be rebuilt.
	source storage.Object
	// checkpointed is the version of the newest checkpoint that is known.
	checkpointed int64

	protocol *protocol
	metadata *metadata
	files    map[string]*dataFile // by name
	// tombstones, by name, and progress are kept only for writers. More tombstones may be in archive.
	tombstones      map[string]*remove
	archive         archive
	appTransactions map[string]*setTransaction

	// partitions interns partition values, so that the files of a partition share one map.
	partitions map[string]partitionValues
	additions  int64

	// bytes is about the size of files and tombstones, for which memory is charged.
	bytes  int64
	memory *resident.Part
	// listedAt is when the log's folder was last listed.
	listedAt time.Time
}

// A dataFile is a live file of the table. It is immutable.
type dataFile struct {
	*add
	// path is empty if the file is outside the table's folder. Otherwise name is its end.
	name, path string
	// pack, if set, has the statistics in place of Stats.
	pack *statsPack
	// order counts the files that were added up to this one. place is the same, unless the file was merged
	// from others: it then has the first one's, so that rows stay in the order in which they arrived.
	order, place int64
}

func byArrival(a, b *dataFile) int {
	return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.order, b.order))
}

func newState(path string, forWriter bool) *state {
	s := &state{folder: folderAt(path), version: -1, files: map[string]*dataFile{},
		partitions: map[string]partitionValues{}}
	if forWriter {
		s.tombstones, s.appTransactions = map[string]*remove{}, map[string]*setTransaction{}
	}
	return s
}

func (s *state) forWriter() bool { return s.tombstones != nil }

func (s *state) newEmpty() *state {
	empty := newState(s.folder.path, s.forWriter())
	empty.folder = s.folder
	return empty
}

// reset forgets all that has been replayed.
func (s *state) reset() {
	memory := s.memory
	*s = *s.newEmpty()
	s.memory = memory
	_ = memory.Resize(0) // shrinking cannot fail
}

// exists reports whether there is a table that has not been dropped. Another engine's commit after a drop
// makes it exist again.
func (s *state) exists() bool {
	return s.version >= 0 && s.metadata.Properties[droppedProperty] != strconv.FormatInt(s.version, 10)
}

func (s *state) liveFiles() []*dataFile { return slices.SortedFunc(maps.Values(s.files), byArrival) }

// refresh reads what is new in the log.
func (s *state) refresh(ctx context.Context, store storage.Store) (err error) {
	// A listing can miss a file that arrives while it is made, and yet show a later
	// one. Files that it shows can be cleaned away before they are read.
	for range 3 {
		err = s.catchUp(ctx, store)
		if fault.KindOf(err) != fault.Changed && !errors.Is(err, errGap) {
			break
		}
	}
	return err
}

func (s *state) catchUp(ctx context.Context, store storage.Store) (err error) {
	defer fault.Recover(&err)
	if s.source.Path != "" {
		if s.forWriter() && s.isNewest(ctx, store) {
			return nil
		}
		if !s.forWriter() && s.folder.mayProbe(s.version, s.listedAt) {
			if commits, found := s.folder.probe(ctx, store, s.version, s.source); found {
				return s.replay(ctx, store, commits)
			}
		}
		l, err := s.folder.list(ctx, store, s.version)
		if err != nil {
			return err
		}
		s.listedAt = time.Now()
		if commits, err := l.after(s.version); err == nil && l.has(s.source) {
			if len(l.checkpoints) > 0 {
				s.checkpointed = l.checkpoints[0].version
			}
			return s.replay(ctx, store, commits)
		}
	}
	l, err := s.folder.list(ctx, store, 0)
	if err != nil {
		return err
	}
	// A checkpoint only saves time, so a damaged one is skipped for an older one.
	var first error
	for _, start := range append(l.checkpoints, checkpoint{version: -1}) {
		s.reset()
		commits, err := l.after(start.version)
		if err == nil {
			if err = s.restore(ctx, store, start); err == nil {
				return s.replay(ctx, store, commits)
			}
		}
		first = cmp.Or(first, err)
		if fault.KindOf(err) != fault.Damaged || errors.Is(err, errGap) {
			break
		}
	}
	return first
}

// isNewest reports whether s is up to date, without listing the log.
func (s *state) isNewest(ctx context.Context, store storage.Store) bool {
	commits, found := s.folder.probeUpTo(ctx, store, s.version, s.source, 0)
	return found && commits == nil
}

func (s *state) advance(commit storage.Object, actions []action) error {
	s.source = storage.Object{}
	if err := s.apply(actions); err != nil {
		return err
	}
	s.version, s.source, s.merged = s.version+1, commit, nil
	return nil
}

func (s *state) replay(ctx context.Context, store storage.Store, commits []storage.Object) (err error) {
	isLarge := func(commit storage.Object) bool { return commit.Size > maxConcurrentBytes }
	for len(commits) > 0 && err == nil {
		count := 1
		if isLarge(commits[0]) {
			s.source = storage.Object{}
			if err = streamActions(ctx, store, commits[0], s.apply); err == nil {
				err = s.advance(commits[0], nil)
			}
		} else {
			for count < len(commits) && !isLarge(commits[count]) {
				count++
			}
			err = readCommits(ctx, store, commits[:count], s.advance)
		}
		commits = commits[count:]
	}
	switch {
	case err != nil || s.version < 0:
		return err
	case s.protocol == nil || s.metadata == nil:
		s.source = storage.Object{}
		return fault.Damaged.Errorf("its log has no protocol or no metadata")
	default:
		return nil
	}
}

// apply updates the state with some actions of one commit or checkpoint. A file that is added without a change
// of data takes the place of those that the commit has already removed from its partition.
func (s *state) apply(actions []action) error {
	var added []*dataFile
	if s.merged == nil {
		s.merged = map[string]int64{}
	}
	merged := s.merged
	for _, a := range actions {
		s.protocol, s.metadata = cmp.Or(a.Protocol, s.protocol), cmp.Or(a.Metadata, s.metadata)
		if a.Txn != nil && s.forWriter() {
			s.appTransactions[a.Txn.Application] = a.Txn
		}
		if a.Remove != nil {
			file, err := s.remove(a.Remove)
			if err != nil {
				return err
			}
			if file != nil && !a.Remove.DataChange {
				key := file.Partition.key()
				merged[key] = min(cmp.Or(merged[key], file.place), file.place)
			}
		}
		if a.Add != nil {
			file, err := s.add(a.Add)
			if err != nil {
				return err
			}
			if len(merged) > 0 && !file.DataChange {
				file.place = cmp.Or(merged[file.Partition.key()], file.place)
			}
			added = append(added, file)
		}
	}
	for files := range slices.Chunk(added, packFiles) {
		if !s.forWriter() && len(s.files) >= minPackedFiles && len(files) > 1 {
			s.bytes -= s.liveBytes(files)
			packStats(files)
			s.bytes += s.liveBytes(files)
		}
	}
	return s.memory.Resize(s.bytes)
}

func (s *state) add(a *add) (*dataFile, error) {
	name, err := s.folder.name(a.URI)
	if err != nil {
		return nil, err
	}
	// One string serves as all three where it can.
	path, _ := s.folder.locate(name) // the error is met when the file is listed
	if strings.HasSuffix(path, name) {
		name = path[len(path)-len(name):]
	}
	if a.URI == name {
		a.URI = name
	}
	if !s.forWriter() {
		a.Tags = nil
	}
	if key := a.Partition.key(); s.partitions[key] != nil {
		a.Partition = s.partitions[key]
	} else {
		s.partitions[key] = a.Partition
	}
	if a.Stats == "" && a.TypedStats != nil {
		a.Stats = a.TypedStats()
	}
	a.TypedStats = nil
	s.additions++
	file := &dataFile{add: a, name: name, path: path, order: s.additions, place: s.additions}
	s.bytes += file.bytes() - s.files[name].bytes() - s.tombstones[name].bytes()
	s.files[name] = file
	delete(s.tombstones, name)
	return file, nil
}

// remove returns the file that was removed, if it was live.
func (s *state) remove(r *remove) (*dataFile, error) {
	name, err := s.folder.name(r.URI)
	if err != nil {
		return nil, err
	}
	// A file that gets a new deletion vector is added with it and removed with the old.
	file := s.files[name]
	if file != nil && file.Deletions.id() != r.Deletions.id() {
		return nil, nil
	}
	s.bytes -= file.bytes()
	delete(s.files, name)
	if s.forWriter() {
		s.bytes += r.bytes() - s.tombstones[name].bytes()
		s.tombstones[name] = &remove{URI: r.URI, Removed: r.Removed}
	}
	return file, nil
}
