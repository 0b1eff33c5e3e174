package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// Before a write gives a daemon a data folder or deletes one, its host is asked about it, so that the
// operator hears of an obstacle first. One that is not asked, or does not answer, still refuses when the time comes.
const (
	maxInspected   = 1000
	inspectTimeout = 10 * time.Second
)

// inspections has what the hosts have said for one request.
type inspections map[inspected]spec.Obstacle

type inspected struct {
	folder string
	purge  bool
}

func inspectionOf(v spec.Volume) inspected { return inspected{v.Key(), v.Fate == spec.Purge} }

// uninspectedError ends a try at a write, which must not wait on a host. It has the folders to ask about before the next.
type uninspectedError struct {
	hosts   store.Table[inventory.Host]
	volumes []spec.Volume
}

func (*uninspectedError) Error() string { return "the data folders have not been inspected" }

// withInspections tries a write until it asks for no more folders.
func withInspections(ctx context.Context, write func(inspections) error) error {
	found := inspections{}
	for {
		err := write(found)
		wanted, more := errors.AsType[*uninspectedError](err)
		if !more {
			return err
		}
		found.inspect(ctx, wanted)
	}
}

func (found inspections) inspect(ctx context.Context, wanted *uninspectedError) {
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
	inParallel(len(names), func(i int) {
		host, _ := wanted.hosts.Get(names[i])
		answers[i], _ = callOf(ctx).fleet.InspectData(ctx, host, byHost[names[i]]) // no answer is no obstacle yet
	})
	for i, obstacles := range answers {
		for j, obstacle := range obstacles {
			found[inspectionOf(byHost[names[i]][j])] = obstacle
		}
	}
}

// runWithFolders is run, followed by the check of the data folders. One yes answers
// every question, so if the edit has one of its own, that about the folders is asked with it.
func (a *API) runWithFolders(ctx context.Context, d *draft, edit func(*draft) error, found inspections) (apiv1.Change, error) {
	base, params := *d.State, d.params
	out, err := d.run(edit)
	if err == nil {
		return out, d.checkFolders(ctx, base, &out, found)
	}
	if !isQuestion(err) {
		return out, err
	}
	trial, answered := base, params
	answered.Yes = true
	d = a.newDraft(ctx, answered, d.view, &trial)
	planned, trialErr := d.run(edit)
	if trialErr != nil {
		return out, err
	}
	d.params = params
	switch second := d.checkFolders(ctx, base, &planned, found); {
	case second == nil:
		return out, err
	case isQuestion(second):
		return out, huma.NewError(http.StatusPreconditionRequired, err.Error()+", and "+second.Error())
	default:
		return out, second
	}
}

func isQuestion(err error) bool {
	known, ok := errors.AsType[huma.StatusError](err)
	return ok && known.GetStatus() == http.StatusPreconditionRequired
}

// checkFolders refuses what a host would, and asks before a daemon is given a folder that has files in it.
func (d *draft) checkFolders(ctx context.Context, base store.State, out *apiv1.Change, found inspections) error {
	volumes := append(d.foldersToPurge(base), d.foldersToClaim(ctx, base, *out)...)
	unknown := slices.DeleteFunc(slices.Clone(volumes), func(v spec.Volume) bool {
		_, known := found[inspectionOf(v)]
		return known
	})
	if len(unknown) > 0 {
		return &uninspectedError{d.Hosts, unknown}
	}
	var occupied []string
	for _, v := range volumes {
		switch obstacle := found[inspectionOf(v)]; {
		case obstacle.Refusal != "" && v.Fate == spec.Purge:
			return &status.Refusal{Reason: fmt.Sprintf("the data of %s on %s cannot be deleted: %s", v.Daemon, v.Host, obstacle.Refusal)}
		case obstacle.Refusal != "" && (v.ID == 0 || !base.Assigned(v.ID)):
			return invalidf("%s cannot have its data folder on %s: %s", v.Daemon, v.Host, obstacle.Refusal)
		case obstacle.Missing && v.Data == spec.DataHeld:
			warning := fmt.Sprintf("%s has held data and is not there, so nothing is deleted; if its disk is not mounted, the data stays on that", v.Key())
			out.Plan.Warnings = append(out.Plan.Warnings, warning)
		case obstacle.Occupied:
			occupied = append(occupied, v.Key())
			d.giveFolder(v)
			warning := fmt.Sprintf("%s has files that orchd did not make; %s takes them as its data, and a purge deletes them", v.Key(), v.Daemon)
			out.Plan.Warnings = append(out.Plan.Warnings, warning)
		}
	}
	if len(occupied) == 0 {
		return nil
	}
	return d.confirm("this would give daemons files that orchd did not make, in %s", strings.Join(occupied, ", "))
}

