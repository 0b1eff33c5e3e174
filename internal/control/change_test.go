package control

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func TestAWriteThatIsOvertakenIsRedoneAndLosesNeither(t *testing.T) {
	for overtakes := range optimisticAttempts + 1 {
		c := rule{given: given{running(web)}}.setUp(t)
		audited := c.store.State().Counters.Audit
		attempts := 0
		_, err := c.change(t.Context(), c.caller, Options{}, func(tx *transaction) error {
			attempts++
			if attempts <= overtakes {
				c.edit(func(s *store.State) { s.Tokens.Put(store.Token{Hash: fmt.Sprint(attempts)}) })
			}
			svc, _ := tx.Service("web")
			svc.RestartRequest++
			tx.Services.Put(svc)
			return nil
		})
		require.NoError(t, err)
		assert.Equal(t, overtakes+1, attempts)
		assert.Equal(t, overtakes, c.store.State().Tokens.Len())
		assert.Equal(t, 1, c.service("web").RestartRequest)
		assert.Equal(t, audited+1, c.store.State().Counters.Audit)
	}
}

func TestAWriteWaitsForANewerViewOnlyIfItConcernsWhatTheViewLagsOn(t *testing.T) {
	restart := func(name string) func(*transaction) error {
		return func(tx *transaction) error {
			svc, _ := tx.Service(name)
			svc.RestartRequest++
			tx.Services.Put(svc)
			return nil
		}
	}
	watchWeb := func(tx *transaction) error {
		tx.services = []string{"web"}
		return nil
	}
	editHost := func(tx *transaction) error {
		h, _ := tx.Host("h3")
		h.Rack = "r4"
		tx.Hosts.Put(h)
		return nil
	}
	needNewDaemon := func(tx *transaction) error {
		if tx.facts.Daemon(tx.DaemonsOf("web")[2]).State != spec.DaemonRunning {
			return invalidf("it does not run")
		}
		return nil
	}
	scaled := func(c *cluster) {
		did(scale("web", 3))(c)
		view, _ := c.fleet.View(c.t.Context())
		c.edit(func(s *store.State) { s.Assign(time.Now(), view.Service("web").Due[0].Daemon, "") })
	}
	paused := stored(func(s *store.State) { s.Cluster.Paused = true })
	for name, row := range map[string]struct {
		unseen given
		edit   func(*transaction) error
		waits  bool
	}{
		"another service":                   {given{scaled}, restart("db"), false},
		"that service":                      {given{scaled}, restart("web"), true},
		"that service, left as it is":       {given{scaled}, watchWeb, true},
		"a host, which may run it":          {given{scaled}, editHost, true},
		"a refusal, which names no service": {given{scaled}, needNewDaemon, true},
		"that service, behind a pause":      {given{scaled, paused}, restart("web"), true},
	} {
		t.Run(name, func(t *testing.T) {
			c := rule{given: given{running(web, db)}}.setUp(t)
			old, _ := c.fleet.View(t.Context())
			for _, write := range row.unseen {
				write(c)
			}
			c.fleet.lagging = old
			var waited bool
			_, err := c.change(t.Context(), c.caller, Options{Yes: true}, func(tx *transaction) error {
				waited = tx.view != old
				return row.edit(tx)
			})
			require.NoError(t, err)
			assert.Equal(t, row.waits, waited)
		})
	}
}
