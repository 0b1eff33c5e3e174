package simhost

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// baseMemory is what a process takes before it holds anything.
const baseMemory = 1 << 20

// processTable has a machine's processes. Its lock is taken after that of the machine or its files, and before a process's.
type processTable struct {
	mu    sync.Mutex
	byPID map[int]*Process
	// A group's main process has an even pid, and a child an odd one. So a daemon's does not depend on how shells interleave.
	mains, children int
}

// find returns nil unless the process is alive.
func (t *processTable) find(pid int) *Process {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.byPID[pid]; p != nil && p.alive.Err() == nil {
		return p
	}
	return nil
}

// living returns the processes in no order.
func (t *processTable) living() []*Process {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(t.byPID)), func(p *Process) bool { return p.alive.Err() != nil })
}

// group is a main process and all that descends from it. Nothing gets away, as in a unit's cgroup or below a keeper.
type group struct {
	machine *Machine
	main    *Process
	started time.Time
	groupConfig
	// alive ends with the last process, or with the boot. ended closes once the last is gone and onEnd has run.
	boot, alive context.Context
	end         context.CancelFunc
	ended       chan struct{}
	// members is guarded by the process table's lock.
	members []*Process
}

// groupConfig may be zero. Its functions are called under the machine's lock, and not after a loss of power.
type groupConfig struct {
	// openFiles is 0 for the default limit.
	openFiles int
	// onOrphans hears that the main process has left others behind, and onEnd that all have ended.
	onOrphans, onEnd func(*group)
}

// spawn starts a shell in a new group. The machine's lock is held.
func (m *Machine) spawn(call Call, cfg groupConfig) *group {
	g := &group{machine: m, groupConfig: cfg, started: time.Now(), boot: m.boot, ended: make(chan struct{})}
	g.alive, g.end = context.WithCancel(m.boot)
	m.processes.mu.Lock()
	defer m.processes.mu.Unlock()
	m.processes.mains++
	g.main = g.add(2*m.processes.mains, call)
	go g.main.run(sh, call)
	return g
}

// fork starts a child, which ignores the given signals and those that its parent ignores.
func (p *Process) fork(program Program, call Call, ignored ...string) *Process {
	table := &p.Machine.processes
	table.mu.Lock()
	defer table.mu.Unlock()
	table.children++
	child := p.group.add(2*table.children+1, call)
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.Copy(child.traps, p.traps)
	maps.DeleteFunc(child.traps, isCaught)
	child.Trap(nil, ignored...)
	if p.alive.Err() != nil {
		// The parent's goroutine has yet to notice its death.
		child.kill(killedError("KILL"))
	}
	go child.run(program, call)
	return child
}

func (g *group) add(pid int, call Call) *Process {
	p := &Process{
		PID: pid, Machine: g.machine, group: g, ended: make(chan struct{}),
		traps: map[string]chan<- string{}, args: call.Args, env: call.Env, dir: call.Dir,
	}
	p.alive, p.kill = context.WithCancelCause(g.alive)
	g.members = append(g.members, p)
	g.machine.processes.byPID[pid] = p
	return p
}

// leave takes out a process that has ended.
func (g *group) leave(p *Process) {
	defer close(p.ended)
	table := &g.machine.processes
	table.mu.Lock()
	delete(table.byPID, p.PID)
	g.members = slices.DeleteFunc(g.members, func(member *Process) bool { return member == p })
	wasLast := len(g.members) == 0
	table.mu.Unlock()
	switch {
	case wasLast:
		g.end()
		g.tell(g.boot, g.onEnd)
		close(g.ended)
	case p == g.main:
		g.tell(g.alive, g.onOrphans)
	}
}

// tell calls the listener unless the context has ended.
func (g *group) tell(while context.Context, listener func(*group)) {
	g.machine.mu.Lock()
	defer g.machine.mu.Unlock()
	if listener != nil && while.Err() == nil {
		listener(g)
	}
}

// each visits the main process first. No process is started meanwhile.
func (g *group) each(visit func(*Process)) {
	g.machine.processes.mu.Lock()
	defer g.machine.processes.mu.Unlock()
	for _, p := range g.members {
		visit(p)
	}
}

func (g *group) signal(name string) { g.each(func(p *Process) { p.signal(name) }) }

// terminate sends the signal, and KILL to whatever outlasts the grace. It does not wait.
func (g *group) terminate(signal string, grace time.Duration) {
	g.signal(signal)
	g.machine.after(g.alive, grace, func() { g.signal("KILL") })
}

func (g *group) listensOn(port int) (listens bool) {
	g.each(func(p *Process) { listens = listens || p.listensOn(port) })
	return listens
}

func (g *group) memory() (size int64) {
	g.each(func(p *Process) {
		p.mu.Lock()
		defer p.mu.Unlock()
		size += int64(baseMemory + p.heap)
	})
	return size
}
