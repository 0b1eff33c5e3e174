package hostapi

import (
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// Exec is an operator's command. With a Daemon, it has that one's user, folder, environment and sandbox.
type Exec struct {
	Daemon string
	Argv   []string
	Limit  time.Duration
}

// ExecResult is how an Exec has ended. Its output has been masked.
type ExecResult struct {
	Stdout, Stderr string
	// Status means nothing if the command has TimedOut.
	Status   int
	TimedOut bool
	// Cut is set if the command has printed more than is here.
	Cut bool
}

// Command is as in package wire.
type Command = wire.Command

// The kinds of wire.Run.
const (
	CommandNotStarted = wire.NotStarted
	CommandStarted    = wire.Started
	CommandExited     = wire.Exited
	CommandVanished   = wire.Vanished
)

// CommandState is how far an operation's command has come. Its output has been masked.
type CommandState struct {
	Run    wire.Run
	Status int
	Output []string
}

// Boot is as in package wire.
type Boot = wire.Boot
