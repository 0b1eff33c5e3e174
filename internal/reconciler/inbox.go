package reconciler

import "sync"

// inbox carries work to the loop's goroutine. Posting never waits for the loop.
type inbox struct {
	// signal has a value while there may be work.
	signal chan struct{}

	mu   sync.Mutex
	work []func()
	// requested counts the work that views have to reflect.
	requested uint64

	// served counts how much of that has been run. It belongs to the loop's goroutine.
	served uint64
}

func newInbox() *inbox { return &inbox{signal: make(chan struct{}, 1)} }

func (in *inbox) post(work func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.append(work)
}

// request is post for work that any view which is asked for afterwards has to reflect.
func (in *inbox) request(work func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.requested++
	in.append(func() {
		work()
		in.served++
	})
}

func (in *inbox) append(work func()) {
	in.work = append(in.work, work)
	select {
	case in.signal <- struct{}{}:
	default:
	}
}

func (in *inbox) requests() uint64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.requested
}

// drain runs the work that has been posted, in order.
func (in *inbox) drain() {
	in.mu.Lock()
	pending := in.work
	in.work = nil
	in.mu.Unlock()
	for _, work := range pending {
		work()
	}
}
