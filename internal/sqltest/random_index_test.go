package sqltest

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/shearwater-sql/shearwater/internal/ident"
	pt "github.com/shearwater-sql/shearwater/internal/parquet/parquettest"
)

// entriesIn returns the paths of the entries in a disk cache.
func entriesIn(t *testing.T, dir string) (paths []string) {
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != "location" {
			paths = append(paths, path)
		}
		return nil // another database may be deleting some
	}))
	return paths
}

// damage cuts short, corrupts, swaps or deletes about half of the entries in a disk cache.
func (g generator) damage(t *testing.T, dir string) {
	paths := entriesIn(t, dir)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil || len(content) == 0 || g.oneIn(2) {
			continue
		}
		switch at := g.IntN(len(content)); g.IntN(5) {
		case 0:
			content = content[:at]
		case 1:
			content[at] ^= 1 << g.IntN(8)
		case 2:
			clear(content[at/2 : at+1])
		case 3:
			content, _ = os.ReadFile(pick(g, paths...))
		default:
			_ = os.Remove(path)
			continue
		}
		must(t, os.WriteFile(path, content, 0o600))
	}
}

// padded returns a Parquet file of the given size, with unused bytes before its footer.
func padded(file []byte, size int) []byte {
	footer := len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
	return slices.Concat(file[:footer], make([]byte, size-len(file)), file[footer:])
}

// overwrite gives a file other contents, in place or by a rename, and leaves it its modification time.
func overwrite(t *testing.T, path string, content []byte, inPlace bool) {
	before, err := os.Stat(path)
	must(t, err)
	written := path
	if !inPlace {
		written = filepath.Join(t.TempDir(), "new")
	}
	must(t, os.WriteFile(written, content, 0o600))
	must(t, os.Chtimes(written, before.ModTime(), before.ModTime()))
	must(t, os.Rename(written, path))
}

// versions returns files of one size, which each have a third of a model's rows.
func (g generator) versions(t *testing.T, m *model) (files [][]byte) {
	var fields []arrow.Field
	for _, c := range m.columns {
		fields = append(fields, arrow.Field{Name: c.name, Type: c.arrow, Nullable: true})
	}
	record, size := array.NewRecordBatch(arrow.NewSchema(fields, nil), m.arrays(), int64(m.rows)), 0
	for third := range int64(3) {
		path, rows := filepath.Join(t.TempDir(), "version"), int64(m.rows/3)
		layout := g.layout(int(rows))
		layout.PageIndex, layout.Bloom = g.oneIn(4), false
		pt.Write(t, path, layout, record.NewSlice(third*rows, (third+1)*rows))
		content, err := os.ReadFile(path)
		must(t, err)
		files, size = append(files, content), max(size, len(content))
	}
	for i := range files {
		files[i] = padded(files[i], size)
	}
	return files
}

func TestIndexesAndTheDiskCacheNeverChangeAnAnswer(t *testing.T) {
	used, ran := map[string]bool{}, uint64(0)
	count := max(*seeds/3, 1)
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 3))}
			m := g.table(t, pick(g, 300, 1500), 1+g.IntN(4), false, g.layout)
			dir, cached, versions := t.TempDir(), t.TempDir(), g.versions(t, m)
			must(t, os.Mkdir(filepath.Join(dir, "t"), 0o700))
			paths := []string{filepath.Join(dir, "t", "a.parquet"), filepath.Join(dir, "t", "b.parquet")}
			for i, path := range paths {
				must(t, os.WriteFile(path, versions[i], 0o600))
			}
			start := func() *Database {
				return Open(t, dir, Settings{
					Workers: 1 + g.IntN(3), BatchRows: pick(g, 3, 16), CacheBytes: pick[int64](g, 2<<10, 1<<24),
					Warm: true, DiskDir: cached, Remote: g.oneIn(3),
				})
			}
			servers, unpruned := []*Database{start(), start()}, Open(t, dir, Settings{NoPruning: true})
			for round := range 8 {
				if round == 0 || g.oneIn(3) {
					for _, c := range m.columns {
						pick(g, servers...).Rows(fmt.Sprintf("CALL index('t', '%s')", c.name))
					}
				}
				if g.oneIn(2) {
					overwrite(t, pick(g, paths...), pick(g, versions...), g.oneIn(2))
				}
				if g.oneIn(2) {
					g.damage(t, cached)
				}
				if g.oneIn(2) {
					servers[g.IntN(2)] = start()
				}
				for range 4 {
					for _, q := range g.questions(m, g.predicate(m, g.IntN(3))) {
						question{q.sql, unpruned.Rows(q.sql)}.ask(t, servers)
						for _, layer := range layersUsed(servers[0].Analyze(q.sql)) {
							used[layer] = true
						}
					}
				}
			}
			ran++
		})
	}
	for _, layer := range []string{zoneMaps, valueIndexes} {
		if ran == count && !used[layer] {
			t.Errorf("the layer %q never skipped anything, so it was not tested", layer)
		}
	}
}

