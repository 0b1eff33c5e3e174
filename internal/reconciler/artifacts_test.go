package reconciler

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

// receiver is a host whose artifacts go to a function.
type receiver struct {
	fakeMachine
	receive func(ctx context.Context, content io.Reader) error
}

func (r receiver) Send(ctx context.Context, _ string, content io.Reader) error {
	return r.receive(ctx, content)
}

// shipToHosts wants a daemon with an artifact of 60 bytes on each of the hosts.
func shipToHosts(t *testing.T, count int, receive func(ctx context.Context, content io.Reader) error) {
	var hosts []string
	for i := range count {
		hosts = append(hosts, fmt.Sprint("h", i))
	}
	w := newWorld(t, hosts...)
	w.stop()
	term, end := context.WithCancel(context.Background())
	w.loop = New(term, Config{
		Store: w, Drivers: w.drivers(), Vault: store.NewVault(pki.NewSealingKey(), w.Watch), Log: slog.New(slog.DiscardHandler),
		Connect: func(h inventory.Host, _ func()) Machine {
			return receiver{fakeMachine{world: w, host: h.Name}, receive}
		},
		OpenArtifact: func(context.Context, string) (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(strings.Repeat("x", 60))), nil
		},
	})
	var running sync.WaitGroup
	running.Go(w.loop.Run)
	w.stop = func() { end(); running.Wait() }
	w.apply("placement: {host_pattern: '*'}\nspec: {command: [x], artifacts: [{path: x, sha256: " + strings.Repeat("a", 64) + "}]}")
}

func TestHungHostsHoldUpNoOthersArtifacts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun atomic.Int32
		shipToHosts(t, 3*maxSends, func(ctx context.Context, _ io.Reader) error {
			begun.Add(1)
			<-ctx.Done()
			return ctx.Err()
		})
		time.Sleep(15 * time.Second)
		assert.EqualValues(t, 3*maxSends, begun.Load())
	})
}

func TestSlowArtifactsThatMakeProgressKeepTheirPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun atomic.Int32
		shipToHosts(t, 3*maxSends, func(ctx context.Context, content io.Reader) (err error) {
			begun.Add(1)
			for err == nil && ctx.Err() == nil {
				time.Sleep(time.Second)
				_, err = content.Read(make([]byte, 1))
			}
			return nil
		})
		time.Sleep(50 * time.Second)
		assert.EqualValues(t, maxSends, begun.Load())
	})
}
