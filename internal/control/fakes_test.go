package control

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/artifact"
	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// fakeStore is a leader's store with no Raft.
type fakeStore struct {
	*store.Memory
	members []store.Member
	// transferErr fails a transfer, and transferredTo names the server that took the lead otherwise.
	transferErr   error
	transferredTo string
}

func (s *fakeStore) State() store.State {
	state, _ := s.Watch()
	return state
}

func (s *fakeStore) Stale() store.State         { return s.State() }
func (s *fakeStore) Leader() store.Member       { return s.members[0] }
func (s *fakeStore) Members() []store.Member    { return slices.Clone(s.members) }
func (*fakeStore) SilentSince(string) time.Time { return time.Time{} }

func (s *fakeStore) PutMember(m store.Member) error {
	if !slices.Contains(s.members, m) {
		s.members = append(s.members, m)
	}
	return nil
}

func (s *fakeStore) RemoveMember(name string) error {
	s.members = slices.DeleteFunc(s.members, func(m store.Member) bool { return m.Name == name })
	return nil
}

func (s *fakeStore) Transfer(to store.Member) error {
	if s.transferErr == nil {
		s.transferredTo = to.Name
	}
	return s.transferErr
}

// fakePeers has the format that the server at each address reads. Any other does not answer.
type fakePeers map[string]int

func (p fakePeers) Probe(_ context.Context, server store.Member) (bool, int, error) {
	format, answers := p[server.Address]
	if !answers {
		return false, 0, errors.New("connection refused")
	}
	return true, format, nil
}

// Resolve knows one name, and takes an address for itself.
func (fakePeers) Resolve(_ context.Context, name string) []netip.Addr {
	addr, err := netip.ParseAddr(strings.Replace(name, "control.example", "192.0.2.7", 1))
	if err != nil {
		return nil
	}
	return []netip.Addr{addr}
}

// fakeArtifacts has the hashes that the servers have.
type fakeArtifacts struct {
	stored map[string]bool
	putErr error
}

func (a *fakeArtifacts) Put(string, io.Reader) error { return a.putErr }

func (a *fakeArtifacts) Fetch(_ context.Context, hash string) error {
	if !a.stored[hash] {
		return artifact.ErrMissing
	}
	return nil
}

func (a *fakeArtifacts) Replicate(ctx context.Context, hash string) error { return a.Fetch(ctx, hash) }
func (*fakeArtifacts) Size(string) (int64, error)                         { return 0, nil }
func (*fakeArtifacts) Open(string) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader("")), nil
}

// fakeFleet sees every host online and every daemon running, unless a test says otherwise. It connects to nothing.
type fakeFleet struct {
	// Fleet is nil, for the calls that no test here makes.
	Fleet
	store *fakeStore
	// hosts and daemons are by name.
	hosts   map[string]status.Host
	daemons map[string]func(*lifecycle.Status)
	// facts has the observations that are of no one host or daemon.
	facts status.Facts
	// lagging, if it is set, is the leader's latest view.
	lagging *status.View
	// warmingUp lasts until a verb waits for a view.
	warmingUp bool

	// refusal is the gate's answer where the verb's own rule has none, and atGate runs once the gate has agreed.
	refusal string
	atGate  func()
	// atPoll runs just before the gate takes its view.
	atPoll func()
	// onLogin runs during each login.
	onLogin func()
	// hostErrs fails each login, maintenance check and clearing of a fence, by host.
	hostErrs map[string]error
	// machines, programs and obstacles are by host: what it says it is, its maintenance check, and what is in any data folder.
	machines  map[string]string
	programs  map[string]string
	obstacles map[string]spec.Obstacle
	// keys has the seed of the key that an endpoint offers, if that is not the endpoint itself.
	keys map[string]string
	// driverErr fails every call of a driver, and driverChanges is what one would change.
	driverErr     error
	driverChanges []string
	// effects, if it is set, answers each Plan and Command. drafts has what Plan was asked about.
	effects func() (services.Effects, error)
	drafts  []services.Draft

	mu sync.Mutex
	// These record the calls: the daemons put to the gate, the hosts logged in to and freed, and the services retried.
	gated, logins, cleared, retried []string
}

func (f *fakeFleet) View(context.Context) (*status.View, error) {
	f.warmingUp = false
	state := f.store.State()
	facts := f.facts
	for h := range state.Hosts.All() {
		seen := f.hosts[h.Name]
		seen.State = cmp.Or(seen.State, status.HostOnline)
		facts.SetHost(h.Name, seen)
		facts.Orphans = append(facts.Orphans, seen.Orphans...)
	}
	statuses := map[string]map[spec.DaemonID]lifecycle.Status{}
	for _, name := range state.ServiceNames() {
		statuses[name] = map[spec.DaemonID]lifecycle.Status{}
		facts.SetService(name, status.ServiceFacts{Daemons: statuses[name], Refusal: facts.ServiceFacts(name).Refusal})
	}
	for d := range state.Daemons.All() {
		secrets := state.ServiceOf(d).Secrets()
		seen := lifecycle.Status{
			State: spec.DaemonRunning, Progress: spec.Done, PID: 1, Installed: true, Present: true,
			HealthKnown: true, Secrets: secrets, StartSecrets: secrets,
		}
		if edit := f.daemons[d.Name]; edit != nil {
			edit(&seen)
		}
		statuses[d.Service][d.ID] = seen
	}
	return status.NewView(state, facts), nil
}

