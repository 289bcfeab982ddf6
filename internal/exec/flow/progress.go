package flow

// Progress guesses what share of its stage the worker has done, above 0 and below 1.
func (w *Worker) Progress() float64 {
	// The morsels that are under way are about half done.
	underWay := min(int64(w.Workers), w.stage.morsels)
	return (float64(max(w.morsel+1, underWay)) - float64(underWay)/2) / float64(w.stage.morsels)
}
