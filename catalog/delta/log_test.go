package delta

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/storage/storagetest"
)

const (
	plain  = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`
	xField = `{"name":"x","type":"long","nullable":true,"metadata":{}}`
)

var justX = definedAs(`{}`, `[]`, xField)

func needing(feature string) string {
	return fmt.Sprintf(`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[%q],"writerFeatures":[%[1]q]}}`, feature)
}

func definedAs(properties, keys string, fields ...string) string {
	schema := `{"type":"struct","fields":[` + strings.Join(fields, ",") + `]}`
	return fmt.Sprintf(`{"metaData":{"id":"1","format":{"provider":"parquet"},"schemaString":%q,"partitionColumns":%s,"configuration":%s}}`, schema, keys, properties)
}

func adding(uri string) string   { return fmt.Sprintf(`{"add":{"path":%q,"size":1}}`, uri) }
func removing(uri string) string { return fmt.Sprintf(`{"remove":{"path":%q}}`, uri) }

func names(m *catalog.Manifest, dir string) (names []string) {
	for _, file := range m.Files {
		names = append(names, strings.TrimPrefix(file.Path, dir+"/"))
	}
	return names
}

func TestRefreshReadsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	dir, store := t.TempDir(), &storagetest.Counting{Store: storage.Local{}}
	reader := NewLog(store, dir)
	read := func() *catalog.Manifest {
		m, err := reader.Current(t.Context(), store)
		must(t, err)
		return m
	}
	putCommit(t, dir, 0, plain, justX, adding("b"), adding("a"), `{"commitInfo":[1]}`, `{"someDay":{}}`)
	first, before := read(), store.Bytes.Load()
	equal(t, read() == first, true)
	putCommit(t, dir, 1, removing("b"))
	equal(t, names(read(), dir), "[a]")
	equal(t, store.Bytes.Load()-before, len(removing("b")))
	equal(t, names(first, dir), "[b a]")

	must(t, os.RemoveAll(filepath.Join(dir, logFolder)))
	putCommit(t, dir, 0, plain, justX, adding("c"))
	putCommit(t, dir, 1, adding("d"))
	putCommit(t, dir, 2, `{"add":{"pa`)
	_, err := reader.Current(t.Context(), store)
	refused(t, err, fault.Damaged, commitName(2))
	putCommit(t, dir, 2, adding("e"))
	equal(t, names(read(), dir), "[c d e]")
}

func TestTheStatisticsOfLiveFilesAreCounted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	putCommit(t, dir, 0, plain, justX, `{"add":{"path":"a","stats":"{  }"}}`, `{"add":{"path":"b","stats":"{}"}}`)
	putCommit(t, dir, 1, removing("b"))
	budget := memory.NewBudget(1 << 20)
	l := NewLog(storage.Local{}, dir)
	l.SetMemory(resident.NewSet(budget).NewEntry("t", func() {}).NewPart())
	_, err := l.Current(t.Context(), storage.Local{})
	must(t, err)
	equal(t, budget.Used(), int64(liveFileBytes+len(dir+"/a")+4))
}

func TestGapsAndBadCheckpoints(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	inLog := folderAt(dir).inLog
	putCommit(t, dir, 0, plain, justX, adding("a"))
	putCommit(t, dir, 2, adding("c"))
	_, err := current(t, dir)
	refused(t, err, fault.Damaged, commitName(1))

	put(t, inLog("00000000000000000001.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"), plain+justX+adding("b"))
	put(t, inLog("00000000000000000002.checkpoint.0000000001.0000000002.parquet"), "one of two parts")
	put(t, inLog("00000000000000000002.checkpoint.90a083e8-7026-4e79-81be-64bd76c43a11.json"), plain+justX+`{"sidecar":{"path":"lost.parquet"}}`)
	put(t, inLog(checkpointName(2)), "half")
	put(t, inLog("_last_checkpoint"), `{"version":9}`)
	equal(t, names(manifest(t, dir), dir), "[b c]")

	must(t, os.Remove(inLog(commitName(2))))
	_, err = current(t, dir)
	refused(t, err, fault.Damaged, "lost.parquet")
}

