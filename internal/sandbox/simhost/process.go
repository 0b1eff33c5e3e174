package simhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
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
		if len(pair) > len(name) && pair[:len(name)] == name && pair[len(name)] == '=' {
			return pair[len(name)+1:]
		}
	}
	return ""
}

// Process is one pid. The programs that its shell calls run in it too.
type Process struct {
	PID     int
	Machine *Machine
	started time.Time
	// alive ends with a killedError, or with the boot.
	alive context.Context
	kill  context.CancelCauseFunc
	// ended closes once the process is gone, and exit is set.
	ended chan struct{}
	exit  exit

	mu    sync.Mutex
	traps map[string]chan<- string
	ports []int
}

// exit is how a process has ended: by a signal if that is not 0, and else with a status.
type exit struct{ status, signal int }

func (e exit) String() string {
	if e.signal != 0 {
		return fmt.Sprint("was killed by signal ", e.signal)
	}
	return fmt.Sprint("exited with status ", e.status)
}

// shellStatus is as $? would have it.
func (e exit) shellStatus() int {
	const signalled = 128
	if e.signal != 0 {
		return signalled + e.signal
	}
	return e.status
}

var signalNumbers = map[string]int{"HUP": 1, "INT": 2, "QUIT": 3, "KILL": 9, "USR1": 10, "USR2": 12, "TERM": 15}

type killedError string

func (e killedError) Error() string { return "killed by " + string(e) }

// spawn starts a process that runs the program. The machine's lock is held here, and again for onExit, which may be nil.
func (m *Machine) spawn(program Program, call Call, onExit func(*Process)) *Process {
	m.lastPID++
	p := &Process{PID: m.lastPID, Machine: m, started: time.Now(), ended: make(chan struct{}), traps: map[string]chan<- string{}}
	p.alive, p.kill = context.WithCancelCause(m.boot)
	m.processes[p.PID] = p
	call.Process = p
	go func() {
		defer close(p.ended)
		status := program(&call)
		m.mu.Lock()
		defer m.mu.Unlock()
		p.exit.status = status
		if signal, killed := errors.AsType[killedError](context.Cause(p.alive)); killed {
			p.exit = exit{signal: signalNumbers[string(signal)]}
		}
		p.kill(nil)
		delete(m.processes, p.PID)
		if onExit != nil {
			onExit(p)
		}
	}()
	return p
}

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

func (p *Process) signal(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	to, trapped := p.traps[name]
	if !trapped || name == "KILL" {
		p.kill(killedError(name))
		return
	}
	select {
	case to <- name:
	default:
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
