package flow

// Progress guesses what share of its work in this stage the worker had done when it
// took its morsel. It is below 1, and 0 for the first morsels.
func (w *Worker) Progress() float64 {
	// The other workers are about halfway through theirs.
	return max(float64(w.morsel)-float64(w.Workers-1)/2, 0) / float64(w.stage.morsels)
}
