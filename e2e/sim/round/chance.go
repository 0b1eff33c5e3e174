package main

import (
	"context"
	"math/rand/v2"
	"time"
)

// The runtime's own generator is seeded in this build, so all chance comes from the top-level functions of math/rand.

func chance(probability float64) bool { return rand.Float64() < probability }

func pick[T any](choices ...T) T { return choices[rand.IntN(len(choices))] }

func between(least, most time.Duration) time.Duration { return least + rand.N(most-least) }

// action is something that a client does, or a fault.
type action struct {
	name   string
	weight int
	do     func()
}

// reweigh leaves some actions out and favours others. Rounds that each have a mix of their own find more than one even mix does.
func reweigh(actions []action) []action {
	if chance(0.25) {
		return actions
	}
	for i := range actions[1:] {
		actions[i+1].weight *= pick(0, 0, 1, 1, 4)
	}
	return actions
}

func pickWeighted(actions []action) action {
	total := 0
	for _, a := range actions {
		total += a.weight
	}
	left := rand.IntN(total)
	for _, a := range actions {
		if left -= a.weight; left < 0 {
			return a
		}
	}
	panic("the weights have changed")
}

// sleep reports whether the time has passed before the context ended.
func sleep(ctx context.Context, length time.Duration) bool {
	timer := time.NewTimer(length)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
