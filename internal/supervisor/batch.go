package supervisor

import (
	"path"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

func (h *Host) batchMessage(batch hostapi.Batch) *wire.Batch {
	message := &wire.Batch{Disable: batch.Disable, Prune: batch.Prune, PruneRoots: batch.PruneRoots}
	disposal := func(name string, v spec.Volume, fate spec.Fate) wire.Disposal {
		d := wire.Disposal{Daemon: name, DataFolder: h.dataFolder(v), Purge: fate == spec.Purge}
		// A state of format 1 does not say whose a folder is.
		d.Known = d.Known || batch.Format == 1
		if fate == spec.SetAside || fate == spec.Fenced {
			d.Aside = path.Base(v.Aside())
		}
		return d
	}
	for _, v := range batch.Remove {
		message.Remove = append(message.Remove, wire.Removal{Daemon: v.Daemon, ID: uint64(v.ID)})
		if v.Path != "" && !v.InOwnFolder() && v.Fate != spec.Retire && v.Fate != spec.Leave {
			message.Dispose = append(message.Dispose, disposal(v.Daemon, v, v.Fate))
		}
	}
	for _, v := range batch.Purge {
		message.Dispose = append(message.Dispose, disposal(hostapi.PurgeName(v), v, spec.Purge))
	}
	for _, install := range batch.Install {
		message.Install = append(message.Install, h.installMessage(install))
	}
	return message
}
