// Package partition is Hive partitioning: it turns the key=value folders of a plain table into columns.
//
// A path holds only text. A key's type is the first of these: the one that the operator declared, that
// the files store it as, that the writer's metadata records, or that is inferred from its values.
package partition

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/ident"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// A Key is a partition key: one level of key=value folders.
type Key struct {
	Name string
	// Mismatched are the files whose stored value of the key differs from their folder's. Define sets them.
	Mismatched []int32

	// values are the key's distinct values, and codes has each file's index into them.
	values []string
	codes  []int32
	// footers are parallel to files, and nil for a file that cannot be read.
	files   []listing.File
	footers []*parquet.File
	// guessed is the key's type if it was inferred from the text of its values alone, and otherwise nil.
	guessed *types.Type
}

// ReadKeys parses the paths of a table's files, which must all have the same keys.
// Footers are parallel to files, and nil for one that cannot be read.
func ReadKeys(files []listing.File, footers []*parquet.File) ([]*Key, error) {
	var keys []*Key
	var codeOf []map[string]int32
	for i, file := range files {
		names, values, err := parsePath(file)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			for _, name := range names {
				keys = append(keys, &Key{Name: name, codes: make([]int32, len(files)), files: files, footers: footers})
				codeOf = append(codeOf, map[string]int32{})
			}
		}
		if !slices.EqualFunc(keys, names, (*Key).hasName) {
			return nil, fault.Misconfigured.Errorf("%s and %s have different partition keys",
				files[0].Object.Path, file.Object.Path)
		}
		for level, value := range values {
			if value == "NULL" && footers[i] != nil && footers[i].WritesNullKeyAsWord() {
				value = listing.NullPartition
			}
			key := keys[level]
			code, seen := codeOf[level][value]
			if !seen {
				code = int32(len(key.values))
				codeOf[level][value] = code
				key.values = append(key.values, value)
			}
			key.codes[i] = code
		}
	}
	return keys, nil
}

func (k *Key) hasName(name string) bool { return strings.EqualFold(k.Name, name) }

func parsePath(file listing.File) (names, values []string, err error) {
	for _, folder := range file.Folders {
		key, isKey := listing.ParseFolderKey(folder)
		if !isKey {
			continue
		}
		if !utf8.ValidString(key.Name) || !utf8.ValidString(key.Value) {
			return nil, nil, fault.Misconfigured.Errorf("the partition folder %q of %s is not UTF-8",
				folder, file.Object.Path)
		}
		if ident.Contains(names, key.Name) {
			return nil, nil, fault.Misconfigured.Errorf("%s has the partition key %q twice", file.Object.Path, key.Name)
		}
		names = append(names, key.Name)
		values = append(values, key.Value)
	}
	return names, values, nil
}

// Define completes fields[i], which is the table's column for the key, with its type and values.
// If the files store that column too, stored is their type for it. Common is the schema
// in the table's _common_metadata. Either may be nil.
func (k *Key) Define(
	ctx context.Context, fields []evolution.Field, i int, stored *types.Type, common *parquet.Schema,
) (err error) {
	field := &fields[i]
	// If the declared type is of another kind than the stored column, the folders' values are used.
	if stored != nil && areOfOneKind(stored, field.Type) {
		if resolved, err := k.resolveStored(ctx, evolution.Columns(fields)[i]); resolved {
			return err
		}
	}
	if field.Origin == evolution.FromConfig {
		field.Partition, err = k.castTo(field.Type)
		return err
	}
	values := k.inferValues(common)
	*field = evolution.Field{Field: types.Field{Name: field.Name, Type: values.Type}, Partition: values}
	return nil
}

func areOfOneKind(a, b *types.Type) bool {
	return a.Kind == b.Kind || evolution.IsNumber(a) && evolution.IsNumber(b)
}
