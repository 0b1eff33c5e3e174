// Package parallel runs work on many hosts side by side.
package parallel

import "golang.org/x/sync/errgroup"

// limit is how many hosts one piece of work talks to at a time.
const limit = 32

// For calls work with each index below n, and waits for all of the calls.
func For(n int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for i := range n {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = group.Wait() // none fails
}
