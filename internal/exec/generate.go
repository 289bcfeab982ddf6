package exec

import (
	"github.com/shearwater-sql/shearwater/internal/exec/flow"
	"github.com/shearwater-sql/shearwater/internal/expr/types"
	"github.com/shearwater-sql/shearwater/internal/expr/vector"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A generator is one worker's state for a plan.Generator.
type generator struct {
	set
	evaluate flow.Projection
	args     []*vector.Vector
	nulls    []bool // flags the rows in which an argument is NULL; may be nil

	// For the batch being made: the set's values, and each row's place among
	// them, or -1 where the set had ended.
	values []int64
	places []int32
}

// An expansion is one worker's part in a plan.Generate.
type expansion struct {
	w          *flow.Worker
	push       flow.Push
	generators []generator
	numbered   bool

	input   *vector.Batch
	row     int
	yielded int64 // for row so far
}

func generate(q *flow.Query, node *plan.Generate, input flow.Operator) flow.Operator {
	return func(out flow.Sink) error {
		return input(func(w *flow.Worker) flow.Push {
			e := &expansion{w: w, push: out(w), numbered: node.Ordinal != nil}
			for _, g := range node.Generators {
				e.generators = append(e.generators, generator{set: newSet(q, g), evaluate: w.Projection(g.Args, node.Input.Columns())})
			}
			return e.expand
		})
	}
}

func (e *expansion) expand(input *vector.Batch) error {
	for i := range e.generators {
		g := &e.generators[i]
		args, err := g.evaluate(input)
		if err != nil {
			return err
		}
		g.args, g.nulls = g.args[:0], nil
		for _, arg := range args.Columns {
			arg = arg.Flatten(e.w.Arena)
			g.args, g.nulls = append(g.args, arg), vector.Either(e.w.Arena, g.nulls, arg.Nulls)
		}
		g.begin(g.args)
	}
	for e.input, e.row, e.yielded = input, 0, 0; e.row < input.Len; {
		if err := e.w.Nested(e.pushBatch); err != nil {
			return err
		}
	}
	return nil
}

// pushBatch pushes the next rows, as many as a batch holds.
func (e *expansion) pushBatch() error {
	arena, size := e.w.Arena, e.w.BatchRows
	parents, ordinals := memory.Alloc[int32](arena, size), memory.Alloc[int64](arena, size)
	for i := range e.generators {
		e.generators[i].values, e.generators[i].places = memory.Alloc[int64](arena, size)[:0], memory.Alloc[int32](arena, size)
		vector.Fill(e.generators[i].places, -1)
	}
	n := 0
	for n < size && e.row < e.input.Len {
		most := 0
		for i := range e.generators {
			count, err := e.generators[i].advance(e.row, e.yielded == 0, n)
			if err != nil {
				return err
			}
			most = max(most, count)
		}
		row, yielded := int32(e.row), e.yielded
		for end := n + most; n < end; n++ {
			yielded++
			parents[n], ordinals[n] = row, yielded
		}
		if e.yielded = yielded; n < size {
			e.row, e.yielded = e.row+1, 0
		}
	}
	if n == 0 {
		return nil
	}

	padding := memory.NewArena(e.w.Memory.Child())
	defer padding.Account().Close()
	defer padding.Close()
	batch := e.input.Take(arena, parents[:n])
	for i := range e.generators {
		batch.Columns = append(batch.Columns, e.generators[i].column(padding, n))
	}
	if e.numbered {
		batch.Columns = append(batch.Columns, vector.Of(types.Int64, ordinals[:n], nil))
	}
	return e.push(batch)
}

// advance yields values of an input row into the batch from position at, and
// returns how many.
func (g *generator) advance(row int, first bool, at int) (int, error) {
	if g.nulls != nil && g.nulls[row] {
		return 0, nil
	}
	if first {
		if err := g.start(row); err != nil {
			return 0, err
		}
	}
	had, places := len(g.values), g.places[at:]
	count := g.next(g.values[had : had+len(places)])
	g.values = g.values[:had+count]
	for i := range places[:count] {
		places[i] = int32(had + i)
	}
	return count, nil
}

// column returns the generator's n rows of the batch.
func (g *generator) column(arena *memory.Arena, n int) *vector.Vector {
	values := g.vector(arena, g.args, g.values)
	if values.Len() == n {
		return values
	}
	padded := vector.NewBuilder(arena, values.Type)
	padded.AppendNull()
	padded.Append(values)
	for i := range g.places[:n] {
		g.places[i]++
	}
	return vector.Indexed(padded.Vector(), g.places[:n])
}
