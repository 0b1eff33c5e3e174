package scheduler

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

func TestAvoidHoldsInBothDirections(t *testing.T) {
	for _, c := range []struct{ db, web string }{{"avoid: [web]", ""}, {"", "avoid: [db]"}} {
		w := newWorld(t, "h1 r1, h2 r2")
		w.place("db", "count: 1, "+c.db)
		assert.Equal(t, "+h2.0 +h2.1", steps(w.place("web", "count: 2, "+c.web)), c)
	}
}

func TestANewAvoidMovesOneOfTheTwo(t *testing.T) {
	const move = "+h2.0 -h1.0"
	for _, c := range []struct{ db, web, dbSteps, webSteps string }{
		{"avoid: [web]", "", move, ""},
		{"", "avoid: [db]", "", move},
		{"avoid: [web]", "avoid: [db]", move, ""},
	} {
		w := newWorld(t, "h1 r1, h2 r2, h3 r3")
		w.run("db", "h1")
		w.run("web", "h1")
		w.set("db", "count: 1, "+c.db)
		w.set("web", "count: 1, "+c.web)
		plan := w.settle()
		assert.Equal(t, c.dbSteps, steps(plan.For("db")), c)
		assert.Equal(t, c.webSteps, steps(plan.For("web")), c)
	}
}

func TestPorts(t *testing.T) {
	for _, c := range []struct {
		name, placement, ports string
		slots                  []int
		why                    string
	}{
		{"one to a host", "count: 2", "a: 90", []int{0}, "h1 is at the limit of 1 per host"},
		{"count_per_host takes the next", "count_per_host: 3, hosts: [h1]", "a: 90", []int{0, 1, 2}, ""},
		{"so does max_per_host", "count: 2, max_per_host: 2", "a: 90", []int{0, 1}, ""},
		{"neighbouring ports do not collide", "count: 2, max_per_host: 2", "a: 90, b: 91", []int{0, 2}, ""},
		{"another service has the port", "count: 1", "a: 80", nil, "h1 has port 80 in use by api"},
		{"or the next port", "count: 2, max_per_host: 2", "a: 79", []int{0}, "h1 has port 80 in use by api"},
		{"the last port", "count: 2, max_per_host: 2", "a: 65535", []int{0}, "h1 has no further port"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, "h1 r1")
			w.place("api", "count: 1", port80)
			plan := w.place("web", c.placement, "ports: {"+c.ports+"}")
			var slots []int
			for _, d := range plan.Daemons {
				slots = append(slots, d.Slot)
			}
			assert.Equal(t, c.slots, slots)
			if c.why != "" {
				assert.Contains(t, plan.PendingReasons, c.why)
			}
		})
	}
}

func TestAnAddWaitsForWhatIsInItsWay(t *testing.T) {
	removing := func(w *world) { w.Daemons[0].Stage = spec.StageRemoving }
	for _, c := range []struct {
		name     string
		prepare  func(*world)
		waitsFor string
	}{
		{"a port", func(w *world) {
			w.place("www", "count: 1", port80)
			w.set("www", "count: 0", port80)
			w.set("web", "", port80)
		}, "www.h1.0"},
		{"an avoid", func(w *world) { w.place("www", "count: 1"); w.set("www", "count: 0"); w.set("web", "avoid: [www]") }, "www.h1.0"},
		{"a cap", func(w *world) { w.place("web", "max_per_host: 1"); removing(w) }, "web.h1.0"},
		{"its own data", func(w *world) { w.place("web", "", stateful); removing(w); w.Daemons[0].Fate = spec.Retire }, "web.h1.0"},
		{"its own folder", func(w *world) { w.place("web", ""); removing(w); w.run("web", "h9") }, "web.h1.0"},
		{"nothing", func(w *world) { w.place("web", ""); removing(w) }, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, "h1 r1")
			c.prepare(w)
			add := Schedule(w.Input).For("web").Steps[0]
			require.Equal(t, Add, add.Action)
			var waitsFor string
			if add.WaitsFor != nil {
				waitsFor = add.WaitsFor.Name
			}
			assert.Equal(t, c.waitsFor, waitsFor)
		})
	}
}