func (d *draft) giveFolder(v spec.Volume) {
	if daemon, assigned := d.Daemons.Get(v.ID.Key()); assigned {
		daemon.Data = spec.DataMade
		d.Daemons.Put(daemon)
	} else {
		svc, _ := d.Services.Get(v.Service)
		svc.GivenFolders = append(slices.Clone(svc.GivenFolders), v.Key())
		d.Services.Put(svc)
	}
	d.record(store.Event{Type: "DataGiven", Service: v.Service, Daemon: v.Daemon, Host: v.Host, Message: "the files in " + v.Path})
}

// foldersToClaim lists those that the plan gives to daemons which have had none. The
// folder of a daemon that is assigned already is asked about only by a change of its spec.
func (d *draft) foldersToClaim(ctx context.Context, base store.State, out apiv1.Change) (volumes []spec.Volume) {
	keepers := map[string]spec.Service{}
	for _, name := range out.Services {
		if svc, _ := d.Services.Get(name); svc.Traits().KeepsData() && !svc.Deleting {
			keepers[name] = svc
		}
	}
	if len(keepers) == 0 {
		return nil
	}
	assigned := map[string]spec.Daemon{}
	for daemon := range d.Daemons.All() {
		assigned[daemon.Name] = daemon
	}
	changesSpec := slices.Contains([]string{"apply", "update-service"}, callOf(ctx).action)
	for _, placed := range out.Plan.Daemons {
		svc, keeps := keepers[placed.Service]
		if !keeps {
			continue
		}
		daemon, exists := assigned[placed.Name]
		if !exists {
			daemon = spec.Daemon{Name: placed.Name, Service: placed.Service, Ordinal: placed.Ordinal, Host: placed.Host}
		}
		v := d.VolumeOf(daemon)
		_, waits := d.Volumes.Get(v.Key())
		_, old := base.Daemons.Get(daemon.Key())
		switch {
		case waits || slices.Contains(svc.GivenFolders, v.Key()) || daemon.Data != spec.DataUnclaimed || daemon.Going():
		case old && (!changesSpec || d.HistoryOf(daemon) != spec.DataUnclaimed || d.facts.Daemons[daemon.ID].Installed):
		default:
			volumes = append(volumes, v)
		}
	}
	return volumes
}

// foldersToPurge lists those that the write has doomed.
func (d *draft) foldersToPurge(base store.State) (volumes []spec.Volume) {
	doomed := slices.DeleteFunc(d.Daemons.ChangedFrom(base.Daemons), func(daemon spec.Daemon) bool { return daemon.Fate != spec.Purge })
	for _, svc := range d.Services.ChangedFrom(base.Services) {
		if svc.Purge {
			doomed = append(doomed, d.DaemonsOf(svc.Name())...)
		}
	}
	for _, daemon := range doomed {
		v := d.VolumeOf(daemon)
		v.Fate, v.Data = spec.Purge, d.HistoryOf(daemon)
		volumes = append(volumes, v)
	}
	volumes = append(volumes, d.Volumes.ChangedFrom(base.Volumes)...)
	return slices.DeleteFunc(volumes, func(v spec.Volume) bool { return v.Fate != spec.Purge || v.InOwnFolder() })
}
