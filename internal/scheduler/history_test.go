package scheduler

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

var seeds = flag.Uint64("seeds", 200, "how many random fleets each property is checked on")

// history is a random fleet and the changes that befall it.
type history struct {
	*world
	*rand.Rand
	// favourites has a bit for each placement field that this history uses often, so that rare pairs of them meet.
	favourites uint32
}

// forEachSeed stops at the first seed that fails, and names it.
func forEachSeed(t *testing.T, check func(history)) {
	var seed uint64
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("seed", seed)
		}
	})
	for seed = range *seeds {
		rng := rand.New(rand.NewPCG(seed, 0))
		check(history{newWorld(t, ""), rng, rng.Uint32() & rng.Uint32()})
	}
}

// forEachChange calls check after each change of each history. The plan is carried out afterwards, unless check does that.
func forEachChange(t *testing.T, check func(history)) {
	forEachSeed(t, func(h history) {
		h.populate(2 + h.IntN(7))
		if h.oneIn(4) {
			h.crowd(5)
		}
		for range 10 {
			for range 1 + h.IntN(4) {
				h.change()
			}
			check(h)
			h.settle()
		}
	})
}

func pick[T any](h history, options ...T) T { return options[h.IntN(len(options))] }

func (h history) oneIn(n int) bool { return h.IntN(n) == 0 }

func (h history) populate(hosts int) {
	for range hosts {
		h.enrol()
	}
	for _, name := range []string{"api", "db", "web"} {
		config := generic.Config{Stateful: name == "db"}
		if h.oneIn(2) {
			config.Ports = map[string]int{"http": 80 + h.IntN(3)}
		}
		config.Resources = h.resources()
		if h.oneIn(4) {
			config.Requires.Sysctls = spec.Sysctls{"vm.swappiness": pick(h, "1", "10")}
		}
		h.Services = append(h.Services, Service{Service: spec.Service{Type: name, Revision: 1, Config: config, Placement: h.placement()}, Program: program})
	}
}

// resources are none for half of the services.
func (h history) resources() quantity.Resources {
	if h.oneIn(2) {
		return quantity.Resources{}
	}
	return quantity.Resources{CPU: pick[quantity.CPU](h, 0, 500, 2000), Memory: pick[quantity.Bytes](h, 0, 1<<30, 3<<30)}
}

func (h history) enrol() {
	name := fmt.Sprint("h", len(h.Hosts)+1)
	h.addHost(name, pick(h, "a/r1", "a/r1", "a/r2", "a/r2", "b/r1", "b/r3", "b/r3", "-"))
	h.edit(name, pick(h, "edge", "edge", "edge", "old"), pick(h, "pdu=a", "pdu=b", "pdu=c", "pdu-"))
	host := h.host(name)
	host.Size = pick(h, quantity.Resources{}, quantity.Resources{CPU: 4000, Memory: 4 << 30}, quantity.Resources{CPU: 16_000, Memory: 8 << 30})
	host.Capacity.Memory = pick[quantity.Bytes](h, 0, 0, 0, 6<<30)
	host.Reserved = pick(h, quantity.Resources{}, quantity.Resources{CPU: 1000, Memory: 1 << 30})
}

func (h history) placement() spec.Placement {
	p := spec.Placement{Count: new(h.IntN(8))}
	for i, field := range []func(){
		func() { p.Label = inventory.Label{Key: "edge"} },
		func() { p.Selector = "!old" },
		func() { p.Hosts = []string{"h1", "h2", "h4", "h5", "h99"} },
		func() { p.HostPattern.Pattern = "*[12356]" },
		func() { p.Racks = []string{"r2", "r1"} },
		func() {
			p.Tolerations = []inventory.Toleration{{Key: "k", Effect: pick(h, "", inventory.NoSchedule, inventory.NoExecute)}}
		},
		func() { p.Prefer = "pdu=b" },
		func() { p.Avoid = []string{pick(h, "api", "db", "web")} },
		func() { p.MaxPerHost = 1 + h.IntN(3) },
		func() { p.MaxPerRack = 1 + h.IntN(3) },
		func() { p.MaxPerRack = 1 + h.IntN(2) },
		func() { p.Spread, p.MaxSkew = spec.Strict, h.IntN(3) },
		func() { p.SpreadBy = "pdu" },
		func() { p.Count = nil },
	} {
		if h.oneIn(16) || h.favourites>>i&1 == 1 && !h.oneIn(4) {
			field()
		}
	}
	if p.OnEveryHost() {
		p.CountPerHost = h.IntN(3)
	}
	return p
}

func (h history) change() {
	svc := &h.Services[h.IntN(len(h.Services))]
	switch h.IntN(11) {
	case 10:
		config := svc.Config.(generic.Config)
		config.Resources = h.resources()
		svc.Config = config
	case 0:
		svc.Placement = h.placement()
	case 1:
		svc.SetCount(h.IntN(9))
	case 2:
		h.enrol()
	case 3:
		if len(h.Daemons) > 0 {
			d := &h.Daemons[h.IntN(len(h.Daemons))]
			d.Healthy, d.Active, d.Pinned, d.Installed = h.oneIn(2), h.oneIn(2), h.oneIn(2), !h.oneIn(3)
		}
	case 4:
		// Several hosts are given back or taken away at once, so that moves compete.
		for _, host := range h.Hosts {
			h.edit(host.Name, "well", pick(h, "well", "well", "draining"))
		}
		for i := range h.Daemons {
			h.Daemons[i].Lost = false
		}
	default:
		host := pick(h, h.Hosts...).Name
		h.edit(host, pick(h, "well", "well", "well", "cordoned", "draining", "draining", "maintenance", "unreachable", "bare",
			"edge", "edge-", "old", "old-", "web", "web-", "k:NoSchedule", "k:NoExecute", "k:PreferNoSchedule", "k:NoSchedule-", "k:NoExecute-"))
		for i, d := range h.Daemons {
			if d.Host == host {
				h.Daemons[i].Lost = h.host(host).Unavailable != "" && h.oneIn(2)
			}
		}
	}
}

// snapshot is a world that later steps leave alone.
func (w *world) snapshot() *world {
	return &world{t: w.t, lastID: w.lastID, Input: Input{
		Hosts: slices.Clone(w.Hosts), Services: slices.Clone(w.Services), Daemons: slices.Clone(w.Daemons), Volumes: slices.Clone(w.Volumes),
	}}
}

func shuffle[T any](h history, list []T) {
	h.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}
