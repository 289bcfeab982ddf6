package vector

import (
	"slices"
	"testing"

	"github.com/shearwater-sql/shearwater/internal/types"
)

func TestOverlap(t *testing.T) {
	boundsOf := func(values []any) *Vector {
		v := Of(types.Int64, make([]int64, len(values)), make([]bool, len(values)))
		for i, value := range values {
			n, known := value.(int)
			Values[int64](v)[i], v.Nulls[i] = int64(n), !known
		}
		return v
	}
	for name, test := range map[string]struct {
		low, high []any
		known     []int32
		mean      float64
	}{
		"sorted":   {[]any{0, 10, 20}, []any{9, 19, 29}, []int32{0, 1, 2}, 1},
		"touching": {[]any{0, 10, 20}, []any{10, 20, 30}, []int32{0, 1, 2}, 1},
		"shuffled": {[]any{0, 1, 2}, []any{29, 28, 27}, []int32{0, 1, 2}, 3},
		"in pairs": {[]any{0, 1, 20, 21}, []any{9, 8, 29, 28}, []int32{0, 1, 2, 3}, 2},
		"missing":  {[]any{nil, 1, 2}, []any{9, nil, 9}, []int32{2}, 1},
		"unknown":  {[]any{nil}, []any{nil}, nil, 0},
	} {
		known, mean := (&Bounds{
			Min: boundsOf(test.low), Max: boundsOf(test.high), Facts: make([]Facts, len(test.low)),
		}).Overlap()
		if !slices.Equal(known, test.known) || mean != test.mean {
			t.Errorf("%s: got %v and %v, want %v and %v", name, known, mean, test.known, test.mean)
		}
	}
}
