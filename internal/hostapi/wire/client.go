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

// Each end sends something within its beat, and gives up on the other after a silence.
const (
	HelperBeat    = 5 * time.Second
	helperSilence = 20 * time.Second
	leaderBeat    = 20 * time.Second
	leaderSilence = time.Minute
)

// maxWrite keeps packets small, since an SSH connection holds on to two buffers as large as its largest.
const maxWrite = 2 << 10

// ErrSilent ends a session whose helper has stopped sending its heartbeat.
var ErrSilent = fmt.Errorf("it has said nothing for %v", helperSilence)

// Client is the leader's end of a session.
type Client struct {
	stream io.ReadWriter
	open   context.Context
	end    context.CancelCauseFunc

	writing sync.Mutex
	wroteAt time.Time

	mu      sync.Mutex
	lastID  uint64
	pending map[uint64]chan Reply
}

// NewClient opens a session. It passes the helper's news and heartbeats to onNews, which must not block.
// Once its Context has ended, the caller has to close the stream.
func NewClient(stream io.ReadWriter, hello Hello, onNews func(Reply)) *Client {
	c := &Client{stream: stream, pending: map[uint64]chan Reply{}}
	c.open, c.end = context.WithCancelCause(context.Background())
	c.write(encode(hello))
	go c.receive(onNews)
	return c
}

// Context ends with the session, and has the cause.
func (c *Client) Context() context.Context { return c.open }

// End ends the session.
func (c *Client) End(cause error) { c.end(cause) }

// ErrEnded means that the session ended before the reply came. The request may have been carried out, or still be.
var ErrEnded = errors.New("the session has ended")

// Call sends a request and waits for its reply. Any number may be under way.
func (c *Client) Call(ctx context.Context, request Request) (Reply, error) {
	answer := make(chan Reply, 1)
	c.mu.Lock()
	c.lastID++
	request.ID = c.lastID
	c.pending[request.ID] = answer
	c.mu.Unlock()
	defer c.take(request.ID)

	c.write(encode(request))
	select {
	case reply := <-answer:
		return reply, nil
	case <-ctx.Done():
		return Reply{}, context.Cause(ctx)
	case <-c.open.Done():
		return Reply{}, ErrEnded
	}
}

// take returns where the reply to a request goes, at most once.
func (c *Client) take(id uint64) chan Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.pending[id]
	delete(c.pending, id)
	return answer
}

func (c *Client) write(frame []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.writeLocked(frame)
}

func (c *Client) writeLocked(frame []byte) {
	for piece := range slices.Chunk(frame, maxWrite) {
		if _, err := c.stream.Write(piece); err != nil {
			c.end(err)
			break
		}
	}
	c.wroteAt = time.Now()
}

// beat follows the helper's own heartbeat, so that an idle session needs no goroutine or timer for it.
func (c *Client) beat() {
	if !c.writing.TryLock() {
		return // a request is on its way
	}
	defer c.writing.Unlock()
	if time.Since(c.wroteAt) >= leaderBeat {
		c.writeLocked(encode(Request{}))
	}
}

func (c *Client) receive(onNews func(Reply)) {
	silent := stall.After(helperSilence, func() { c.end(ErrSilent) })
	defer silent.Stop()
	from := silent.Watch(c.stream)
	for {
		reply, err := read[Reply](from, maxReply)
		if err != nil {
			c.end(err)
			return
		}
		if reply.ID == 0 {
			onNews(reply)
			c.beat()
		} else if answer := c.take(reply.ID); answer != nil {
			answer <- reply
		}
	}
}
