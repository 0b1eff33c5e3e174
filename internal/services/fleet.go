package services

import (
	"context"
	"errors"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// Fleet lets a driver read the state, keep records in it, and run commands on enrolled hosts.
type Fleet interface {
	// Labelled names the hosts that carry the label, those that answered last time first.
	Labelled(key string) []string
	// Hosts lists them all, in order of name.
	Hosts() []Host
	Host(name string) (Host, bool)
	// Services lists the stored services of a driver, and Daemons the assignments of those, oldest first in each.
	Services(driver string) []spec.Service
	Daemons(driver string) []Daemon
	Secret(name string) (string, error)

	// Records lists those whose key starts with the prefix, in order of key.
	Records(prefix string) ([]Record, error)
	// Write commits all of the writes, or none. It returns ErrOvertaken if a record is not as its write expects.
	Write(ctx context.Context, writes ...RecordWrite) error

	// Read runs a script that changes nothing.
	Read(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error)
	// Change runs a script behind the host's fence, after any that a driver has sent there before.
	Change(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error)
	// Disks probes those of a host.
	Disks(ctx context.Context, host string) ([]spec.Disk, error)

	// Access returns what a client needs to find and trust the servers.
	Access() Access
	// IssueToken makes a token that may change the services of one cluster, in place of any that the cluster has. It returns the secret.
	IssueToken(ctx context.Context, name, cluster string) (string, error)
}

// Host is an enrolled host.
type Host struct {
	inventory.Host
	// Online is set if it can be worked on.
	Online bool
}

// Daemon is an assignment, and what was last seen of it.
type Daemon struct {
	spec.Daemon
	// Online is set if its host can be worked on, and Maintenance if that is in maintenance.
	Online, Maintenance bool
	Ready, Failed       bool
	// Settings is that of the Process which its host has. It is empty if it has none, or has not said.
	Settings string
}

// Access has the servers' addresses, and the certificate that signs theirs.
type Access struct {
	Servers []string
	CA      string
}

// Record is a piece of a driver's own state. It is sealed in Raft, so it may hold keys.
// A driver's keys start with the name of its cluster and a slash.
type Record struct {
	Key   string
	Value []byte
}

// RecordWrite replaces a record, if that still has the Old value. Nil stands for no record.
type RecordWrite struct {
	Key      string
	Old, New []byte
}

// ErrOvertaken means that a record has changed since it was read.
var ErrOvertaken = errors.New("another write came first")
