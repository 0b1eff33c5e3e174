package helper

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

const maxRelayRead = 64 << 10

// relays are the connections that the leader works through the helper, by their numbers.
type relays struct {
	mu    sync.Mutex
	conns map[uint64]relay
}

type relay struct {
	net.Conn
	end context.CancelFunc
}

// work returns what it has read.
func (r *relays) work(ctx context.Context, step wire.Relay) (received []byte, err error) {
	if step.Dial != "" {
		if err := r.open(ctx, step); err != nil {
			return nil, err
		}
	}
	r.mu.Lock()
	conn, open := r.conns[step.Conn]
	r.mu.Unlock()
	if !open {
		return nil, errors.New("the connection has timed out")
	}
	if step.Close {
		defer conn.end()
	}
	if len(step.Write) > 0 {
		if _, err := conn.Write(step.Write); err != nil {
			return nil, withoutAddresses(err)
		}
	}
	if step.Read == 0 {
		return nil, nil
	}
	received = make([]byte, min(step.Read, maxRelayRead))
	n, err := conn.Read(received)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, withoutAddresses(err)
	}
	return received[:n], nil
}

func (r *relays) open(ctx context.Context, step wire.Relay) error {
	ctx, end := context.WithTimeout(ctx, step.Limit)
	conn, err := dial(ctx, step.Dial)
	if err != nil {
		end()
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conns == nil {
		r.conns = map[uint64]relay{}
	}
	r.conns[step.Conn] = relay{conn, end}
	context.AfterFunc(ctx, func() {
		conn.Close()
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.conns, step.Conn)
	})
	return nil
}
