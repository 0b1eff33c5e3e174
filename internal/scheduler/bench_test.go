package scheduler_test

import (
	"fmt"
	"testing"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/scheduler/schedulertest"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

// edit changes a fresh fleet into the one that a benchmark plans.
type edit func(*scheduler.Input)

func settle(in *scheduler.Input) { *in = schedulertest.Settled(*in) }

func eachService(change func(i int, svc *scheduler.Service)) edit {
	return func(in *scheduler.Input) {
		for i := range in.Services {
			change(i, &in.Services[i])
		}
	}
}

func placed(change func(*spec.Placement)) edit {
	return eachService(func(_ int, svc *scheduler.Service) { change(&svc.Placement) })
}

func drain(racks int) edit {
	return func(in *scheduler.Input) {
		for i := range in.Hosts {
			if in.Hosts[i].Rack < fmt.Sprintf("r%03d", racks) {
				in.Hosts[i].Status = inventory.Draining
			}
		}
	}
}

// pools deals the hosts and the services to so many labels, or to one for each service if there are fewer.
func pools(count int, use func(*spec.Placement, inventory.Label)) edit {
	return func(in *scheduler.Input) {
		pool := func(i int) string { return fmt.Sprint("p", i%min(count, len(in.Services))) }
		for i := range in.Hosts {
			in.Hosts[i].Labels = inventory.Labels{"pool": pool(i)}
		}
		for i := range in.Services {
			use(&in.Services[i].Placement, inventory.Label{Key: "pool", Value: pool(i), HasValue: true})
		}
	}
}

func byLabel(p *spec.Placement, l inventory.Label)    { p.Label = l }
func bySelector(p *spec.Placement, l inventory.Label) { p.Selector = l.String() }

func sized(least quantity.Bytes) edit {
	return func(in *scheduler.Input) { schedulertest.GiveResources(in, least) }
}

func retireAll(in *scheduler.Input) {
	for _, d := range in.Daemons {
		in.Volumes = append(in.Volumes, spec.Volume{ID: d.ID, Service: d.Service, Ordinal: d.Ordinal, Host: d.Host, Fate: spec.Retire})
	}
	in.Daemons = nil
}

func BenchmarkSchedule(b *testing.B) {
	ownPorts := eachService(func(i int, svc *scheduler.Service) {
		svc.Config = generic.Config{Ports: map[string]int{"http": 1000 + 10*i}}
		svc.Placement.MaxPerHost = 10
	})
	strict := placed(func(p *spec.Placement) { p.Spread = spec.Strict })
	cases := []struct {
		name  string
		edits []edit
	}{
		{"grow", nil},
		{"rest", []edit{settle}},
		{"halve", []edit{settle, placed(func(p *spec.Placement) { *p.Count /= 2 })}},
		{"zero", []edit{settle, placed(func(p *spec.Placement) { *p.Count = 0 })}},
		{"drain-rack", []edit{settle, drain(1)}},
		{"drain-half", []edit{settle, drain(50)}},
		{"drain-all", []edit{settle, drain(100)}},
		{"strict", []edit{strict}},
		{"strict-drain", []edit{strict, settle, drain(50)}},
		{"ports", []edit{ownPorts}},
		{"one-port", []edit{eachService(func(_ int, svc *scheduler.Service) { svc.Config = generic.Config{Ports: map[string]int{"http": 80}} })}},
		{"max-per-host", []edit{placed(func(p *spec.Placement) { p.MaxPerHost = 1 })}},
		{"lowered-cap", []edit{settle, placed(func(p *spec.Placement) { p.MaxPerRack = max(*p.Count/200, 1) })}},
		{"pending", []edit{placed(func(p *spec.Placement) { p.MaxPerRack, *p.Count = 1, min(2**p.Count, spec.MaxCount) })}},
		{"room", []edit{sized(1 << 30)}},
		{"tight", []edit{sized(2 << 30)}},
		{"full", []edit{sized(8 << 30)}},
		{"avoid", []edit{placed(func(p *spec.Placement) { p.Avoid = []string{"s0000"} })}},
		{"few-labels", []edit{pools(7, byLabel)}},
		{"own-labels", []edit{pools(1000, byLabel)}},
		{"own-selectors", []edit{pools(1000, bySelector)}},
		{"reuse-ordinals", []edit{eachService(func(_ int, svc *scheduler.Service) { svc.Config = generic.Config{Stateful: true} }), settle, retireAll}},
	}
	for _, c := range cases {
		for _, size := range []struct{ hosts, services int }{{1000, 1}, {10_000, 1}, {1000, 100}, {10_000, 1000}} {
			b.Run(fmt.Sprintf("%s/hosts=%d/services=%d", c.name, size.hosts, size.services), func(b *testing.B) {
				in := schedulertest.Fleet(size.hosts, 100, size.services, 10*size.hosts)
				for _, edit := range c.edits {
					edit(&in)
				}
				schedule(b, in)
			})
		}
	}
}

// BenchmarkAtRest is what the leader of a thousand hosts does after every change.
func BenchmarkAtRest(b *testing.B) {
	for _, services := range []int{1, 5, 50, 500} {
		b.Run(fmt.Sprint("services=", services), func(b *testing.B) {
			schedule(b, schedulertest.Settled(schedulertest.Fleet(1000, 10, services, 5000)))
		})
	}
}

func schedule(b *testing.B, in scheduler.Input) {
	b.ReportAllocs()
	for b.Loop() {
		scheduler.Schedule(in)
	}
}
