package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// slowHost takes as long over a script as its limit says. Its Tick hangs while hung is set.
type slowHost struct {
	finished atomic.Int64
	hung     chan struct{}
}

func (h *slowHost) Handle(_ context.Context, r Request) (Reply, error) {
	time.Sleep(r.Script.Limit)
	h.finished.Add(1)
	return Reply{Output: &Output{Stdout: r.Script.Text}}, nil
}

func (h *slowHost) Tick(context.Context) []Usage {
	if h.hung != nil {
		<-h.hung
	}
	return []Usage{{PID: 7}}
}

// serve returns the leader's end of a stream, and a channel with the outcome of Serve.
func serve(t *testing.T, host Host) (net.Conn, <-chan error) {
	leader, helper := net.Pipe()
	t.Cleanup(func() { leader.Close() })
	served := make(chan error, 1)
	go func() {
		served <- Serve(context.Background(), helper, helper, func(context.Context, Hello, func()) Host { return host })
	}()
	return leader, served
}

func TestASlowRequestDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := new(slowHost)
		stream, _ := serve(t, host)
		client := NewClient(stream, Hello{}, func(Reply) {})
		go func() { _, _ = client.Call(t.Context(), Request{Script: &Script{Limit: time.Hour}}) }()
		synctest.Wait()
		const bytes = "\x00\xff\n"
		reply, err := client.Call(t.Context(), Request{Script: &Script{Text: []byte(bytes)}})
		require.NoError(t, err)
		assert.Equal(t, bytes, string(reply.Output.Stdout))
		assert.EqualValues(t, 1, host.finished.Load())
		time.Sleep(2 * time.Hour)
	})
}

func TestAnIdleSessionLastsAndRepeatsNoUsage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stream, served := serve(t, new(slowHost))
		var usages atomic.Int64
		client := NewClient(stream, Hello{}, func(r Reply) { usages.Add(int64(len(r.Usage))) })
		time.Sleep(time.Hour)
		assert.NoError(t, client.Context().Err())
		assert.Empty(t, served)
		assert.EqualValues(t, 1, usages.Load())
	})
}

func TestTheHeartbeatGoesOnWhileATickHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := &slowHost{hung: make(chan struct{})}
		defer close(host.hung)
		stream, _ := serve(t, host)
		client := NewClient(stream, Hello{}, func(Reply) {})
		time.Sleep(time.Hour)
		assert.NoError(t, client.Context().Err())
	})
}

func TestAHelperEndsWithoutItsLeaderOnceItsWorkIsDone(t *testing.T) {
	for name, closes := range map[string]bool{"its input ends": true, "the heartbeat does": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				host := new(slowHost)
				stream, served := serve(t, host)
				go func() { _, _ = io.Copy(io.Discard, stream) }()
				_, err := stream.Write(append(encode(Hello{}), encode(Request{ID: 1, Script: &Script{Limit: time.Hour}})...))
				require.NoError(t, err)
				if closes {
					stream.Close()
				}
				assert.Equal(t, closes, <-served == nil)
				assert.EqualValues(t, 1, host.finished.Load())
			})
		})
	}
}

func TestARequestThatIsCutShortDoesNothing(t *testing.T) {
	whole := append(encode(Hello{}), encode(Request{ID: 1, Script: &Script{}})...)
	for cut := range len(whole) + 1 {
		host := new(slowHost)
		_ = Serve(t.Context(), bytes.NewReader(whole[:cut]), io.Discard, func(context.Context, Hello, func()) Host { return host })
		require.Equal(t, cut == len(whole), host.finished.Load() == 1, "cut after %d bytes", cut)
	}
}

func TestALeaderGivesUpOnASilentHelper(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader, helper := net.Pipe()
		defer leader.Close()
		go func() { _, _ = io.Copy(io.Discard, helper) }()
		client := NewClient(leader, Hello{}, func(Reply) {})
		_, err := client.Call(t.Context(), Request{Halt: true})
		require.ErrorIs(t, err, ErrEnded)
		assert.Equal(t, ErrSilent, context.Cause(client.Context()))
	})
}

func TestWhatAHostSendsIsBounded(t *testing.T) {
	framed := func(text string) string { return string(binary.BigEndian.AppendUint32(nil, uint32(len(text)))) + text } //nolint:gosec // it is short
	for says, sent := range map[string]string{
		"over the limit of 16 MiB":      "y\ny\n",
		"over the limit of 50000 items": framed(`{"Report": {"Daemons": [` + strings.Repeat("0,", MaxItems) + `0]}}`),
		"invalid character":             framed("Welcome"),
	} {
		_, err := read[Reply](strings.NewReader(sent), maxReply)
		assert.ErrorIs(t, err, ErrMalformed)
		assert.ErrorContains(t, err, says)
	}
}
