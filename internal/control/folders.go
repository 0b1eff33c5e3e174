package control

import (
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// checkFolders refuses what a host would, and asks before a daemon is given a folder that has files in it.
func (tx *transaction) checkFolders(found inspections) error {
	if tx.caller.isController {
		// Only an operator can give files away. The host refuses the folder when the time comes.
		return nil
	}
	volumes := append(tx.foldersToPurge(), tx.foldersToClaim()...)
	if unknown := filter(volumes, found.lacks); len(unknown) > 0 {
		return &uninspectedError{hosts: tx.Hosts, volumes: unknown}
	}
	var occupied []string
	for _, v := range volumes {
		obstacle := found[inspectionOf(v)]
		forNewDaemon := v.ID == 0 || !tx.base.Assigned(v.ID)
		switch {
		case obstacle.Refusal != "" && v.Fate == spec.Purge:
			return conflictf("the data of %s on %s cannot be deleted: %s", v.Daemon, v.Host, obstacle.Refusal)
		case obstacle.Refusal != "" && forNewDaemon:
			return invalidf("%s cannot have its data folder on %s: %s", v.Daemon, v.Host, obstacle.Refusal)
		case obstacle.Missing && v.Data == spec.DataHeld:
			tx.warnf("%s has held data and is not there, so nothing is deleted; if its disk is not mounted, the data stays on that", v.Key())
		case obstacle.Occupied:
			occupied = append(occupied, v.Key())
			tx.giveFolder(v)
			tx.warnf("%s has files that orchd did not make; %s takes them as its data, and a purge deletes them", v.Key(), v.Daemon)
		}
	}
	if len(occupied) > 0 {
		tx.askInSameSentence("this would give daemons files that orchd did not make, in %s", strings.Join(occupied, ", "))
	}
	return nil
}

// giveFolder records the operator's consent on the daemon, or on its service if the daemon is only planned.
func (tx *transaction) giveFolder(v spec.Volume) {
	if d, assigned := tx.Daemons.Get(v.ID.Key()); assigned {
		d.Data = spec.DataMade
		tx.Daemons.Put(d)
	} else {
		svc, _ := tx.Services.Get(v.Service)
		svc.GivenFolders = append(slices.Clone(svc.GivenFolders), v.Key())
		tx.Services.Put(svc)
	}
	tx.record(store.Event{Type: "DataGiven", Service: v.Service, Daemon: v.Daemon, Host: v.Host, Message: "the files in " + v.Path})
}

// foldersToClaim lists those that the plan gives to daemons which have had none.
func (tx *transaction) foldersToClaim() (volumes []spec.Volume) {
	for _, service := range tx.affected {
		svc, _ := tx.Services.Get(service)
		if !svc.Traits().KeepsData() || svc.Deleting {
			continue
		}
		assigned := map[string]spec.Daemon{}
		for _, d := range tx.DaemonsOf(service) {
			assigned[d.Name] = d
		}
		for _, planned := range tx.after.PlanOf(service).Daemons {
			d, exists := assigned[planned.Name]
			if !exists {
				d = spec.Daemon{Name: planned.Name, Service: service, Ordinal: planned.Ordinal, Host: planned.Host}
			}
			if tx.claimsFolder(svc, d) {
				volumes = append(volumes, tx.VolumeOf(d))
			}
		}
	}
	return volumes
}

// claimsFolder reports whether the daemon is about to take a folder that is not known to be its own.
func (tx *transaction) claimsFolder(svc spec.Service, d spec.Daemon) bool {
	folder := tx.VolumeOf(d).Key()
	_, kept := tx.Volumes.Get(folder)
	given := slices.Contains(svc.GivenFolders, folder)
	if kept || given || d.Data != spec.DataUnclaimed || d.Going() {
		return false
	}
	if _, assignedBefore := tx.base.Daemons.Get(d.Key()); !assignedBefore {
		return true
	}
	// An older daemon may be waiting for consent, which an operator gives by stating its spec again.
	waits := tx.HistoryOf(d) == spec.DataUnclaimed && !tx.facts.Daemon(d).Installed
	return waits && tx.scope != statesNoSpec
}

// foldersToPurge lists those that the write marks for deletion, but for the ones inside a daemon's own folder.
func (tx *transaction) foldersToPurge() (volumes []spec.Volume) {
	purged := filter(tx.Daemons.ChangedFrom(tx.base.Daemons), func(d spec.Daemon) bool { return d.Fate == spec.Purge })
	for _, svc := range tx.Services.ChangedFrom(tx.base.Services) {
		if svc.Purge {
			purged = append(purged, tx.DaemonsOf(svc.Name())...)
		}
	}
	for _, d := range purged {
		v := tx.VolumeOf(d)
		v.Fate = spec.Purge
		v.Data = tx.HistoryOf(d)
		volumes = append(volumes, v)
	}
	volumes = append(volumes, tx.Volumes.ChangedFrom(tx.base.Volumes)...)
	return filter(volumes, func(v spec.Volume) bool { return v.Fate == spec.Purge && !v.InOwnFolder() })
}
