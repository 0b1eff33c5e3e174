package scheduler

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

// traitsConfig is a config that has nothing but traits.
type traitsConfig spec.Traits

func (traitsConfig) Driver() string        { return "web" }
func (c traitsConfig) Traits() spec.Traits { return spec.Traits(c) }

var (
	namedAfterHost = traitsConfig{NamedAfterHost: true}
	copiesData     = traitsConfig{Stateful: true, CopiesData: true}
	placedByDriver = traitsConfig{PlacedByDriver: "ask the driver"}
)

// worldWith has a service web with the traits, and its daemons on the hosts in running.
func worldWith(t *testing.T, traits traitsConfig, hosts, running, placement string) *world {
	w := newWorld(t, hosts)
	w.run("web", running)
	w.set("web", placement)
	w.service("web").Config = traits
	return w
}

func TestAHostGetsOneDaemonThatIsNamedAfterIt(t *testing.T) {
	w := worldWith(t, namedAfterHost, "h1.example r1, h2 r2", "", "count: 3")
	plan := w.settle().For("web")
	require.Equal(t, "+h1.example.0 +h2.1 ?", steps(plan))
	assert.Equal(t, "web.h1.example", plan.Steps[0].Daemon.Name)

	w.addHost("h3", "r2")
	w.edit("h2", "draining")
	w.service("web").Placement.Count = new(2)
	plan = w.settle().For("web")
	require.Equal(t, "+h3.1 -h2.1", steps(plan))
	assert.Equal(t, "web.h3", plan.Steps[0].Daemon.Name)
	assert.False(t, plan.Steps[1].Exclusive, "the two have different names")
}

func TestADaemonThatReturnsToItsDataIsNamedAfterItsHost(t *testing.T) {
	w := worldWith(t, traitsConfig{NamedAfterHost: true, Stateful: true}, "h1 r1, h2 r2", "", "count: 1")
	w.Volumes = []spec.Volume{{Service: "web", Host: "h2", Fate: spec.Retire}}
	assert.Equal(t, "web.h2", w.settle().For("web").Steps[0].Daemon.Name)
}

func TestAMemberThatCopiesItsDataMovesUnlessItsHostIsLost(t *testing.T) {
	for _, c := range []struct {
		name   string
		traits traitsConfig
		h1     string
		lost   bool
		want   string
	}{
		{"it adds before it removes", copiesData, "draining", false, "+h2.0 -h1.0"},
		{"one that is tied to its data stays", traitsConfig{Stateful: true}, "draining", false, ""},
		{"its host is lost", copiesData, "unreachable", true, ""},
		{"its host is lost and drained", copiesData, "unreachable draining", true, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := worldWith(t, c.traits, "h1 r1 "+c.h1+", h2 r1", "h1", "count: 1")
			w.Daemons[0].Lost = c.lost
			plan := Schedule(w.Input).For("web")
			require.Equal(t, c.want, steps(plan))
			if c.want != "" {
				assert.Equal(t, "web.h2.0", plan.Steps[1].Successor.Name)
				assert.False(t, plan.Steps[1].Exclusive)
			}
		})
	}
}

func TestDaemonsThatTheirDriverPlacesAreOnlyRestartedOrDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*world)
		want string
	}{
		"more are wanted":     {func(w *world) { w.service("web").Placement.Count = new(3) }, ""},
		"none is wanted":      {func(w *world) { w.service("web").Placement.Count = new(0) }, ""},
		"its host is drained": {func(w *world) { w.edit("h1", "draining") }, ""},
		"its host is lost":    {func(w *world) { w.Daemons[0].Lost = true }, ""},
		"a new revision":      {func(w *world) { w.service("web").Revision = 2 }, "~h1.0"},
		"but it is unmanaged": {func(w *world) { w.service("web").Revision, w.service("web").Unmanaged = 2, true }, ""},
		"it is deleted":       {func(w *world) { w.service("web").Deleting = true }, "-h1.0"},
	} {
		t.Run(name, func(t *testing.T) {
			w := worldWith(t, placedByDriver, "h1 r1, h2 r2", "h1", "count: 1")
			c.edit(w)
			plan := Schedule(w.Input).For("web")
			assert.Equal(t, c.want, steps(plan))
			assert.Empty(t, plan.Warnings)
		})
	}
}

func TestReceivers(t *testing.T) {
	for _, c := range []struct {
		name, hosts, placement string
		want                   []string
	}{
		{"by label", "h3 r1 disk, h2 r1, h1 r1 disk", "label: disk", []string{"h1", "h3"}},
		{"by the default label", "h1 r1, h2 r1 web", "count: 1", []string{"h2"}},
		{"in service", "h1 r1 cordoned, h2 r1 draining, h3 r1 maintenance, h4 r1 unreachable, h5 r1", `host_pattern: "h*"`, []string{"h5"}},
		{"by taints", "h1 r1 j:NoSchedule, h2 r1 k:NoSchedule, h3 r1 j:NoExecute", `host_pattern: "*", tolerations: [{key: k}]`, []string{"h2"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := worldWith(t, placedByDriver, c.hosts, "", c.placement)
			assert.Equal(t, c.want, Receivers(w.Hosts, w.service("web").Service))
		})
	}
}
