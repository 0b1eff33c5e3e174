package lifecycle

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

// traitsConfig is the config of a service that has just these traits.
type traitsConfig spec.Traits

func (traitsConfig) Driver() string        { return "test" }
func (c traitsConfig) Traits() spec.Traits { return spec.Traits(c) }

func TestDismissed(t *testing.T) {
	var (
		stateless = spec.Service{}
		dataDir   = spec.Service{Config: traitsConfig{DataDir: "/data"}}
		stateful  = spec.Service{Config: traitsConfig{Stateful: true}}
		hooked    = spec.Service{Config: traitsConfig{LeaveStep: "leave"}}
		cluster   = spec.Service{Config: traitsConfig{Stateful: true, LeaveStep: "leave"}}
		deployed  = spec.Daemon{Stage: spec.StageDeployed}
	)
	going := func(stage spec.Stage, fate spec.Fate) spec.Daemon {
		return spec.Daemon{Stage: stage, Before: spec.StageDeployed, Fate: fate}
	}
	for _, tc := range []struct {
		name   string
		daemon spec.Daemon
		svc    spec.Service
		how    Removal
		stage  spec.Stage
		fate   spec.Fate
	}{
		{"stateless", deployed, stateless, Removal{Purge: true}, "removing", ""},
		{"stateless with data_dir", deployed, dataDir, Removal{}, "removing", spec.Leave},
		{"stateless with data_dir, given up", deployed, dataDir, Removal{Abandoned: true}, "removing", spec.Leave},
		{"stateless with data_dir, purged", deployed, dataDir, Removal{Purge: true}, "removing", spec.Purge},
		{"stateless with a leave step, though the last", deployed, hooked, Removal{Last: true}, "leaving", ""},
		{"stateful", deployed, stateful, Removal{}, "removing", spec.Retire},
		{"replaced", deployed, stateful, Removal{Replaced: true}, "removing", spec.SetAside},
		{"purged", deployed, stateful, Removal{Purge: true}, "removing", spec.Purge},
		{"purged with its service", deployed, spec.Service{Config: stateful.Config, Purge: true}, Removal{}, "removing", spec.Purge},
		{"given up, even with a purge", deployed, stateful, Removal{Abandoned: true, Purge: true}, "removing", spec.Fenced},
		{"still joining", spec.Daemon{Stage: spec.StageJoining}, stateful, Removal{}, "removing", spec.SetAside},
		{"unknown to its peers", spec.Daemon{Stage: spec.StagePreparing}, cluster, Removal{Purge: true}, "removing", ""},
		{"a member that leaves", deployed, cluster, Removal{}, "leaving", spec.SetAside},
		{"with its hooks skipped", deployed, cluster, Removal{SkipHooks: true}, "removing", spec.SetAside},
		{"with its service's skipped", deployed, spec.Service{Config: cluster.Config, SkipHooks: true}, Removal{}, "removing", spec.SetAside},
		{"the whole cluster stops", deployed, cluster, Removal{Last: true}, "removing", spec.Retire},
		{"again while it leaves", going("leaving", spec.SetAside), cluster, Removal{}, "leaving", spec.SetAside},
		{"the cluster stops while it leaves", going("leaving", spec.SetAside), cluster, Removal{Last: true}, "removing", spec.SetAside},
		{"again once it has left", going("removing", spec.SetAside), cluster, Removal{}, "removing", spec.SetAside},
		{"again once it is retiring", going("removing", spec.Retire), cluster, Removal{}, "removing", spec.Retire},
		{"again after a purge", going("removing", spec.Purge), stateful, Removal{}, "removing", spec.Purge},
	} {
		t.Run(tc.name, func(t *testing.T) {
			tc.daemon.HookError = "an earlier try"
			want := spec.Daemon{Stage: tc.stage, Before: tc.daemon.Reached(), Fate: tc.fate, Abandoned: tc.how.Abandoned}
			assert.Equal(t, want, Dismissed(tc.daemon, tc.svc, tc.how))
		})
	}
}

func TestOnlyAFounderThatWasNeverReadyMayFoundAgain(t *testing.T) {
	for stage, want := range map[spec.Stage]bool{"starting": true, "retrying": true, "deployed": false, "restarting": false} {
		assert.Equal(t, want, Dismissed(spec.Daemon{Stage: stage, Bootstrap: true}, spec.Service{}, Removal{}).Bootstrap, stage)
	}
}

func TestRestartOrders(t *testing.T) {
	type row = spec.Daemon
	updated := func(svc spec.Service) func(row) row { return func(d row) row { return Updated(d, svc) } }
	deployed := row{Stage: "deployed", Revision: 1}
	for _, tc := range []struct {
		name       string
		order      func(row) row
		from, want row
	}{
		{"a new revision", updated(spec.Service{Revision: 2}), deployed, row{Stage: "restarting", Revision: 2}},
		{"a changed file", updated(spec.Service{Revision: 1}), deployed, row{Stage: "restarting", Revision: 1, Epoch: 1}},
		{"a new revision and restart request", updated(spec.Service{Revision: 2, RestartRequest: 1}), deployed, row{Stage: "restarting", Revision: 2, RestartRequest: 1, Epoch: 1}},
		{"unmanaged, it keeps its revision", updated(spec.Service{Revision: 2, Unmanaged: true}), deployed, row{Stage: "restarting", Revision: 1, Epoch: 1}},
		{"diverged", updated(spec.Service{Revision: 2}), row{Stage: "deployed", Revision: 1, Found: 2}, row{Stage: "restarting", Revision: 2, Epoch: 1}},
		{"updated before it has joined", updated(spec.Service{Revision: 2}), row{Stage: "joining", Revision: 1}, row{Stage: "joining", Revision: 2}},
		{"restarted", Restarted, row{Stage: "deployed", Found: 2}, row{Stage: "restarting", Epoch: 1}},
		{"restarted, and never ready", Restarted, row{Stage: "starting"}, row{Stage: "retrying", Epoch: 1}},
		{"restarted twice", Restarted, row{Stage: "restarting", Epoch: 1}, row{Stage: "restarting", Epoch: 2}},
		{"back from maintenance", BackFromMaintenance, deployed, row{Stage: "restarting", Revision: 1}},
		{"back, and never stopped", BackFromMaintenance, row{Stage: "deployed", StopDeferred: true}, row{Stage: "deployed"}},
		{"back, and yet to join", BackFromMaintenance, row{Stage: "joining"}, row{Stage: "joining"}},
	} {
		t.Run(tc.name, func(t *testing.T) { assert.Equal(t, tc.want, tc.order(tc.from)) })
	}
}
