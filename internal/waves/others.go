package waves

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// serversClaim stands for all of orchd's own servers.
const serversClaim = "an orchd server"

// Clash is another operation that has something down which a wave would take down too.
type Clash struct {
	Other spec.Operation
	// Over names a host, a service or a cluster.
	Over string
}

func (c Clash) String() string {
	text := fmt.Sprintf("%s is at work on %s", c.Other.Name(), c.Over)
	if c.Other.State == spec.OperationFailed || c.Other.State == spec.OperationPaused {
		text += fmt.Sprintf("; it is %s, so resume or cancel it", c.Other.State)
	}
	return text
}

// FindClash keeps two operations from taking the same host, service or cluster down together, whatever the gate would allow.
func FindClash(state store.State, op spec.Operation, wave []spec.Task) (clash Clash, found bool) {
	wanted := claimsOf(state, op, wave)
	for _, other := range state.OpenOperations() {
		if other.ID == op.ID {
			continue
		}
		// Between two waves of an upgrade, a reboot would start daemons of the new version out of turn.
		holdsNothing := func(t spec.Task) bool { return !t.Begun() && (other.Driver == "" || t.Wave == 0) }
		for _, held := range claimsOf(state, other, slices.DeleteFunc(state.TasksOf(other), holdsNothing)) {
			if slices.Contains(wanted, held) {
				return Clash{Other: other, Over: held}, true
			}
		}
	}
	return clash, false
}

func claimsOf(state store.State, op spec.Operation, tasks []spec.Task) (claims []string) {
	for _, task := range tasks {
		if op.Driver != "" {
			return []string{op.Driver}
		}
		claims = append(claims, "host "+task.Host)
		if task.Server != "" {
			claims = append(claims, serversClaim)
		}
		for _, d := range DaemonsOf(state, task) {
			claims = append(claims, cmp.Or(state.ServiceOf(d).Traits().Cluster, "service "+d.Service))
		}
	}
	return spec.SortedSet(claims)
}

// Clusters names those that have daemons on the tasks' hosts.
func Clusters(state store.State, tasks []spec.Task) (names []string) {
	for _, task := range tasks {
		names = append(names, ClustersOn(state, task.Host)...)
	}
	return spec.SortedSet(names)
}

// ClustersOn has the cluster of each daemon on the host that belongs to one.
func ClustersOn(state store.State, host string) (names []string) {
	for _, d := range state.DaemonsOn(host) {
		if cluster := state.ServiceOf(d).Traits().Cluster; cluster != "" {
			names = append(names, cluster)
		}
	}
	return names
}

// RebootOf returns the task that is taking a host through its reboot, if there is one.
func RebootOf(state store.State, host string) (spec.Task, bool) {
	for _, op := range state.OpenOperations() {
		for _, task := range state.TasksOf(op) {
			if task.Action == spec.RebootHost && task.Host == host && task.Begun() {
				return task, true
			}
		}
	}
	return spec.Task{}, false
}
