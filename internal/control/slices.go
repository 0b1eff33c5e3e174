package control

import (
	"golang.org/x/sync/errgroup"
)

// maxParallel is how many hosts one request talks to at a time.
const maxParallel = 32

// inParallel calls work with each index below n, and waits for all of the calls.
func inParallel(n int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(maxParallel)
	for i := range n {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = group.Wait() // none fails
}

func mapSlice[From, To any](items []From, convert func(From) To) []To {
	out := make([]To, 0, len(items))
	for _, item := range items {
		out = append(out, convert(item))
	}
	return out
}

// filter returns a new slice of the items that match.
func filter[T any](items []T, match func(T) bool) (kept []T) {
	for _, item := range items {
		if match(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
