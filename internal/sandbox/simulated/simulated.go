// Package simulated has hosts that speak the helper's real messages over real SSH, and run nothing.
// They are for tests of what a host may say, and for fleets that are too large for one machine.
package simulated

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// Greet answers the script that starts a helper, as a host does that has one already.
func Greet(session io.ReadWriter) error {
	lines := bufio.NewScanner(session)
	var marker string
	for marker == "" && lines.Scan() {
		if call, found := strings.CutPrefix(lines.Text(), "{ start_helper "); found {
			marker = strings.Fields(call)[0]
		}
	}
	lines.Scan() // the closing brace
	if _, err := fmt.Fprintln(session, marker, "machine Linux", runtime.GOARCH); err != nil {
		return err
	}
	if !lines.Scan() {
		return errors.New("no build was named")
	}
	_, err := fmt.Fprintln(session, marker, "start")
	return err
}

// Machine is one host. It implements wire.Host, and keeps its daemons from one session to the next.
type Machine struct {
	name string

	mu      sync.Mutex
	daemons map[string]wire.Daemon
	starts  int
	// told is set once this session has had the facts.
	told bool
}

// NewMachine returns one with no daemons.
func NewMachine(name string) *Machine { return &Machine{name: name, daemons: map[string]wire.Daemon{}} }

// Serve is a whole session.
func (m *Machine) Serve(session io.ReadWriter) { m.ServeAs(session, m) }

// ServeAs has another Host answer, which may pass requests on to the machine.
func (m *Machine) ServeAs(session io.ReadWriter, host wire.Host) {
	if Greet(session) != nil {
		return
	}
	m.mu.Lock()
	m.told = false
	m.mu.Unlock()
	// How the session ended is the leader's business.
	_ = wire.Serve(context.Background(), session, session, func(context.Context, wire.Hello, func()) wire.Host { return host })
}

// Counts returns how many daemons run, and how many starts there have ever been.
func (m *Machine) Counts() (running, starts int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, d := range m.daemons {
		if d.State == wire.Running {
			running++
		}
	}
	return running, m.starts
}

// Handle implements wire.Host.
func (m *Machine) Handle(_ context.Context, r wire.Request) (wire.Reply, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.Survey != nil {
		return wire.Reply{Survey: &wire.Survey{Dir: "/home/" + m.name, Supervisor: wire.Process, Machine: m.name, Free: 1 << 40, Clock: time.Now()}}, nil
	}
	if r.ProbeDisks {
		return wire.Reply{DiskProbe: &wire.DiskProbe{}}, nil
	}
	if r.Batch != nil {
		m.apply(*r.Batch)
	}
	if r.Query == nil {
		return wire.Reply{}, nil
	}
	report := &wire.Report{Machine: m.name}
	for _, name := range slices.Sorted(maps.Keys(m.daemons)) {
		report.Daemons = append(report.Daemons, m.daemons[name])
	}
	if !m.told {
		m.told = true
		report.Facts = &wire.Facts{OS: "Simulated", Arch: runtime.GOARCH, CPUs: 64, Memory: 256 << 30, Disks: []wire.Disk{{Path: "/dev/sda", Size: 1 << 40}}}
	}
	return wire.Reply{Report: report, Usage: m.usage()}, nil
}

func (m *Machine) apply(batch wire.Batch) {
	for _, r := range batch.Remove {
		delete(m.daemons, r.Daemon)
	}
	for _, name := range batch.Disable {
		d := m.daemons[name]
		d.Enabled, d.Status = false, wire.Status{State: wire.Stopped}
		m.daemons[name] = d
	}
	for _, in := range batch.Install {
		d, exists := m.daemons[in.Daemon]
		d.Name, d.Manifest = in.Daemon, in.Manifest
		if in.Stop || !exists {
			d.Status = wire.Status{State: wire.Stopped}
		}
		if in.Start && d.State != wire.Running {
			m.starts++
			d.Enabled, d.Status = true, wire.Status{State: wire.Running, PID: m.starts}
		}
		m.daemons[in.Daemon] = d
	}
}

// Tick implements wire.Host.
func (m *Machine) Tick(context.Context) []wire.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.usage()
}

// usage differs each time, as that of busy daemons does, so every heartbeat carries it.
func (m *Machine) usage() (usage []wire.Usage) {
	const started = 1_700_000_000
	for _, d := range m.daemons {
		if d.PID != 0 {
			usage = append(usage, wire.Usage{PID: d.PID, Started: started, MilliCPU: rand.Int64N(4000), Memory: rand.Int64N(8 << 30)}) //nolint:gosec // it is no secret
		}
	}
	return usage
}
