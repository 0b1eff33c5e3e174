package reconciler

import (
	"container/heap"
	"slices"
	"time"
)

// never stands for a time that does not come.
var never = time.Unix(1<<40, 0)

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// onMonotonicClock is for a time that may have been stored, and so has only a wall clock's reading. Beside times
// that have both, it would be in the wrong order after a jump of that clock, and hold up whatever seemed later.
func onMonotonicClock(t time.Time) time.Time {
	if t.IsZero() || t.Equal(never) {
		return t
	}
	now := time.Now()
	return now.Add(t.Sub(now))
}

// queue holds keys until they are due. A key is in it once, for the earliest time that was asked for.
type queue struct {
	entries entryHeap
	byKey   map[string]*entry
}

type entry struct {
	key   string
	due   time.Time
	index int
}

func newQueue() *queue { return &queue{byKey: map[string]*entry{}} }

// add makes the keys due at once.
func (q *queue) add(keys ...string) {
	for _, key := range keys {
		q.addAt(key, time.Time{})
	}
}

// addAt makes the key due at that time, unless it is sooner already.
func (q *queue) addAt(key string, due time.Time) {
	due = onMonotonicClock(due)
	switch e := q.byKey[key]; {
	case e == nil:
		q.byKey[key] = &entry{key: key, due: due}
		heap.Push(&q.entries, q.byKey[key])
	case due.Before(e.due):
		e.due = due
		heap.Fix(&q.entries, e.index)
	}
}

func (q *queue) remove(key string) {
	if e := q.byKey[key]; e != nil {
		heap.Remove(&q.entries, e.index)
		delete(q.byKey, key)
	}
}

// next is when the first key is due.
func (q *queue) next() time.Time {
	if len(q.entries) == 0 {
		return never
	}
	return q.entries[0].due
}

// first returns the most overdue key, if any is due.
func (q *queue) first(now time.Time) (key string, due bool) {
	if q.next().After(now) {
		return "", false
	}
	return q.entries[0].key, true
}

// take removes and returns the keys that are due.
func (q *queue) take(now time.Time) (keys []string) {
	for key, due := q.first(now); due; key, due = q.first(now) {
		q.remove(key)
		keys = append(keys, key)
	}
	return keys
}

// entryHeap implements heap.Interface.
type entryHeap []*entry

func (h entryHeap) Len() int { return len(h) }

func (h entryHeap) Less(i, j int) bool { return h[i].due.Before(h[j].due) }

func (h entryHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *entryHeap) Push(item any) {
	e := item.(*entry)
	e.index = len(*h)
	*h = append(*h, e)
}

func (h *entryHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	*h = (*h)[:last]
	return e
}
