package main

import (
	"context"
	"time"
)

// link is the way from one server or host to another.
type link struct{ from, to string }

// network says which messages get through, and when.
type network struct {
	// cuts counts the faults that block each link.
	cuts map[link]int
	// lossy counts the faults under which messages come late, or twice.
	lossy int
	// changed closes whenever a link is cut or mended, or a machine's power goes or returns.
	changed chan struct{}
}

func newNetwork() *network { return &network{cuts: map[link]int{}, changed: make(chan struct{})} }

func (n *network) announce() {
	close(n.changed)
	n.changed = make(chan struct{})
}

// cut blocks the links until mend is called.
func (n *network) cut(links []link) (mend func()) {
	change := func(by int) {
		for _, l := range links {
			n.cuts[l] += by
		}
		n.announce()
	}
	change(1)
	return func() { change(-1) }
}

func bothWays(a, b string) []link { return []link{{a, b}, {b, a}} }

func (n *network) passes(from, to string) bool { return n.cuts[link{from, to}] == 0 }

func (n *network) connects(a, b string) bool { return n.passes(a, b) && n.passes(b, a) }

// await is TCP's patience: it reports whether the way has opened within the limit.
func (n *network) await(ctx context.Context, limit time.Duration, isOpen func() bool) bool {
	if isOpen() {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for !isOpen() {
		select {
		case <-n.changed:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (n *network) latency() time.Duration {
	if n.mishap(0.1) {
		return between(0, 3*time.Second)
	}
	return between(200*time.Microsecond, 5*time.Millisecond)
}

// mishap picks some of the messages while the network is lossy.
func (n *network) mishap(probability float64) bool { return n.lossy > 0 && chance(probability) }
