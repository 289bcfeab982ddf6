package encoding

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLevelsOfEveryWidthReadAsCodesDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		const groups = 5
		width := 1 + random.IntN(8)
		data := randomBytes(random, 1+groups*width)
		binary.PutUvarint(data, groups<<1|1)
		codes, skipped := NewHybrid(data, width, 1<<width-random.IntN(2)), random.IntN(8*groups)
		codes.Skip(skipped)
		levels, flags, n := codes, codes, 1+random.IntN(8*groups-skipped)
		want, got, differs := make([]int32, n), make([]uint8, n), make([]bool, n)
		codes.Read(want)
		levels.ReadBytes(got)
		if (codes.Err() == nil) != (levels.Err() == nil) {
			t.Fatalf("width %d: %v are refused with %v, and as levels with %v", width, want, codes.Err(), levels.Err())
		}
		flags.Differs(differs, want[0])
		if codes.Err() == nil && (!slices.EqualFunc(want, got, func(code int32, level uint8) bool { return code == int32(level) }) ||
			!slices.EqualFunc(want, differs, func(code int32, flag bool) bool { return flag == (code != want[0]) })) {
			t.Fatalf("width %d: got %v and %v, want %v", width, got, differs, want)
		}
	}
}
