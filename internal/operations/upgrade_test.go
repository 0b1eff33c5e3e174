package operations

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

// fakeUpgrader has the daemons of db upgraded one by one, between two steps of its own.
type fakeUpgrader struct {
	generic.Driver
	*world

	mu sync.Mutex
	// installs has the version that the command leaves on each host, and runs that of each daemon after its restart. Others have 2.
	installs, runs map[string]string
	stepWaits      bool
	undone         bool
}

type fakeConfig struct{ spec.Config }

func (fakeConfig) Driver() string { return "store" }

var upgrader = new(fakeUpgrader)

func init() { services.Register(upgrader) }

func (*fakeUpgrader) ZeroConfig() spec.Config { return fakeConfig{} }

func (u *fakeUpgrader) set(edit func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	edit()
}

func (u *fakeUpgrader) PlanUpgrade(context.Context, services.Fleet, string) (plan services.UpgradePlan, err error) {
	plan.Tasks = []spec.Task{{Action: spec.DriverStep, Step: "prepare", Stage: spec.TaskPending}}
	for _, d := range u.State().DaemonsOf("db") {
		plan.Tasks = append(plan.Tasks,
			spec.Task{Action: spec.UpgradeHost, Group: d.Host, Host: d.Host, Stage: spec.TaskPending},
			spec.Task{Action: spec.RestartDaemon, Group: d.Host, Host: d.Host, Daemon: d.Name, Stage: spec.TaskPending})
	}
	return plan, nil
}

func (u *fakeUpgrader) versionIn(versions map[string]string, name, wanted string) (found string, err error) {
	u.set(func() { found = versions[name] })
	if found == "" {
		found = "2"
	}
	if wanted != "" && found != wanted {
		return "", fmt.Errorf("it has %s, not %s", found, wanted)
	}
	return found, nil
}

func (u *fakeUpgrader) CheckInstalled(_ context.Context, _ services.Fleet, host, version string) (string, error) {
	return u.versionIn(u.installs, host, version)
}

func (u *fakeUpgrader) CheckRunning(_ context.Context, _ services.Fleet, daemon, version string) error {
	_, err := u.versionIn(u.runs, daemon, version)
	return err
}

func (u *fakeUpgrader) RunUpgradeStep(context.Context, services.Fleet, string, string) (err error) {
	u.set(func() {
		if u.stepWaits {
			err = errors.Join(errors.New("not yet"), spec.ErrUnavailable)
		}
	})
	return err
}

func (u *fakeUpgrader) UndoUpgradeSteps(context.Context, services.Fleet) error {
	u.set(func() { u.undone = true })
	return nil
}

func inUpgrade(t *testing.T, arrange func(), test func(w *world, id int)) {
	inWorld(t, elsewhere, func(w *world) {
		*upgrader = fakeUpgrader{world: w, installs: map[string]string{}, runs: map[string]string{}}
		arrange()
		w.deploy(stateful, "h1", "h3", "h5")
		started, err := w.verbs().Upgrade(w.t.Context(), operator, control.Options{}, control.UpgradeRequest{Driver: "store", OperationRequest: control.OperationRequest{Command: "upgrade"}})
		require.NoError(w.t, err)
		test(w, started.ID)
	})
}

func (w *world) restarts() (counts []int) {
	for _, d := range w.State().DaemonsOf("db") {
		counts = append(counts, d.Epoch)
	}
	return counts
}

func TestAnUpgradeRestartsNoDaemonOnAHostThatGotAnotherVersionThanTheFirst(t *testing.T) {
	inUpgrade(t, func() { upgrader.installs["h3"] = "1" }, func(w *world, id int) {
		assert.Equal(w.t, "h3: it has 1, not 2", w.awaitState(id, spec.OperationFailed))
		assert.Equal(w.t, []int{1, 0, 0}, w.restarts())
		require.ErrorContains(w.t, w.resume(control.ResumeRequest{ID: id, Skip: []string{"h3"}}), "skips no host")

		upgrader.set(func() { clear(upgrader.installs) })
		require.NoError(w.t, w.resume(control.ResumeRequest{ID: id}))
		assert.Equal(w.t, "every daemon runs 2", w.awaitState(id, spec.OperationSucceeded))
		assert.Equal(w.t, []string{"run h1", "run h3", "run h3", "run h5"}, w.record())
		assert.Equal(w.t, []int{1, 1, 1}, w.restarts())
	})
}

func TestAnUpgradeStopsAtADaemonThatComesBackAsItWas(t *testing.T) {
	inUpgrade(t, func() { upgrader.runs["db.h1.0"] = "1" }, func(w *world, id int) {
		assert.Equal(w.t, "db.h1.0: it has 1, not 2", w.awaitState(id, spec.OperationFailed))
		assert.Equal(w.t, []string{"run h1"}, w.record())

		upgrader.set(func() { clear(upgrader.runs) })
		require.NoError(w.t, w.resume(control.ResumeRequest{ID: id}))
		w.awaitState(id, spec.OperationSucceeded)
		assert.Equal(w.t, []int{2, 1, 1}, w.restarts())
	})
}

func TestACancelledUpgradeNamesTheHostsThatHaveHadTheCommand(t *testing.T) {
	inUpgrade(t, func() { upgrader.installs["h3"] = "1" }, func(w *world, id int) {
		w.awaitState(id, spec.OperationFailed)
		w.cancel(id)
		assert.Contains(w.t, w.awaitState(id, spec.OperationCancelled), "there may be other packages on h1, h3")
	})
}

func TestACancelHasTheDriverUndoItsSteps(t *testing.T) {
	inUpgrade(t, func() { upgrader.stepWaits = true }, func(w *world, id int) {
		assert.Contains(w.t, w.awaitBlocked(id), "prepare: not yet")
		w.cancel(id)
		w.awaitState(id, spec.OperationCancelled)
		assert.True(w.t, upgrader.undone)
		assert.Empty(w.t, w.record())
	})
}
