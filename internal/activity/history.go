package activity

import "iter"

// historyLength is how many ended queries are remembered.
const historyLength = 1000

// A history forgets the oldest query of whoever has most in it, so that one busy
// user does not erase those of the others.
type history struct {
	bySubject map[string][]*Status // the oldest first
	length    int
}

func (h *history) add(ended *Status) {
	if h.bySubject == nil {
		h.bySubject = map[string][]*Status{}
	}
	h.bySubject[ended.Subject] = append(h.bySubject[ended.Subject], ended)
	if h.length < historyLength {
		h.length++
		return
	}
	subject := h.crowder(ended.Subject)
	list := h.bySubject[subject]
	if list[0], h.bySubject[subject] = nil, list[1:]; len(list) == 1 {
		delete(h.bySubject, subject)
	}
}

// crowder returns a subject that has more than an equal share. It is usually the latest.
func (h *history) crowder(latest string) string {
	most := h.bySubject[latest]
	if len(most) > max(1, historyLength/len(h.bySubject)) {
		return latest
	}
	for _, list := range h.bySubject {
		if len(list) > len(most) || len(list) == len(most) && list[0].Started.Before(most[0].Started) {
			most = list
		}
	}
	return most[0].Subject
}

func (h *history) all() iter.Seq[*Status] {
	return func(yield func(*Status) bool) {
		for _, list := range h.bySubject {
			for _, ended := range list {
				if !yield(ended) {
					return
				}
			}
		}
	}
}
