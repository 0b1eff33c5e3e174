package ceph

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// A daemon's node id in the grace table is its ordinal. Ganesha 6 takes the id "0" as it is, and 9 reads it as "node0".
// All versions take "node0" as it is, so that is used on any after lastPlainNumbers.
const lastPlainNumbers = 6

// enterGraceTable makes sure that each target has a node, and returns their ids. table lists the nodes that there are.
func (n *NFS) enterGraceTable(ctx context.Context, fleet services.Fleet, svc spec.Service, targets []services.Target, hosts []ganeshaHost, table []string) (ids []string, err error) {
	var calls string
	for i, t := range targets {
		id, err := n.nodeID(ctx, fleet, t.Daemon, hosts[i], table)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(table, id) {
			// A node under the ordinal's other name would hold every daemon in grace.
			calls += sshexec.Call("leave", strconv.Itoa(t.Daemon.Ordinal)) + sshexec.Call("enter", id)
		}
		ids = append(ids, id)
	}
	if calls == "" {
		return ids, nil
	}
	if _, err := inRADOS(ctx, fleet, fleet.Change, svc, calls); err != nil {
		return nil, fmt.Errorf("cannot write the grace table: %w", err)
	}
	return ids, nil
}

// nodeID keeps the id that a daemon has wherever it can, since its clients' recovery state is stored under that.
func (n *NFS) nodeID(ctx context.Context, fleet services.Fleet, d spec.Daemon, host ganeshaHost, table []string) (string, error) {
	number := strconv.Itoa(d.Ordinal)
	name := "node" + number
	takesNumbers := host.major <= lastPlainNumbers
	switch {
	case takesNumbers && host.major != 0 && slices.Contains([]string{number, name}, host.nodeID):
		// A daemon that keeps crashing gets its node back, but no new config.
		return host.nodeID, nil
	case slices.Contains(table, name):
		return name, nil
	case takesNumbers:
		return number, nil
	case !slices.Contains(table, number):
		return name, nil
	}
	// Ganesha has been upgraded, or the daemon moves to a newer one. The old process needs its node while it runs.
	health, err := n.Health(ctx, fleet)
	if health[d.Name].Alive {
		return number, err
	}
	return name, err
}

// shareConfig writes the objects that the daemons share, unless they exist, and returns the grace table's nodes.
func shareConfig(ctx context.Context, fleet services.Fleet, svc spec.Service, fsid string) (table []string, err error) {
	calls := sshexec.Call("share", operatorsObject(svc), commonObject(svc), commonText(svc, fsid)) + sshexec.Call("print_nodes")
	nodes, err := inRADOS(ctx, fleet, fleet.Change, svc, calls)
	if err != nil {
		return nil, fmt.Errorf("cannot write the shared configuration: %w", err)
	}
	return strings.Fields(nodes), nil
}

// Suspend implements services.Suspender. A daemon that stops starts a grace period, which its peers keep until
// it is back or out of the table. Its own clients lose their locks and open files, as if it had been removed.
func (*NFS) Suspend(ctx context.Context, fleet services.Fleet, svc spec.Service, daemons []spec.Daemon) error {
	return leaveGraceTable(ctx, fleet, svc, daemons, daemons)
}

// leaveGraceTable removes the nodes of the leaving daemons, and evicts the stopped ones from CephFS. Ganesha leaves its
// session behind. Other clients would wait on that, and a successor, which has another key, may not take it over.
func leaveGraceTable(ctx context.Context, fleet services.Fleet, svc spec.Service, leaving, stopped []spec.Daemon) error {
	var ordinals []string
	for _, d := range leaving {
		ordinals = append(ordinals, strconv.Itoa(d.Ordinal))
	}
	calls := sshexec.Call("leave", ordinals...)
	if nfsConfig(svc).FS != "" {
		for _, d := range stopped {
			calls += sshexec.Call("evict", nfsConfig(svc).FS, d.Name)
		}
	}
	if _, err := inRADOS(ctx, fleet, fleet.Change, svc, calls); err != nil {
		return fmt.Errorf("cannot take it out of the grace table: %w", err)
	}
	return nil
}