// Only the change time tells these files apart, since even their footers are the same.
func TestAFileWithTheSameFooterSizeAndTimeIsAnotherFile(t *testing.T) {
	const rows = 5000
	write := func(path string, step int) []byte {
		pt.Write(t, path, pt.Options{PageRows: 500}, beside(
			series(t, "id", int64Type, rows, rowNumber),
			series(t, "key", int64Type, rows, func(row int) any { return row * step % rows })))
		content, err := os.ReadFile(path)
		must(t, err)
		return content
	}
	dir, cached := t.TempDir(), t.TempDir()
	path := filepath.Join(dir, "t.parquet")
	old, other := write(path, 7), write(filepath.Join(t.TempDir(), "other"), 3)
	if footer := len(old) - 200; len(old) != len(other) || !slices.Equal(old[footer:], other[footer:]) {
		t.Fatal("the files differ in their footers")
	}
	settings := Settings{BatchRows: 100, CacheBytes: 1 << 20, Warm: true, DiskDir: cached}
	for _, want := range []string{"600", "1400"} {
		db := Open(t, dir, settings)
		for range 4 {
			question{"SELECT id FROM t WHERE key = 4200", []string{want}}.ask(t, []*Database{db})
		}
		if db.Analyze("SELECT id FROM t WHERE key = 4200").Skipped.ValueIndexes.Rows == 0 {
			t.Error("no index was built")
		}
		overwrite(t, path, other, true)
	}
}

// letters has several scripts, and those whose cases are odd: the long s, the Kelvin sign, sigmas and the dotted I.
var letters = []rune("abksiſKİıßẞσςΣéÉбБжЖ0123456789 /_%.\\日本語😀𐐀𐐨")

func (g generator) text(length int) string {
	runes := make([]rune, length)
	for i := range runes {
		runes[i] = pick(g, letters...)
	}
	return string(runes)
}

// search returns a condition that looks for parts of some texts.
func (g generator) search(texts []string) string {
	part := func() string {
		runes := []rune(pick(g, texts...))
		start := g.IntN(len(runes))
		found := string(runes[start:min(len(runes), start+1+g.IntN(12))])
		return pick(g, found, found, found, strings.ToUpper(found), strings.ToLower(found))
	}
	like := func() string { return strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(part()) }
	regex, quote := func() string { return regexp.QuoteMeta(part()) }, ident.QuoteLiteral
	column := pick(g, "s", "s", "s", "lower(s)", "upper(s)", pick(g, "left(s, 30)", "trim(s)", "split_part(s, '/', 1)", "substr(s, 3, 40)"))
	switch g.IntN(8) {
	case 0, 1:
		pattern := pick(g, "%"+like()+"%", "%"+like(), like()+"%", "%"+like()+"%"+like()+"%", "%"+like()+"_%")
		return column + pick(g, " LIKE ", " ILIKE ", " NOT LIKE ") + quote(pattern)
	case 2, 3:
		shape := pick(g, "%s.*%s", "%s|%s", "(%s)?%s", "(%s)+(%s)*", "%s{0,2}|^%s", "(%s|)%s?", "(?:%s){2}|[a-k]%s$")
		return column + pick(g, " ~ ", " ~* ", " !~ ") + quote(fmt.Sprintf(shape, regex(), regex()))
	case 4:
		return pick(g, "contains", "starts_with", "ends_with") + "(" + column + ", " + quote(part()) + ")"
	case 5:
		return fmt.Sprintf("lower(s) IN (lower(%s), %s)", quote(pick(g, texts...)), quote(part()))
	case 6:
		return fmt.Sprintf("strpos(%s, %s) %s %d", column, quote(part()), pick(g, ">", ">=", "=", "<>", "<"), g.IntN(2))
	default:
		return pick(g, "", "NOT ") + "(" + g.search(texts) + pick(g, " OR ", " AND ") + g.search(texts) + ")"
	}
}

func TestNgramIndexesAgreeWithAScan(t *testing.T) {
	const rows = 600
	g := generator{rand.New(rand.NewPCG(1, 4))}
	texts := make([]string, rows)
	for row := range texts {
		texts[row] = g.text(1 + g.IntN(60))
	}
	dir := t.TempDir()
	pt.Write(t, filepath.Join(dir, "t.parquet"), pt.Options{RowGroupRows: 200, PageRows: 20}, beside(
		series(t, "id", int64Type, rows, rowNumber),
		series(t, "s", arrow.BinaryTypes.String, rows, func(row int) any {
			if row%17 == 0 {
				return "null"
			}
			return `"` + strings.ReplaceAll(texts[row], `\`, `\\`) + `"`
		})))
	indexed, unpruned := Open(t, dir, Settings{BatchRows: 20, CacheBytes: 1 << 20, OnDisk: true}), Open(t, dir, Settings{NoPruning: true})
	pruned, searches := 0, int(*seeds)*20
	indexed.Rows("CALL index('t', 's')")
	for range searches {
		sql := "SELECT id FROM t WHERE " + g.search(texts)
		question{sql, unpruned.Rows(sql)}.ask(t, []*Database{indexed})
		if slices.Contains(layersUsed(indexed.Analyze(sql)), ngramIndexes) {
			pruned++
		}
	}
	if pruned < searches/4 {
		t.Errorf("the index skipped something in only %d of %d searches", pruned, searches)
	}
}
