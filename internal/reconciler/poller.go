package reconciler

import "time"

// poller keeps one observation of a host or driver in flight at a time.
type poller struct {
	born time.Time
	busy bool
	// checked is set once a first observation has ended, well or not.
	checked bool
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

func (r *Reconciler) pollDue(p *poller, interval time.Duration) bool {
	return !p.busy && (p.asked != nil || r.due(p.ended.Add(interval)))
}

func (p *poller) begin() (end func()) {
	began, asked := time.Now(), p.asked
	p.busy, p.asked = true, nil
	return func() {
		p.busy, p.checked, p.began, p.ended = false, true, began, time.Now()
		if asked != nil {
			close(asked)
		}
	}
}
