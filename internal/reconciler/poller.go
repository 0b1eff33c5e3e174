package reconciler

import "time"

// poller keeps one observation of a host or driver in flight at a time.
type poller struct {
	born time.Time
	busy bool
	// polled is set once a first observation has ended, well or not.
	polled bool
	// began and ended belong to the last observation that has ended.
	began, ended time.Time
	// asked is closed by the end of the next observation to begin.
	asked chan struct{}
}

// ask makes an observation due now.
func (p *poller) ask() <-chan struct{} {
	if p.asked == nil {
		p.asked = make(chan struct{})
	}
	return p.asked
}

// dueAt is when the next observation should begin, given the interval between two.
func (p *poller) dueAt(interval time.Duration) time.Time {
	switch {
	case p.busy:
		return never
	case p.asked != nil:
		return time.Time{}
	}
	return p.ended.Add(interval)
}

// maxBreather bounds how much longer a slow observation makes the wait for the next.
const maxBreather = 10 * time.Second

// gentlyDueAt is dueAt for a backend that each observation burdens. One that is slow gets as long a rest as it took to answer.
func (p *poller) gentlyDueAt(interval time.Duration) time.Time {
	return p.dueAt(max(interval, min(p.ended.Sub(p.began), maxBreather)))
}

// begin notes that an observation is in flight, until end is called.
func (p *poller) begin() (end func()) {
	began, asked := time.Now(), p.asked
	p.busy = true
	p.asked = nil
	return func() {
		p.busy = false
		p.polled = true
		p.began, p.ended = began, time.Now()
		if asked != nil {
			close(asked)
		}
	}
}
