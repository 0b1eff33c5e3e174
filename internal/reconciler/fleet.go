package reconciler

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

// fleet gives drivers, on any goroutine, the loop's connections. It implements services.Fleet.
type fleet struct {
	store Store
	vault *store.Vault
	mu    sync.Mutex
	links map[string]link
}

type link struct {
	machine Machine
	// err is why the loop's last round trip failed. Only the loop tries such a host again, with back-off.
	err error
}

func newFleet(state Store, vault *store.Vault) *fleet {
	return &fleet{store: state, vault: vault, links: map[string]link{}}
}

func (f *fleet) Secret(name string) (string, error) { return f.vault.Value(name) }

func (f *fleet) Services(driver string) []spec.Service {
	state, _ := f.store.Watch()
	return state.Services.Where(func(svc spec.Service) bool { return svc.DriverName() == driver })
}

func (f *fleet) put(host string, machine Machine, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.links[host] = link{machine, err}
}

func (f *fleet) forget(host string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.links, host)
}

func (f *fleet) machine(host string) (Machine, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if l, ok := f.links[host]; ok {
		return l.machine, l.err
	}
	return nil, errors.New("not connected yet")
}

func (f *fleet) Labelled(key string) []string {
	state, _ := f.store.Watch()
	var up, down []string
	for _, h := range state.Hosts.Where(inventory.Label{Key: key}.Matches) {
		if _, out := state.Outages.Get(h.Name); out {
			down = append(down, h.Name)
		} else {
			up = append(up, h.Name)
		}
	}
	return slices.Concat(up, down)
}

func (f *fleet) Read(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error) {
	machine, err := f.machine(host)
	if err != nil {
		return sshexec.Reply{}, err
	}
	return machine.Read(ctx, script)
}

func (f *fleet) Change(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error) {
	machine, err := f.machine(host)
	if err != nil {
		return sshexec.Reply{}, err
	}
	return machine.Change(ctx, script)
}
