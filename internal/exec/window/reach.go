package window

import (
	"math"
	"slices"
	"sort"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/expr/kernel"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// nearRows is a fraction of a usual piece. Each piece computes again the rows that it looks back at, so a
// window that looks further has as few pieces as memory allows.
const nearRows = 16 << 10

// A reach says how far a window's calls look from a row, apart from frames that start at the first.
type reach struct {
	// back and ahead count rows.
	back, ahead int
	// frames are those that are measured in values or peer groups.
	frames []plan.Frame
	// peers means that some call needs whole peer groups, and ranks that one counts them.
	peers, ranks bool
}

func (r *reach) isFar() bool { return r.frames != nil || max(r.back, r.ahead) > nearRows }

// reachOf returns the reach of a window that can be streamed.
func reachOf(node *plan.Window) (r reach, canStream bool) {
	if slices.ContainsFunc(node.Expressions(), func(e **expr.Expr) bool { return (*e).IsVolatile() }) {
		return r, false
	}
	for i := range node.Calls {
		if !r.include(node, &node.Calls[i]) {
			return r, false
		}
	}
	return r, true
}

func (r *reach) include(node *plan.Window, call *plan.WindowCall) (canStream bool) {
	frame := node.EffectiveFrame(call.Frame)
	switch name := call.Function.Name; name {
	case "row_number":
	case "rank", "dense_rank", "percent_rank":
		r.ranks = true
		r.includeOffset(-1) // to see where the next peer group starts
	case "cume_dist":
		r.peers = true
	case "ntile":
		return call.Args[0].IsConstant()
	case "lead", "lag":
		if !call.Args[1].IsValue() {
			return false
		}
		offset := max(expr.ValueOf[int64](call.Args[1]), -math.MaxInt64)
		if name == "lag" {
			offset = -offset
		}
		r.includeOffset(offset)
	case "first_value", "nth_value":
		if row, isFixed := fixedRow(node, call); isFixed && row == 0 && hasCurrentRow(frame) {
			return true
		} else if frame.Start.Unbounded && !isFixed {
			return false
		}
		return r.includeFrame(frame)
	case "last_value":
		return r.includeFrame(frame)
	default:
		carriesState := !call.Function.Grows && (!call.Distinct || call.Function.IgnoresDuplicates)
		return (carriesState || !frame.Start.Unbounded) && r.includeFrame(frame)
	}
	return true
}

// hasCurrentRow reports whether a frame that starts at the first row certainly reaches the current one.
func hasCurrentRow(frame plan.Frame) bool {
	return frame.End.Unbounded || frame.End.Value == nil && frame.End.Offset >= 0
}

// fixedRow returns the row of its partition, from 0, whose value a call gives in every frame that has it.
func fixedRow(node *plan.Window, call *plan.WindowCall) (row int64, isFixed bool) {
	switch name := call.Function.Name; {
	case !node.EffectiveFrame(call.Frame).Start.Unbounded:
	case name == "first_value":
		return 0, true
	case name == "nth_value" && call.Args[1].IsValue() && expr.ValueOf[int64](call.Args[1]) > 0:
		return expr.ValueOf[int64](call.Args[1]) - 1, true
	}
	return 0, false
}

func (r *reach) includeFrame(frame plan.Frame) (canStream bool) {
	if frame.End.Unbounded {
		return false
	}
	isMeasured := false
	for _, bound := range []plan.FrameBound{frame.Start, frame.End} {
		switch {
		case bound.Unbounded:
		case frame.Unit == plan.Rows:
			r.includeOffset(bound.Offset)
		case bound.Value != nil && !keepsOrder(bound.Value):
			return false
		default:
			r.peers, isMeasured = true, isMeasured || bound.Offset != 0 || bound.Value != nil
		}
	}
	if isMeasured {
		r.frames = append(r.frames, frame)
	}
	return true
}

// keepsOrder reports whether a frame's bound never moves back as the key advances. Adding months may.
func keepsOrder(bound *expr.Expr) (keeps bool) {
	keeps = true
	bound.Walk(func(e *expr.Expr) bool {
		keeps = keeps && (len(e.Args) == 0 || e.Op == expr.OpCall && e.Function.Order == kernel.Increasing)
		return keeps
	})
	return keeps
}

func (r *reach) includeOffset(offset int64) {
	rows := int(min(max(offset, -math.MaxInt32), math.MaxInt32))
	r.back, r.ahead = max(r.back, -rows), max(r.ahead, rows)
}

// completeRows returns how many leading rows of a piece look at none that follows it.
func (r *reach) completeRows(p *partitions) int {
	complete := max(p.rows.Len-r.ahead, 0)
	for _, frame := range r.frames {
		frameOf := p.rowFramer(frame)
		complete = sort.Search(complete, func(row int) bool {
			_, end := frameOf(row)
			return end == p.rows.Len
		})
	}
	return complete
}

// needlessRows returns how many leading rows of a piece no row after the first emitted looks at.
func (r *reach) needlessRows(p *partitions, emitted int) int {
	needless := max(emitted-r.back, 0)
	for _, frame := range r.frames {
		start, end := p.rowFramer(frame)(max(emitted-1, 0))
		if frame.Start.Unbounded {
			start = end
		}
		// One more keeps the last row of a frame in the piece, and the edge of an empty one.
		needless = min(needless, max(start-1, 0))
	}
	return needless
}

// rowFramer is framer for one row at a time.
func (p *partitions) rowFramer(frame plan.Frame) func(row int) (start, end int) {
	frames := p.framer(frame)
	return func(row int) (start, end int) {
		fault.Check(p.worker.WithScratchArena(func() error {
			from, to := frames(row, row+1)
			start, end = int(from[0]), int(to[0])
			return nil
		}))
		return start, end
	}
}
