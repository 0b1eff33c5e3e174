package reconciler

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func TestARevisionThatFailsSoonAfterItsRolloutIsNotGood(t *testing.T) {
	for name, c := range map[string]struct {
		update        string
		after         time.Duration
		revision      int
		good          int
		secondStaysOK bool
	}{
		"within the default":    {after: time.Minute, revision: 1, good: 1},
		"after it":              {after: 3 * time.Minute, revision: 2, good: 2, secondStaysOK: true},
		"within a longer one":   {update: "monitor: 10m", after: 5 * time.Minute, revision: 1, good: 1},
		"with none":             {update: "monitor: 0", after: 30 * time.Second, revision: 2, good: 2, secondStaysOK: true},
		"with no auto_rollback": {update: "auto_rollback: false", after: time.Minute, revision: 2, good: 1},
	} {
		t.Run(name, func(t *testing.T) {
			sixHosts(t, web(1, c.update), func(t *testing.T, w *world) {
				w.apply(web(2, c.update))
				assert.Equal(t, spec.Done, w.after(c.after).Progress)
				w.fault("revision 2", errors.New("down"))
				w.after(3 * time.Minute)

				state, _ := w.Watch()
				svc, _ := state.Services.Get("a")
				second, _ := state.Revision("a", 2)
				assert.Equal(t, []int{c.revision, c.good}, []int{svc.Revision, svc.Good})
				assert.Equal(t, c.secondStaysOK, !second.Good.IsZero())
				assert.Equal(t, c.revision == 1, svc.RolledBack != nil)
			})
		})
	}
}

func TestARevisionIsNotRolledBackToOneWhoseSecretIsGone(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, ""))
		w.after(time.Minute)
		w.edit(func(s *store.State) {
			first, _ := s.Revision("a", 1)
			config := first.Config.(generic.Config)
			config.Env = map[string]string{"P": `{{secret "gone"}}`}
			first.Config = config
			s.Revisions.Put(first)
		})
		w.fault("revision 2", errors.New("down"))
		w.after(3 * time.Minute)
		state, _ := w.Watch()
		svc, _ := state.Services.Get("a")
		assert.Equal(t, []int{2, 0}, []int{svc.Revision, svc.Good})
	})
}
