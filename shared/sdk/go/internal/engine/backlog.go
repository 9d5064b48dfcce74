package engine

import (
	"cmp"
	"container/heap"
)

// What does not fit is not lost, since the owner repeats it.
const backlogItems = 10_000

// backlog has the directed offers that wait for a slot, by rank and then by arrival.
type backlog struct {
	byID        map[string]*waiting
	best, worst end
	arrivals    int64
}

type waiting struct {
	*attempt
	rank, arrival int64
	// at is its position in the heap of each side.
	at [2]int
}

func newBacklog() *backlog {
	return &backlog{byID: map[string]*waiting{}, worst: end{side: 1}}
}

// add takes an offer that is not waiting. If there is no room, the last in order goes, which may be this one.
func (b *backlog) add(a *attempt, rank int64) {
	b.arrivals++
	w := &waiting{attempt: a, rank: rank, arrival: b.arrivals}
	b.byID[a.id] = w
	heap.Push(&b.best, w)
	heap.Push(&b.worst, w)
	if len(b.byID) > backlogItems {
		b.remove(b.worst.items[0])
	}
}

func (b *backlog) pop() *attempt {
	w := b.best.items[0]
	b.remove(w)
	return w.attempt
}

func (b *backlog) remove(w *waiting) {
	delete(b.byID, w.id)
	heap.Remove(&b.best, w.at[b.best.side])
	heap.Remove(&b.worst, w.at[b.worst.side])
}

// end is a heap with the first in order on top if its side is 0, and the last if it is 1.
type end struct {
	items []*waiting
	side  int
}

func (e *end) Len() int { return len(e.items) }

func (e *end) Less(i, j int) bool {
	a, b := e.items[i], e.items[j]
	if e.side == 1 {
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.arrival, b.arrival)) < 0
}

func (e *end) Swap(i, j int) {
	e.items[i], e.items[j] = e.items[j], e.items[i]
	e.items[i].at[e.side], e.items[j].at[e.side] = i, j
}

func (e *end) Push(item any) {
	w := item.(*waiting)
	w.at[e.side], e.items = len(e.items), append(e.items, w)
}

func (e *end) Pop() any {
	last := len(e.items) - 1
	w := e.items[last]
	e.items[last], e.items = nil, e.items[:last]
	return w
}
