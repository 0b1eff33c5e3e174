package ceph

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/sshexec"
)

// moveBuckets puts the hosts that have OSDs where the inventory has them. That moves data, so it is never done unasked.
func moveBuckets(ctx context.Context, fleet services.Fleet, cluster *clusterRecord, _ struct{}) (effects services.Effects, err error) {
	now, err := readCapacity(ctx, fleet, cluster)
	if err != nil {
		return effects, err
	}
	osds, err := readOSDs(fleet)
	if err != nil {
		return effects, err
	}
	effects.Subject = "CRUSH"
	places := placesOf(fleet, osds, &now.tree)
	var lines []string
	var commands []command
	after := *now
	for _, host := range misplacedHosts(osds, places, &now.tree) {
		for _, move := range places[host].moves(&now.tree) {
			commands = append(commands, move.command())
			after.tree = after.tree.with(move)
		}
		line := fmt.Sprintf("bucket %s goes to %s", places[host].Host, strings.Join(places[host].parents(), " "))
		lines = append(lines, line)
		effects.Steps = append(effects.Steps, services.Step{Action: "update", Daemon: TypeOSD, Host: host, Reason: line})
		effects.Events = append(effects.Events, services.Event{Type: "BucketMoved", Service: TypeCluster, Host: host, Message: line})
	}
	if len(commands) == 0 {
		return effects, nil
	}
	if err := now.checkMove(&after); err != nil {
		return effects, fmt.Errorf("%w, or mend the hosts' racks", err)
	}
	effects.Questions = []string{"this would have Ceph move data, since:\n  " + strings.Join(lines, "\n  ")}
	effects.Then = func(ctx context.Context) (*sshexec.Reply, error) {
		_, err := runCeph(ctx, fleet, fleet.Change, commands...)
		return nil, err
	}
	return effects, nil
}

// bucketMove puts a bucket below the rack, datacenter and root of a place. It makes those that are missing, and leaves any that exists where it is.
type bucketMove struct {
	bucket string
	below  crushPlace
}

func (m bucketMove) command() command {
	return append(command{"osd", "crush", "move", m.bucket}, m.below.parents()...)
}

// moves put the host's bucket in its place.
func (p crushPlace) moves(tree *crushTree) (moves []bucketMove) {
	if p.Datacenter != "" && tree.node(p.Rack) != nil && tree.above(p.Rack, bucketDatacenter) != p.Datacenter {
		moves = append(moves, bucketMove{bucket: p.Rack, below: crushPlace{Datacenter: p.Datacenter}})
	}
	return append(moves, p.hostMove())
}

func (p crushPlace) hostMove() bucketMove { return bucketMove{bucket: p.Host, below: p} }

// with returns the tree that Ceph would have after the move.
func (t *crushTree) with(move bucketMove) crushTree {
	child := t.node(move.bucket).ID
	nodes := slices.Clone(t.Nodes)
	unusedID := 0
	for i, n := range nodes {
		nodes[i].Children = slices.DeleteFunc(slices.Clone(n.Children), func(id int) bool { return id == child })
		unusedID = min(unusedID, n.ID-1)
	}
	for _, parent := range slices.Backward(move.below.parents()) {
		kind, name, _ := strings.Cut(parent, "=")
		if i := slices.IndexFunc(nodes, func(n crushNode) bool { return n.Name == name }); i >= 0 {
			nodes[i].Children = append(nodes[i].Children, child)
			break
		}
		nodes = append(nodes, crushNode{ID: unusedID, Name: name, Type: kind, Children: []int{child}})
		child = unusedID
		unusedID--
	}
	return crushTree{Nodes: nodes}
}
