package spec

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
)

// Traits are all that the core knows of a service's kind. Its driver derives them from its config.
type Traits struct {
	// Program must be on a host for it to receive a daemon, unless orchd may install packages there. It is empty if it cannot be told.
	Program  string
	Requires Requires
	Image    Image
	// NeedsSystemd names a field of the spec that only systemd can carry out, if there is one.
	NeedsSystemd string
	// Resources are reserved on its host for each daemon.
	Resources quantity.Resources
	// Ports are by name, for the daemon in slot 0.
	Ports map[string]int
	// SharesHosts lets a count put several daemons on one host, each on the next ports, without a max_per_host that says so.
	SharesHosts bool
	// Networks are subnets, in one of which a host needs an address.
	Networks  []string
	Artifacts []Artifact
	Limits    Limits
	// DefaultCount is wanted when the placement has no count and names no hosts.
	DefaultCount int
	// Exclusive daemons never share their ordinal: in a move, the old one is stopped or fenced first.
	Exclusive bool
	// HasRestartFiles is set if a daemon may have a file whose change restarts it.
	HasRestartFiles bool
	// NamedAfterHost daemons are called SERVICE.HOST, so a host has at most one.
	NamedAfterHost bool
	// PlacedByDriver is set if the driver assigns and dismisses the daemons, and the scheduler only restarts them.
	// It tells an operator what to run in place of the verbs that add, move and remove daemons.
	PlacedByDriver string
	// Vital services cannot be left with no daemon wanted, unless they are deleted.
	Vital bool
	// SelfContained is set if the driver needs to observe nothing to judge a change of placement.
	SelfContained bool

	// Stateful daemons are tied to their data, and so to their host.
	Stateful bool
	// DataDir holds the daemons' data folders, in place of the default.
	DataDir string
	// DataPrefix does too. A daemon's data folder is this, followed by its name without its service's.
	DataPrefix string
	// CopiesData is set if a new member gets all of its data from its peers. Such a one can move: its successor joins, and then it leaves.
	CopiesData bool

	// JoinStep and LeaveStep name what the driver does, as a services.Joiner, before a daemon
	// first starts and before it is removed. Each is empty if there is nothing to do.
	JoinStep, LeaveStep string
	// StopCheck says how the gate asks the driver, as a services.StopChecker.
	StopCheck StopCheck
	// Cluster names the services.Tender of the cluster that the daemons belong to. The services of
	// one cluster share a gate, so that their stops are decided one after another. Any other has its own.
	Cluster string
	// NeedsTender is set if the service cannot do without the one that stands for its Cluster.
	NeedsTender bool

	// Options are what the driver, as a services.Configurer, puts into effect. It is asked again when they change.
	Options map[string]string
	// AdminLabel marks the hosts through which the driver reaches its cluster, if it needs any.
	AdminLabel string
	// LeftBehind tells an operator who deletes the service without its driver what stays outside the hosts.
	LeftBehind string

	// Health says who knows whether a daemon is ready.
	Health HealthSource
	// Unlisted explains a daemon that runs but that its driver's health report does not list.
	Unlisted string
	// Deadline is how long a daemon may take to become ready, unless the service says otherwise. Zero means two minutes.
	Deadline time.Duration
	// RestartAfter is how long a daemon may fail its check before it is restarted. Zero means for ever.
	RestartAfter time.Duration
	// Drain is the wait between a daemon's leaving the ready lists and its stop. It is nil for the default.
	Drain *Duration
	// BeforeRollout is set if a command has to succeed before any daemon gets a new revision. The config is then a HookConfig.
	BeforeRollout bool
	// RunsToEnd is set for a job, whatever its config.
	RunsToEnd bool
}

// StopCheck says how a driver is asked whether daemons may stop.
type StopCheck int

// The ways to ask.
const (
	NoStopCheck StopCheck = iota
	// CheckEachStop asks about one daemon at a time, once no other is still stopping.
	CheckEachStop
	// CheckWholeSet asks about all that are to stop together, with the driver's other daemons that are on their way down.
	CheckWholeSet
)

// HealthSource says who knows whether a daemon is ready.
type HealthSource int

// The sources.
const (
	// HealthFromHost is the daemon's own check, or with none, that its process runs.
	HealthFromHost HealthSource = iota
	// HealthFromDriver is the report of a services.HealthReporter.
	HealthFromDriver
	// HealthFromHostOrDriver is the daemon's own check. The driver says only whether one on an unreachable host is alive.
	HealthFromHostOrDriver
)

// Hashes lists what the servers have to keep: the artifacts, and the image's layers for every architecture.
func (t Traits) Hashes() (hashes []string) {
	for _, a := range t.Artifacts {
		hashes = append(hashes, a.SHA256)
	}
	for _, p := range t.Image.Platforms {
		hashes = append(hashes, p.Layers...)
	}
	return hashes
}

// TiedToData reports whether a daemon cannot move, since its successor would lack its data.
func (t Traits) TiedToData() bool { return t.Stateful && !t.CopiesData }

// JoinsInTurn reports whether new daemons start as planned, and join one at a time.
func (t Traits) JoinsInTurn() bool { return t.Stateful || t.JoinStep != "" }

// LeavesInTurn reports whether daemons pass the gate one at a time.
func (t Traits) LeavesInTurn() bool { return t.HasQuorum() || t.LeaveStep != "" }

// HasQuorum reports whether the daemons count on each other, so that the gate lets only max_unavailable be down for any reason.
func (t Traits) HasQuorum() bool { return t.Stateful || t.StopCheck == CheckEachStop }

// KeepsData reports whether a daemon's data is outside its own folder, and so outlives it.
func (t Traits) KeepsData() bool { return t.Stateful || t.DataDir != "" }

// DataPath is the daemon's data folder on the host.
func (t Traits) DataPath(d Daemon, h inventory.Host) string {
	if !t.KeepsData() {
		return path.Join(d.Dir(h), OwnFolder+"-data")
	}
	if t.DataPrefix != "" {
		return t.DataPrefix + strings.TrimPrefix(d.Name, d.Service+".")
	}
	return path.Join(cmp.Or(t.DataDir, path.Join(h.Dir, "data")), fmt.Sprint(d.Service, ".", d.Ordinal))
}

// PortsAt returns the ports of a daemon in the slot.
func (t Traits) PortsAt(slot int) map[string]int {
	ports := make(map[string]int, len(t.Ports))
	for name, port := range t.Ports {
		ports[name] = port + slot
	}
	return ports
}
