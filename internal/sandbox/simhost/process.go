package simhost

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/helper/hostrules"
)

// Program stands in for an executable. It returns the exit status, and has to do so soon after its process is killed.
type Program func(*Call) (status int)

// Call is one run of a program in a process.
type Call struct {
	*Process
	Args []string
	// Dir is the working directory, and Env has each variable as NAME=VALUE.
	Dir            string
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Getenv returns "" for a variable that is not set.
func (c *Call) Getenv(name string) string {
	for _, pair := range slices.Backward(c.Env) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}

// Path makes a file's name absolute.
func (c *Call) Path(file string) string { return resolve(c.Dir, file) }

// Process is one pid. It keeps that when it replaces its program, as a run file does with the daemon's.
type Process struct {
	PID     int
	Machine *Machine
	group   *group
	// alive ends with a killedError, or with the boot.
	alive context.Context
	kill  context.CancelCauseFunc
	// ended closes once the process is gone, and exit is set.
	ended chan struct{}
	exit  exit

	mu sync.Mutex
	// traps has nil for a signal that is ignored.
	traps map[string]chan<- string
	ports []int
	// These are what /proc shows.
	args, env []string
	dir       string
	// heap is the size of its shell's variables.
	heap int
}

// exit is how a process has ended: by a signal if that is not 0, and else with a status.
type exit struct{ status, signal int }

func (e exit) String() string {
	if e.signal != 0 {
		return hostrules.KilledBy(e.signal)
	}
	return hostrules.ExitedWith(e.status)
}

// shellStatus is as $? would have it.
func (e exit) shellStatus() int {
	if e.signal != 0 {
		return hostrules.SignalStatus + e.signal
	}
	return e.status
}

// signalNumber takes a name such as TERM. It returns 0 if there is no such signal.
func signalNumber(name string) int { return int(unix.SignalNum("SIG" + name)) }

// harmlessSignals do nothing to a process that has no trap for them.
var harmlessSignals = []string{"CHLD", "CONT", "URG", "WINCH"}

type killedError string

func (e killedError) Error() string { return "killed by " + string(e) }

// run is the whole life of the process.
func (p *Process) run(program Program, call Call) {
	call.Process = p
	p.exit.status = program(&call)
	p.kill(nil)
	if signal, killed := errors.AsType[killedError](context.Cause(p.alive)); killed {
		p.exit = exit{signal: signalNumber(string(signal))}
	}
	p.group.leave(p)
}

// exec replaces the process's program. Signals that were ignored stay so.
func (c *Call) exec(program Program) (status int) {
	c.mu.Lock()
	c.args, c.env, c.dir, c.heap = c.Args, c.Env, c.Dir, 0
	maps.DeleteFunc(c.traps, isCaught)
	c.mu.Unlock()
	return program(c)
}

func isCaught(_ string, to chan<- string) bool { return to != nil }

// Killed closes when a signal or a loss of power ends the process.
func (p *Process) Killed() <-chan struct{} { return p.alive.Done() }

// Sleep reports whether the process is still alive afterwards.
func (p *Process) Sleep(length time.Duration) bool { return sleep(p.alive, length) }

// Trap has the signals sent to the channel, if that has room, so that they no longer end the process. With nil, they are ignored.
func (p *Process) Trap(to chan<- string, signals ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, signal := range signals {
		p.traps[signal] = to
	}
}

func (p *Process) untrap(signal string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.traps, signal)
}

func (p *Process) signal(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch to, trapped := p.traps[name]; {
	case trapped && name != "KILL":
		select {
		case to <- name:
		default:
		}
	case !slices.Contains(harmlessSignals, name):
		p.kill(killedError(name))
	}
}

// Listen has the process take connections on these ports, and on no others.
func (p *Process) Listen(ports ...int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ports = ports
}

func (p *Process) listensOn(port int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Contains(p.ports, port) && p.alive.Err() == nil
}