func (f *fakeFleet) LatestView(ctx context.Context) (*status.View, error) {
	if f.lagging != nil {
		return f.lagging, nil
	}
	return f.View(ctx)
}

func (f *fakeFleet) WarmingUp() bool { return f.warmingUp }

func (*fakeFleet) Refresh(context.Context, string) error { return nil }

func (f *fakeFleet) Retry(_ context.Context, services []string) error {
	f.retried = append(f.retried, services...)
	return nil
}

func (f *fakeFleet) Gate(ctx context.Context, request disruption.Request, commit func(judged *status.View) error) error {
	if f.atPoll != nil {
		f.atPoll()
	}
	view, _ := f.View(ctx)
	f.gated = nil
	for _, d := range request.Now {
		f.gated = append(f.gated, d.Name)
		if why := cmp.Or(view.Group(d.Service).WhyNot(request.Of(d.Service)), f.refusal); why != "" {
			return &disruption.Refusal{Reason: why}
		}
	}
	if f.atGate != nil {
		f.atGate()
	}
	return commit(view)
}

func (f *fakeFleet) Admit(_ context.Context, svc spec.Service, _ services.Draft) (spec.Service, error) {
	return svc, f.driverErr
}

func (f *fakeFleet) AdmitName(_ context.Context, driver, daemon string) error {
	if driver != spec.GenericDriver && strings.HasSuffix(daemon, ".taken") {
		return invalidf("the driver has a %s already", daemon)
	}
	return nil
}

func (f *fakeFleet) Preview(context.Context, spec.Service) ([]string, error) {
	return f.driverChanges, f.driverErr
}

func (f *fakeFleet) Plan(ctx context.Context, draft services.Draft) ([]services.Effects, error) {
	f.mu.Lock()
	f.drafts = append(f.drafts, draft)
	f.mu.Unlock()
	effects, err := f.Command(ctx, "", services.Command{})
	return []services.Effects{effects}, err
}

func (f *fakeFleet) Command(context.Context, string, services.Command) (services.Effects, error) {
	if f.effects == nil {
		return services.Effects{}, nil
	}
	return f.effects()
}

func (f *fakeFleet) Query(context.Context, string, string, string) (json.RawMessage, error) {
	return json.RawMessage("{}"), f.driverErr
}

func (f *fakeFleet) ScanKey(_ context.Context, route sshexec.Route, trust sshexec.Trust) (string, error) {
	endpoint := route[len(route)-1].Endpoint
	key := publicKey(cmp.Or(f.keys[endpoint], endpoint))
	trustedOnFirstUse := len(trust.Keys) == 0 && !trust.Strict
	if !trustedOnFirstUse && !slices.Contains(trust.Keys, pki.Fingerprint(key)) {
		return "", sshexec.ErrHostKey
	}
	return key, nil
}

func (f *fakeFleet) CheckHost(_ context.Context, h inventory.Host, _ bool) (inventory.Checked, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.logins = append(f.logins, h.Name)
	if f.onLogin != nil {
		f.onLogin()
	}
	h.Supervisor = cmp.Or(h.Supervisor, "systemd")
	h.Dir = cmp.Or(h.Dir, "/home/"+h.SSH.User+"/orchd")
	return inventory.Checked{Host: h, Machine: f.machines[h.Name], Warnings: []string{"its clock is off"}}, f.hostErrs[h.Name]
}

func (f *fakeFleet) RunMaintenanceCheck(_ context.Context, host string, _ []string) (string, error) {
	return f.programs[host], f.hostErrs[host]
}

func (f *fakeFleet) InspectData(_ context.Context, h inventory.Host, volumes []spec.Volume) ([]spec.Obstacle, error) {
	return slices.Repeat([]spec.Obstacle{f.obstacles[h.Name]}, len(volumes)), nil
}

func (f *fakeFleet) ClearFence(_ context.Context, h inventory.Host) error {
	f.cleared = append(f.cleared, h.Name)
	return f.hostErrs[h.Name]
}

func signerOf(seed string) ssh.Signer {
	signer, _ := ssh.NewSignerFromKey(privateKey(seed)) // it takes any Ed25519 key
	return signer
}

// privateKey is the same for the same seed.
func privateKey(seed string) ed25519.PrivateKey {
	sum := sha256.Sum256([]byte(seed))
	return ed25519.NewKeyFromSeed(sum[:])
}

func publicKey(seed string) string { return pki.AuthorizedKey(signerOf(seed).PublicKey()) }

func fingerprintOf(seed string) string { return pki.Fingerprint(publicKey(seed)) }