func TestPaths(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	putCommit(t, dir, 0, plain, justX, adding("k=a%2520b/x+y%20z"), adding("file://"+dir+"/u"), adding("file:"+dir+"/v"), adding("t=1:2/w"), adding("%61"), adding("b"))
	putCommit(t, dir, 1, removing("a"), removing(dir+"/b"))
	equal(t, names(manifest(t, dir), dir), "[k=a%20b/x+y z u v t=1:2/w]")

	for _, uri := range []string{"../x", "a/../../x", "%2E%2E/x", "/x", "%2Fx", "file://" + dir + "2/x", "file://" + dir + "/../x", "file://host" + dir + "/x", "s3://bucket/x"} {
		putCommit(t, dir, 1, adding(uri))
		_, err := current(t, dir)
		refused(t, err, fault.Unsupported, "outside the table's folder")
	}
	for uri, want := range map[string]string{"s3a://b/t/x%20y": "s3://b/t/x y", "k=1/x": "s3://b/t/k=1/x", "s3://b/t/../u/x": "", "s3://c/t/x": "", "/t/x": ""} {
		path, _ := folderAt("s3://b/t").resolve(uri)
		equal(t, path, want)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	narrowed := `{"name":"x","type":"integer","metadata":{"delta.typeChanges":[{"fromType":"long","toType":"integer"}]}}`
	deep := strings.Repeat(`{"type":"array","elementType":`, 5000) + `"long"` + strings.Repeat("}", 5000)
	for _, c := range []struct {
		kind  fault.Kind
		words string
		lines []string
	}{
		{fault.Unsupported, "reader version 4", []string{`{"protocol":{"minReaderVersion":4}}`, justX}},
		{fault.Unsupported, "geospatial", []string{needing("geospatial"), justX}},
		{fault.Unsupported, `column "v": the Delta type "variant"`, []string{needing("variantType"), definedAs(`{}`, `[]`, `{"name":"v","type":"variant"}`)}},
		{fault.Unsupported, `from "long" to "integer"`, []string{needing("typeWidening"), definedAs(`{}`, `[]`, narrowed)}},
		{fault.Unsupported, `"orc"`, []string{plain, strings.Replace(justX, "parquet", "orc", 1)}},
		{fault.Exhausted, "nested too deeply", []string{plain, definedAs(`{}`, `[]`, `{"name":"x","type":`+deep+`}`)}},
		{fault.Damaged, "physical name", []string{needing(columnMapping), definedAs(`{"delta.columnMapping.mode":"name"}`, `[]`, xField)}},
		{fault.Damaged, "no protocol", []string{justX}},
		{fault.Damaged, "empty", nil},
		{fault.Damaged, `partition key "y"`, []string{plain, definedAs(`{}`, `["y"]`, xField)}},
		{fault.Damaged, "seven", []string{plain, definedAs(`{}`, `["x"]`, xField), `{"add":{"path":"a","partitionValues":{"x":"seven"}}}`}},
	} {
		dir := t.TempDir()
		putCommit(t, dir, 0, c.lines...)
		_, err := current(t, dir)
		refused(t, err, c.kind, c.words)
	}
}

func encodeZ85(content []byte) (text string) {
	for word := range slices.Chunk(append(content, make([]byte, -len(content)&3)...), 4) {
		for power := uint32(85 * 85 * 85 * 85); power > 0; power /= 85 {
			text += string(z85Digits[binary.BigEndian.Uint32(word)/power%85])
		}
	}
	return text
}

func TestDeletionVectors(t *testing.T) {
	t.Parallel()
	bitmap, err := roaring64.BitmapOf(3, 4, 1<<33).ToBytes()
	must(t, err)
	bitmap = append(binary.LittleEndian.AppendUint32(nil, bitmapMagic), bitmap...)
	framed := binary.BigEndian.AppendUint32([]byte{1}, uint32(len(bitmap)))
	framed = binary.BigEndian.AppendUint32(append(framed, bitmap...), crc32.ChecksumIEEE(bitmap))

	dir := t.TempDir()
	put(t, filepath.Join(dir, "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"), string(framed))
	put(t, filepath.Join(dir, "whole"), string(framed))
	put(t, filepath.Join(dir, "short"), string(framed[:20]))
	framed[30]++
	put(t, filepath.Join(dir, "flipped"), string(framed))
	for _, c := range []struct {
		storage, place string
		deleted, rows  int64
		want           string
	}{
		{"i", encodeZ85(bitmap), 3, 1 << 34, "[3 4 8589934592]"},
		{"u", "ab^-aqEH.-t@S}K{vb[*k^", 3, 1 << 34, "[3 4 8589934592]"},
		{"p", "file://" + dir + "/whole", 3, 1 << 34, "[3 4 8589934592]"},
		{"p", dir + "/whole", 2, 1 << 34, "the log says 2"},
		{"p", dir + "/whole", 3, 5, "of a file of 5"},
		{"p", dir + "/flipped", 3, 1 << 34, "checksum"},
		{"p", dir + "/short", 3, 1 << 34, "too short"},
		{"p", dir + "/missing", 3, 1 << 34, "no such file"},
		{"p", dir + "/../whole", 3, 1 << 34, "outside"},
		{"u", "..^-aqEH.-t@S}K{vb[*k^", 3, 1 << 34, "outside"},
		{"u", "ab", 3, 1 << 34, "UUID"},
		{"i", "00000", 3, 1 << 34, "not a bitmap"},
		{"x", "", 3, 1 << 34, `storage type "x"`},
	} {
		vector := &deletionVector{c.storage, c.place, 1, int32(len(bitmap)), c.deleted}
		putCommit(t, dir, 0, needing("deletionVectors"), justX, adding("a"))
		putCommit(t, dir, 1, toJSON(action{Add: &add{URI: "a", Stats: fmt.Sprintf(`{"numRecords":%d}`, c.rows), Deletions: vector}}), removing("a"))
		var deleted *roaring64.Bitmap
		m, err := current(t, dir)
		if err == nil {
			deleted, err = m.Files[0].Deleted(t.Context())
		}
		if err == nil {
			equal(t, deleted.ToArray(), c.want)
		} else if !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// BenchmarkLoad reads a log of files with statistics for 10 columns, and the bounds of one.
func BenchmarkLoad(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		dir := b.TempDir()
		lines := []string{plain, definedAs(`{}`, `["day"]`, xField, `{"name":"day","type":"integer"}`)}
		for i := range files {
			values := jsonObject{"x": i}
			for c := range 9 {
				values[fmt.Sprint("column", c)] = i * c
			}
			lines = append(lines, toJSON(action{Add: &add{
				URI: fmt.Sprintf("day=%d/part-%036d.parquet", i/100, i), Partition: partitionValues{"day": fmt.Sprint(i / 100)},
				Stats: toJSON(jsonObject{"numRecords": 1000, "minValues": values, "maxValues": values, "nullCount": values}),
			}}))
		}
		putCommit(b, dir, 0, lines...)
		load := func(b *testing.B) {
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			var reader catalog.TableLog
			for b.Loop() {
				reader = NewLog(storage.Local{}, dir)
				m, err := reader.Current(b.Context(), storage.Local{})
				must(b, err)
				m.Columns[0].Bounds()
			}
			runtime.GC()
			runtime.ReadMemStats(&after)
			runtime.KeepAlive(reader)
			b.ReportMetric((float64(after.HeapAlloc)-float64(before.HeapAlloc))/float64(files), "kept-B/file")
		}
		b.Run(fmt.Sprint("commit/", files), load)
		table := Open(storage.Local{}, dir)
		must(b, table.withState(b.Context(), func(s *state) error { return table.writeCheckpoint(b.Context(), s) }))
		b.Run(fmt.Sprint("checkpoint/", files), load)
	}
}
