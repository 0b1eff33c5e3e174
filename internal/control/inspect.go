package control

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// Before a write gives a daemon a data folder or deletes one, its host is asked about it, so that the operator hears
// of an obstacle first. A host that is not asked, or does not answer, still refuses when the time comes.
const (
	maxInspected   = 1000
	inspectTimeout = 10 * time.Second
)

// inspections has what the hosts have said about data folders during one request.
type inspections map[inspection]spec.Obstacle

// inspection is one question to a host: may this folder be used, or be purged?
type inspection struct {
	folder string
	purge  bool
}

func inspectionOf(v spec.Volume) inspection {
	return inspection{folder: v.Key(), purge: v.Fate == spec.Purge}
}

func (found inspections) lacks(v spec.Volume) bool {
	_, known := found[inspectionOf(v)]
	return !known
}

// uninspectedError ends an attempt at a write, which must not wait on a host. It has the folders to ask about before the next.
type uninspectedError struct {
	hosts   store.Table[inventory.Host]
	volumes []spec.Volume
}

func (*uninspectedError) Error() string { return "the data folders have not been inspected" }

// withInspections attempts a write until it asks about no more folders.
func (c *Control) withInspections(ctx context.Context, attempt func(inspections) error) error {
	found := inspections{}
	for {
		err := attempt(found)
		wanted, more := errors.AsType[*uninspectedError](err)
		if !more {
			return err
		}
		c.inspect(ctx, wanted, found)
	}
}

// inspect gives each wanted folder an entry in found, even if its host is not asked or does not answer.
func (c *Control) inspect(ctx context.Context, wanted *uninspectedError, found inspections) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	byHost := map[string][]spec.Volume{}
	for _, v := range wanted.volumes {
		if len(found) < maxInspected {
			byHost[v.Host] = append(byHost[v.Host], v)
		}
		found[inspectionOf(v)] = spec.Obstacle{}
	}
	names := slices.Collect(maps.Keys(byHost))
	answers := make([][]spec.Obstacle, len(names))
	parallel.For(len(names), func(i int) {
		host, _ := wanted.hosts.Get(names[i])
		answers[i], _ = c.fleet.InspectData(ctx, host, byHost[names[i]]) // no answer is no obstacle yet
	})
	for i, name := range names {
		for j, obstacle := range answers[i] {
			found[inspectionOf(byHost[name][j])] = obstacle
		}
	}
}
