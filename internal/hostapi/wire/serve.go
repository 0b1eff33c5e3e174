package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/stall"
)

// Host is what a helper does in a session.
type Host interface {
	// Handle may be called for several requests at once. Its context ends with the session.
	Handle(ctx context.Context, request Request) (Reply, error)
	// Tick is called once for each heartbeat, and never while the last call lasts.
	Tick(ctx context.Context) []Usage
}

// OpenHost returns the Host for a session. It calls changed when its last report no longer holds.
type OpenHost func(ctx context.Context, hello Hello, changed func()) Host

const (
	// tickWait is how long a heartbeat waits for the Tick whose outcome it carries. With HelperBeat, that
	// stays below the silence after which the leader pings the host.
	tickWait = 500 * time.Millisecond
	// Heartbeats fall on multiples of beatSlot, so that those of a large fleet wake its leader together.
	beatSlot = 100 * time.Millisecond
)

var errLeaderSilent = fmt.Errorf("the leader has said nothing for %v", leaderSilence)

type server struct {
	end context.CancelCauseFunc

	writing sync.Mutex
	out     io.Writer
	// sentUsage is what the leader has.
	sentUsage []Usage

	// mu keeps a request from being taken on once Serve waits for the last ones.
	mu       sync.Mutex
	handling sync.WaitGroup
}

// Serve is the helper's end of a session. That ends with its input, or with the leader's heartbeat, since
// sshd may never notice that the leader is gone. Serve then waits for the requests that are under way.
func Serve(ctx context.Context, in io.Reader, out io.Writer, open OpenHost) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	s := &server{end: end, out: out}
	silent := stall.After(leaderSilence, func() { end(errLeaderSilent) })
	defer silent.Stop()
	go func() { end(s.receive(ctx, silent.Watch(in), open)) }()

	<-ctx.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handling.Wait()
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (s *server) receive(ctx context.Context, from io.Reader, open OpenHost) error {
	hello, err := read[Hello](from, maxRequest)
	if err != nil {
		return err
	}
	host := open(ctx, hello, func() { s.send(Reply{Changed: true}) })
	go s.beat(ctx, host)
	for {
		request, err := read[Request](from, maxRequest)
		if err != nil {
			return err
		}
		if request.ID != 0 {
			s.start(ctx, host, request)
		}
	}
}

func (s *server) start(ctx context.Context, host Host, request Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	s.handling.Add(1)
	go func() {
		reply, err := host.Handle(ctx, request)
		// Nobody may be left to read the reply, so the end of the session does not wait for it.
		s.handling.Done()
		if err != nil {
			reply = Reply{Error: err.Error()}
		}
		reply.ID = request.ID
		s.send(reply)
	}()
}

func (s *server) send(reply Reply) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if slices.Equal(reply.Usage, s.sentUsage) {
		reply.Usage = nil
	} else if len(reply.Usage) > 0 {
		s.sentUsage = reply.Usage
	}
	frame := encode(reply)
	if len(frame) > maxReply {
		frame = encode(Reply{ID: reply.ID, Error: fmt.Sprintf("its answer is over the limit of %d MiB", maxReply>>20)})
	}
	if _, err := s.out.Write(frame); err != nil {
		s.end(err)
	}
}

// beat goes on while a Tick hangs, since the helper itself is well.
func (s *server) beat(ctx context.Context, host Host) {
	ticked := make(chan []Usage, 1)
	ticking := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(time.Now().Add(HelperBeat).Truncate(beatSlot))):
		}
		if !ticking {
			ticking = true
			go func() { ticked <- host.Tick(ctx) }()
		}
		var heartbeat Reply
		select {
		case heartbeat.Usage = <-ticked:
			ticking = false
		case <-time.After(tickWait):
		}
		s.send(heartbeat)
	}
}
