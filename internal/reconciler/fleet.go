package reconciler

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// connections gives any goroutine those of the loop.
type connections struct {
	mu    sync.Mutex
	links map[string]link
}

type link struct {
	machine Machine
	// err is why the loop's last round trip failed. Only the loop tries such a host again, with back-off.
	err error
}

var errNotConnected = errors.New("not connected yet")

func (c *connections) put(host string, machine Machine, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.links[host] = link{machine, err}
}

func (c *connections) forget(host string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.links, host)
}

func (c *connections) machine(host string) (Machine, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l, ok := c.links[host]; ok {
		return l.machine, l.err
	}
	return nil, errNotConnected
}

// fleet implements services.Fleet.
type fleet struct {
	*connections
	cfg   *Config
	views *views
	// draft is laid over the state. It is zero but for the questions about one write.
	draft services.Draft
}

func newFleet(cfg *Config, views *views) *fleet {
	return &fleet{connections: &connections{links: map[string]link{}}, cfg: cfg, views: views}
}

// with returns the fleet as it would be after the write.
func (f *fleet) with(draft services.Draft) *fleet {
	drafted := *f
	drafted.draft = draft
	return &drafted
}

func (f *fleet) state() store.State {
	state, _ := f.cfg.Store.Watch()
	for _, h := range f.draft.Hosts {
		state.Hosts.Put(h)
	}
	for _, svc := range f.draft.Services {
		state.Services.Put(svc)
	}
	return state
}

// view is the last one, which is empty until the fleet is warm.
func (f *fleet) view() *status.View {
	if view := f.views.watch().view; view != nil {
		return view
	}
	return new(status.View)
}

func (f *fleet) Secret(name string) (string, error) { return f.cfg.Vault.Value(name) }

func (f *fleet) Services(driver string) []spec.Service { return servicesOf(f.state(), driver) }

func servicesOf(state store.State, driver string) []spec.Service {
	return state.Services.Where(func(svc spec.Service) bool { return svc.DriverName() == driver })
}

func (f *fleet) Daemons(driver string) (daemons []services.Daemon) {
	state, view := f.state(), f.view()
	for _, svc := range servicesOf(state, driver) {
		for _, d := range state.DaemonsOf(svc.Name()) {
			h, _ := state.Host(d.Host)
			seen := view.Daemon(d)
			daemons = append(daemons, services.Daemon{
				Daemon: d, Online: isOnline(state, d.Host), Maintenance: h.Status == inventory.Maintenance,
				Ready: seen.Ready(), Failed: seen.State == spec.DaemonFailed, Settings: seen.Settings,
			})
		}
	}
	return daemons
}

// isOnline goes by the stored outages, so that a new leader gives the answer of the one before until it knows better.
func isOnline(state store.State, host string) bool {
	_, out := state.Outages.Get(host)
	return !out
}

func (f *fleet) Hosts() (hosts []services.Host) {
	state := f.state()
	for h := range state.Hosts.All() {
		hosts = append(hosts, services.Host{Host: h, Online: isOnline(state, h.Name)})
	}
	return hosts
}

func (f *fleet) Host(name string) (services.Host, bool) {
	state := f.state()
	h, enrolled := state.Host(name)
	return services.Host{Host: h, Online: enrolled && isOnline(state, name)}, enrolled
}

func (f *fleet) Labelled(key string) []string {
	state := f.state()
	var up, down []string
	for _, h := range state.Hosts.Where(inventory.Label{Key: key}.Matches) {
		if isOnline(state, h.Name) {
			up = append(up, h.Name)
		} else {
			down = append(down, h.Name)
		}
	}
	return slices.Concat(up, down)
}

func (f *fleet) Records(prefix string) ([]services.Record, error) {
	return f.cfg.Vault.Records(f.state(), prefix)
}

func (f *fleet) Write(ctx context.Context, writes ...services.RecordWrite) error {
	return f.cfg.Store.Update(ctx, func(state *store.State) error { return f.cfg.Vault.WriteRecords(state, writes) })
}

// reader returns a connection for looking at a host. One that the write is about to enrol gets its own, until done is called.
func (f *fleet) reader(host string) (machine Machine, done func(), err error) {
	machine, err = f.machine(host)
	i := slices.IndexFunc(f.draft.Hosts, func(h inventory.Host) bool { return h.Name == host })
	if errors.Is(err, errNotConnected) && i >= 0 {
		machine = f.cfg.Connect(f.draft.Hosts[i], func() {})
		return machine, machine.Close, nil
	}
	return machine, func() {}, err
}

func (f *fleet) Read(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error) {
	machine, done, err := f.reader(host)
	if err != nil {
		return sshexec.Reply{}, err
	}
	defer done()
	return machine.Read(ctx, script)
}

func (f *fleet) Disks(ctx context.Context, host string) ([]spec.Disk, error) {
	machine, done, err := f.reader(host)
	if err != nil {
		return nil, err
	}
	defer done()
	return machine.Disks(ctx)
}

func (f *fleet) Change(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error) {
	machine, err := f.machine(host)
	if err != nil {
		return sshexec.Reply{}, err
	}
	return machine.Change(ctx, script)
}

func (f *fleet) Access() services.Access { return f.cfg.Tokens.Access() }

func (f *fleet) IssueToken(ctx context.Context, name, cluster string) (string, error) {
	return f.cfg.Tokens.IssueClusterToken(ctx, name, cluster)
}
