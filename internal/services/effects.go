package services

import (
	"context"
	"encoding/json"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// Draft is the hosts and services that a write states. A driver that is asked about the write gets a Fleet that has them already.
type Draft struct {
	Hosts    []inventory.Host
	Services []spec.Service
}

// Planner is a Driver that adds to writes which concern it: those that apply specs, and those that drain hosts.
type Planner interface {
	// Plan may look at the hosts, and changes nothing.
	Plan(ctx context.Context, fleet Fleet, draft Draft) (Effects, error)
}

// Commander is a Driver with commands of its own. Their requests and answers are JSON that only it and its clients know.
type Commander interface {
	// Query answers a question that any viewer may ask. It may be about one host.
	Query(ctx context.Context, fleet Fleet, name, host string) (json.RawMessage, error)
	// Command works out what a command would do, and changes nothing.
	Command(ctx context.Context, fleet Fleet, command Command) (Effects, error)
}

// Command is one of a Commander's.
type Command struct {
	Name           string
	Request        json.RawMessage
	AcceptDowntime bool
}

// Effects are what a driver adds to a write. They are shown in a dry run, need a yes to their questions, and commit all together.
type Effects struct {
	// Subject names what a command is about.
	Subject string
	Writes  []RecordWrite
	// Services are stored as if they had been applied. Watch names others whose outcome the caller waits for.
	Services []spec.Service
	Watch    []string
	Steps    []Step
	Events   []Event
	Advice
	// Then, if it is set, runs once the write has committed. It runs at most once: no retry and no later leader repeats it.
	Then func(ctx context.Context) (*sshexec.Reply, error)
}

// Step is a line of the plan. Its Action is add, remove or update.
type Step struct{ Action, Service, Daemon, Host, Reason string }
