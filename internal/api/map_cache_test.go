package api

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// restless has a new view every millisecond.
type restless struct{ Fleet }

func (restless) View(context.Context) (*status.View, error) { return &status.View{}, nil }

func (f restless) NextView(ctx context.Context, _ uint64) (*status.View, error) {
	time.Sleep(time.Millisecond)
	return &status.View{}, ctx.Err()
}

func TestWatchersShareAThrottledRenderingAndWakeOnlyForNewContent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, renderings := time.Now(), 0
		b := &mapCache{render: func(context.Context, *status.View) (m apiv1.Map) {
			if renderings++; time.Since(began) > 15*time.Second {
				m.Warnings = []string{"news"}
			}
			return m
		}}
		first, err := b.await(t.Context(), restless{}, "", mapPoll)
		require.NoError(t, err)
		var watchers sync.WaitGroup
		for range 100 {
			watchers.Go(func() {
				same, err := b.await(t.Context(), restless{}, first.tag, mapPoll)
				assert.NoError(t, err)
				assert.Equal(t, first.tag, same.tag)
				assert.GreaterOrEqual(t, time.Since(began), mapPoll)
				next, err := b.await(t.Context(), restless{}, first.tag, mapPoll)
				assert.NoError(t, err)
				assert.Contains(t, string(next.plain), "news")
			})
		}
		watchers.Wait()
		assert.Less(t, time.Since(began), 16*time.Second)
		assert.LessOrEqual(t, renderings, 1+int(time.Since(began)/shortestKeep))
	})
}

// BenchmarkMap is one changed rendering of 1,000 hosts and 5,000 daemons.
func BenchmarkMap(b *testing.B) {
	var state store.State
	for i := range 1000 {
		state.Hosts.Put(inventory.Host{Name: fmt.Sprint("node", i), Rack: fmt.Sprint("r", i%40)})
	}
	for i := range 5000 {
		svc := spec.Service{Type: fmt.Sprint("svc", i%20), Unmanaged: true}
		state.Services.Put(svc)
		state.Daemons.Put(spec.Daemon{
			ID: spec.DaemonID(i + 1), Name: fmt.Sprint(svc.Name(), ".node", i/5, ".", i/20), Service: svc.Name(), Ordinal: i / 20, Host: fmt.Sprint("node", i/5),
		})
	}
	view := status.Unobserved(state, "")
	view.Leaderless = false
	for name := range view.Hosts() {
		view.SetHost(name, status.Host{State: status.HostOnline})
	}
	a := &API{cfg: Config{Control: control.New(control.Config{Store: memberless{}})}}
	for b.Loop() {
		s, err := (&mapCache{render: a.renderMap}).latest(b.Context(), fixed{view: view})
		require.NoError(b, err)
		b.ReportMetric(float64(len(s.gzip)), "bytes-sent")
	}
}

type memberless struct{ control.Store }

func (memberless) Members() []store.Member { return nil }

type fixed struct {
	Fleet
	view *status.View
}

func (f fixed) View(context.Context) (*status.View, error) { return f.view, nil }
