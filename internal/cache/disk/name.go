package disk

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"os"
	"sync"

	"github.com/shearwater-sql/shearwater/internal/storage"
)

// salt makes every other build's entries misses, since it may store them differently or read a file
// differently. It is the hash of the program's start, where the linker puts the hash of all the rest.
var salt = sync.OnceValue(func() string {
	start := make([]byte, 32<<10)
	if err := readProgram(start); err != nil {
		return rand.Text() // entries then serve only this process
	}
	sum := sha256.Sum256(start)
	return string(sum[:])
})

func readProgram(start []byte) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	_, err = io.ReadFull(program, start)
	return err
}

// A Kind says what an entry holds.
type Kind uint8

// The kinds of entry.
const (
	// FileBytes and LogBytes are a range of a remote data file, or of a file of a table's log.
	FileBytes Kind = iota + 1
	LogBytes
	// DecodedChunk is the pages of a column chunk, ready to compute on.
	DecodedChunk
	// IndexPack is part of an index. Its Source stands for a column.
	IndexPack
)

// A Source identifies the contents of a file.
type Source struct {
	Path    PathID
	Version [16]byte
}

// A PathID is the hash of a path.
type PathID [8]byte

// IDOf returns the ID of a path, or of any other name.
func IDOf(path string) PathID {
	sum := sha256.Sum256([]byte(path))
	return PathID(sum[:])
}

// SourceOf returns the identity of an object's contents. A local file's change time and inode tell it
// from any that replaces it, even with the same size and modification time. It reports false for
// an object of unknown version, of which nothing may be kept.
func SourceOf(object storage.Object) (_ Source, known bool) {
	v := object.Version
	switch {
	case v.ETag != "": // a store gives an object's time to different precisions
		return NewSource(object.Path, v.ETag, object.Size), true
	case v.Changed != 0:
		// The device is left out, since its number may change when the machine restarts.
		return NewSource(object.Path, "", object.Size, v.Modified, v.Changed, int64(v.Inode)), true
	default:
		return Source{}, false
	}
}

// NewSource returns the Source of a name, in the version that a tag and some numbers describe.
func NewSource(name, tag string, numbers ...int64) Source {
	described := append(make([]byte, 0, 256), salt()...)
	for _, text := range [...]string{name, tag} {
		described = append(binary.AppendUvarint(described, uint64(len(text))), text...)
	}
	for _, number := range numbers {
		described = binary.AppendVarint(described, number)
	}
	sum := sha256.Sum256(described)
	return Source{IDOf(name), [16]byte(sum[:])}
}

// A Name identifies an entry in its Folder. The meaning of Start and End depends on Kind.
type Name struct {
	Kind       Kind
	Source     Source
	Start, End int64
}

func (n Name) bytes() []byte {
	b := append(append([]byte{byte(n.Kind)}, n.Source.Path[:]...), n.Source.Version[:]...)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, uint64(n.Start)), uint64(n.End))
}

func (n Name) fileName() string { return hex.EncodeToString(n.bytes()) }

func parseName(fileName string) (n Name, ok bool) {
	b, err := hex.DecodeString(fileName)
	if err == nil {
		_, err = binary.Decode(b, binary.BigEndian, &n)
	}
	return n, err == nil && n.fileName() == fileName
}

// compare orders the names of one kind and path.
func (n Name) compare(other Name) int {
	return cmp.Or(bytes.Compare(n.Source.Version[:], other.Source.Version[:]),
		cmp.Compare(n.Start, other.Start), cmp.Compare(n.End, other.End))
}
