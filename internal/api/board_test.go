package api

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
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

func TestWatchersShareAThrottledDrawingAndWakeOnlyForNewContent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, drawings := time.Now(), 0
		b := &board{draw: func(context.Context, *status.View) (m apiv1.Map) {
			if drawings++; time.Since(began) > 15*time.Second {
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
		assert.LessOrEqual(t, drawings, 1+int(time.Since(began)/shortestRest))
	})
}

func TestAPassHasToBeGenuineAndInTime(t *testing.T) {
	now, a := time.Now(), &API{cfg: Config{Sealing: pki.NewSealingKey()}}
	var state store.State
	state.Tokens.Put(store.Token{Hash: "h", ID: "id", Role: store.RoleAdmin, Expires: now.Add(time.Hour)})
	admit := func(secret string, after time.Duration) error {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, sessionsPath, nil)
		r.Header.Set("Authorization", "Bearer "+secret)
		_, err := a.admitPass(state, r, store.RoleViewer, now.Add(after))
		return err
	}
	link := pass{linkPass, "id", now.Add(linkTTL), now.Add(sessionTTL)}
	signed := link.sign(a.cfg.Sealing)
	require.NoError(t, admit(signed, 0))
	assert.ErrorContains(t, admit(signed, linkTTL+time.Second), "the login expired")
	assert.ErrorContains(t, admit(link.sign(pki.NewSealingKey()), 0), "another cluster")
	for i := range signed {
		assert.Error(t, admit(signed[:i], 0))
		assert.Error(t, admit(signed[:i]+"9"+signed[i:], 0))
	}
	link.until = link.sessionUntil
	assert.ErrorContains(t, admit(link.sign(a.cfg.Sealing), 2*time.Hour), "the token behind this login has expired")
}

// BenchmarkBoard is one changed drawing of 1,000 hosts and 5,000 daemons.
func BenchmarkBoard(b *testing.B) {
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
	for name := range view.Hosts {
		view.Hosts[name] = status.Host{State: status.HostOnline}
	}
	a := &API{cfg: Config{Store: memberless{}}}
	for b.Loop() {
		s, err := (&board{draw: a.drawMap}).latest(b.Context(), fixed{view: view})
		require.NoError(b, err)
		b.ReportMetric(float64(len(s.gzip)), "bytes-sent")
	}
}

type memberless struct{ Store }

func (memberless) Members() []store.Member { return nil }

type fixed struct {
	Fleet
	view *status.View
}

func (f fixed) View(context.Context) (*status.View, error) { return f.view, nil }
