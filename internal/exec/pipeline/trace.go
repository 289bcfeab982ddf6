package pipeline

import (
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Trace records a query's work as a graph of tasks, from which the speed-up that more cores would
// allow can be computed. A task's time is how long it held a core, so the scheduler should have fewer
// cores than the machine. Waits for locks and for memory are not recorded as dependencies.
type Trace struct {
	mu    sync.Mutex
	Tasks []Task
}

// A Task is work that one goroutine did without waiting for another.
type Task struct {
	// Name is the function that ran the task's pipeline, and which part of that this is.
	Name string        `json:"name"`
	Time time.Duration `json:"nanoseconds"`
	// After has the indexes of the tasks that had to end first.
	After []int `json:"after"`
}

// A strand is the tasks of one goroutine, one after another.
type strand struct {
	task int
	// began is the goroutine's clock at the start of task.
	began time.Duration
}

// begin starts a task on a strand.
func (t *Trace) begin(s *strand, now time.Duration, name string, after ...int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*s = strand{len(t.Tasks), now}
	t.Tasks = append(t.Tasks, Task{Name: name, After: slices.Clone(after)})
}

// end ends a strand's task, and returns its index.
func (t *Trace) end(s *strand, now time.Duration) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Tasks[s.task].Time += now - s.began
	s.began = now
	return s.task
}

var processStart = time.Now()

func wallClock() time.Duration { return time.Since(processStart) }

// BeginTrace starts to time the query's own goroutine, after the given tasks. It does nothing without a Trace.
func (q *Query) BeginTrace(name string, after ...int) {
	if q.Trace != nil {
		q.Trace.begin(&q.serial, wallClock(), name, after...)
	}
}

// EndTrace ends the task that BeginTrace or the last pipeline began, and returns its index.
func (q *Query) EndTrace() int {
	if q.Trace == nil {
		return 0
	}
	return q.Trace.end(&q.serial, wallClock())
}

// A pipelineTrace has the tasks of one pipeline that later ones may depend on.
type pipelineTrace struct {
	query *Query
	name  string
	start int
	// ends has the last task of each morsel, and cleanUps that of each worker.
	ends, cleanUps []int
	lastStep       int
}

func (q *Query) tracePipeline(morsels int) *pipelineTrace {
	if q.Trace == nil {
		return nil
	}
	start := q.EndTrace()
	return &pipelineTrace{
		query: q, name: operatorName(), start: start, lastStep: start,
		ends: slices.Repeat([]int{start}, morsels), cleanUps: slices.Repeat([]int{start}, q.Workers),
	}
}

// operatorName returns the name of the function that called this package, or of its caller if it only passes
// the call on.
func operatorName() string {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	for {
		frame, more := frames.Next()
		name := path.Base(frame.Function)
		if !more || !strings.HasPrefix(name, "pipeline.") && path.Base(frame.File) != "tasks.go" {
			return strings.NewReplacer("(*", "", ")", "").Replace(name)
		}
	}
}

func (t *pipelineTrace) end() {
	if t != nil {
		t.query.BeginTrace("after "+t.name, slices.Concat(t.ends, t.cleanUps, []int{t.start})...)
	}
}

// traceMorsel begins a morsel's task. It also makes the worker queue for a core, so that all the workers
// take morsels in turn, as they would if each had a core.
func (w *Worker) traceMorsel() {
	if t := w.pipeline.trace; t != nil {
		w.core.release()
		w.Trace.begin(&w.strand, w.core.clock(), t.name, t.start)
	}
}

func (w *Worker) traceMorselEnd() {
	if t := w.pipeline.trace; t != nil {
		t.ends[w.morsel] = w.Trace.end(&w.strand, w.core.clock())
	}
}

func (w *Worker) traceCleanUp() {
	if t := w.pipeline.trace; t != nil && w.morsel >= 0 {
		t.cleanUps[w.Index] = w.Trace.end(&w.strand, w.core.clock())
	}
}

// traceCut ends the worker's task, and begins one that follows it and others. It returns the one that ended.
func (w *Worker) traceCut(suffix string, after ...int) (ended int) {
	now := w.core.clock()
	ended = w.Trace.end(&w.strand, now)
	w.Trace.begin(&w.strand, now, w.pipeline.trace.name+suffix, append(slices.Clip(after), ended)...)
	return ended
}

func (w *Worker) traceTurn() {
	if t := w.pipeline.trace; t != nil && w.stopped() == nil {
		w.traceCut(", in order", t.ends[max(w.morsel-int64(w.Workers), 0):w.morsel]...)
	}
}

func (w *Worker) traceStep(step func()) {
	t := w.pipeline.trace
	if t == nil {
		step()
		return
	}
	w.traceCut(", in order", t.lastStep)
	step()
	t.lastStep = w.traceCut("")
}

// traceParallelFor runs the tasks of a ParallelFor in turn, and records them as independent.
func (w *Worker) traceParallelFor(tasks int, run func(task, helper int) error) (err error) {
	name, ends := w.pipeline.trace.name, []int{w.Trace.end(&w.strand, w.core.clock())}
	for task := 0; task < tasks && err == nil; task++ {
		w.Trace.begin(&w.strand, w.core.clock(), name, ends[0])
		err = run(task, 0)
		ends = append(ends, w.Trace.end(&w.strand, w.core.clock()))
	}
	w.Trace.begin(&w.strand, w.core.clock(), name, ends...)
	return err
}
