// Package simhost is a Linux host in memory: its files, its processes, both supervisors and the helper's work.
// It waits only on Go's clock, so a simulation can run hours of it in moments.
//
// Daemons run the same files as on a real host, through an interpreter of shell. The supervisors' contract test
// runs against it, so that it cannot drift from the real helper.
package simhost

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// Config describes a machine.
type Config struct {
	Name string
	// Programs are installed beside the usual tools, by name.
	Programs map[string]Program
	// OnEvent, if it is set, hears what orchd does to the machine. It may use the Files, but must not call the Machine.
	OnEvent func(Event)
	// StepTime, if it is set, says how long the next step of a change takes. Power can fail between two steps.
	StepTime func() time.Duration
}

// Event is one thing that orchd has done to a machine.
type Event struct {
	Kind EventKind
	// Daemon is its name, and ID its assignment.
	Daemon string
	ID     uint64
	// Detail is as each kind says.
	Detail string
}

// EventKind says what has happened.
type EventKind string

// The kinds of Event.
const (
	// The first three are for a daemon that has a process, and come before its stop signal.
	StopsToRemove  EventKind = "stops to remove"
	StopsToDisable EventKind = "stops to disable"
	StopsToInstall EventKind = "stops to install"
	// Removed daemons have nothing left on the host, and may never have had.
	Removed EventKind = "has removed"
	// Installed daemons have been given their files.
	Installed EventKind = "has installed"
	// Attempted has the token of a job's attempt, and Commanded that of an operation's command. Each is about to start.
	Attempted EventKind = "attempts"
	Commanded EventKind = "starts the command"
	// DeletesData and SetsDataAside have the folder, which is still there.
	DeletesData   EventKind = "deletes the data"
	SetsDataAside EventKind = "sets aside the data"
	// Fenced has the fence of a change that was refused.
	Fenced EventKind = "has refused a late change"
	// RebootAsked leaves the reboot itself to whoever hears of it.
	RebootAsked EventKind = "is asked to reboot"
)

// Machine is one host. It starts switched on.
type Machine struct {
	Files *Files
	cfg   Config

	// mu guards the rest, and the units. It is never held during a wait.
	mu sync.Mutex
	// boot ends when the power goes.
	boot     context.Context
	cutPower context.CancelFunc
	boots    int
	units    map[string]*unit
	commands map[string]*command
	// changing is the host's lock, which lasts no longer than a boot.
	changing chan struct{}

	processes processTable
	watchers  watchers
}

// New returns a machine with nothing of orchd's on it.
func New(cfg Config) *Machine {
	if cfg.OnEvent == nil {
		cfg.OnEvent = func(Event) {}
	}
	if cfg.StepTime == nil {
		cfg.StepTime = func() time.Duration { return 0 }
	}
	m := &Machine{cfg: cfg, processes: processTable{byPID: map[int]*Process{}}}
	m.Files = &Files{onChange: m.watchers.noteFile, proc: m.processes.procFolder}
	m.Reinstall()
	m.PowerOn()
	return m
}

// Reinstall gives a machine that is switched off a new system, on an empty disk.
func (m *Machine) Reinstall() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.units = map[string]*unit{}
	m.commands = map[string]*command{}
	m.Files.format(wantsFolder, "/tmp", home)
}

// Boot returns a context that ends when the power goes. It has ended already if the machine is off.
func (m *Machine) Boot() context.Context {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.boot
}

// PowerOn boots a machine that is off, and starts the units that are enabled.
func (m *Machine) PowerOn() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.boot, m.cutPower = context.WithCancel(context.Background())
	m.boots++
	m.changing = make(chan struct{}, 1)
	for _, u := range m.sortedUnits() {
		u.boot()
	}
}

// PowerOff ends every process at once.
func (m *Machine) PowerOff() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cutPower()
}

// ShutDown stops the units, and switches the machine off once they have ended.
func (m *Machine) ShutDown() {
	m.mu.Lock()
	cutPower := m.cutPower
	var stopping []*group
	for _, u := range m.sortedUnits() {
		if u.running != nil {
			stopping = append(stopping, u.running)
		}
		u.stop()
	}
	m.mu.Unlock()
	for _, g := range stopping {
		<-g.ended
	}
	cutPower()
}

// Kill sends a signal, such as KILL, and reports whether there was such a process.
func (m *Machine) Kill(pid int, signal string) bool {
	p := m.processes.find(pid)
	if p != nil {
		p.signal(signal)
	}
	return p != nil
}

// Sh runs a script as sh -e does, in the login's home. The output is what has been printed when that shell ends.
func (m *Machine) Sh(script string) (stdout, stderr string, status int) {
	printed, complaints := new(journal), new(journal)
	m.mu.Lock()
	g := m.spawn(Call{Args: []string{"sh", "-c", "set -e\n" + script}, Dir: home, Env: baseEnv, Stdout: printed, Stderr: complaints}, groupConfig{})
	m.mu.Unlock()
	<-g.main.ended
	return string(printed.all()), string(complaints.all()), g.main.exit.shellStatus()
}

func (m *Machine) sortedUnits() (units []*unit) {
	for _, name := range slices.Sorted(maps.Keys(m.units)) {
		units = append(units, m.units[name])
	}
	return units
}

// sleep reports whether the time has passed before the context ended.
func sleep(ctx context.Context, length time.Duration) bool {
	if length > 0 {
		select {
		case <-time.After(length):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// after runs the work under the machine's lock once the time has passed, unless the context has ended by then.
func (m *Machine) after(ctx context.Context, wait time.Duration, work func()) {
	go func() {
		sleep(ctx, wait)
		m.mu.Lock()
		defer m.mu.Unlock()
		if ctx.Err() == nil {
			work()
		}
	}()
}
