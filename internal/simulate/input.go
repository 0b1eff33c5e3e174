package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/words"
)

// read turns the documents into the scheduler's input.
func (f *fleet) read(set specfile.Set) error {
	f.Hosts = make([]scheduler.Host, 0, len(set.Hosts))
	for _, at := range set.Hosts {
		h := scheduler.Host{Host: at.Value}
		h.Dir = inventory.SystemDir
		if h.Status == inventory.Offline {
			h.Unavailable = "offline"
		}
		f.Hosts = append(f.Hosts, h)
		f.hosts[h.Name] = h.Host
	}
	for _, at := range set.Services {
		f.Services = append(f.Services, scheduler.Service{Service: at.Value})
		f.services[at.Value.Name()] = at.Value
	}
	return f.readDaemons(set.Daemons)
}

// serviceOnHost is what a daemon's slot is counted within.
type serviceOnHost struct{ service, host string }

func (f *fleet) readDaemons(documents []specfile.At[specfile.Daemon]) error {
	f.Daemons = make([]scheduler.Daemon, 0, len(documents))
	// Slots go by ordinal, so that the order of the documents does not matter.
	daemons := slices.Clone(documents)
	slices.SortStableFunc(daemons, func(a, b specfile.At[specfile.Daemon]) int {
		return cmp.Or(cmp.Compare(a.Value.Service, b.Value.Service), cmp.Compare(a.Value.Ordinal, b.Value.Ordinal))
	})
	nextSlot := map[serviceOnHost]int{}
	names := slices.Sorted(maps.Keys(f.services))
	var mistakes []error
	var hint string
	for i, at := range daemons {
		given := at.Value
		svc, known := f.services[given.Service]
		switch {
		case !known:
			if i == 0 || daemons[i-1].Value.Service != given.Service {
				hint = words.DidYouMean(given.Service, names)
			}
			mistakes = append(mistakes, fmt.Errorf("%s: no document describes service %q%s", at.Position, given.Service, hint))
		case i > 0 && daemons[i-1].Value.Service == given.Service && daemons[i-1].Value.Ordinal == given.Ordinal:
			mistakes = append(mistakes, fmt.Errorf("%s: ordinal %d of %s is given twice, first at %s", at.Position, given.Ordinal, given.Service, daemons[i-1].Position))
		case given.State == specfile.Retired && svc.Traits().Stateful:
			f.Volumes = append(f.Volumes, spec.Volume{Service: given.Service, Ordinal: given.Ordinal, Host: given.Host, Fate: spec.Retire})
		case given.State != specfile.Retired:
			d := spec.NewDaemon(given.Service, given.Ordinal, inventory.Host{Name: given.Host}, "")
			d.Revision = svc.Revision
			d.Pinned = given.Pinned
			place := serviceOnHost{given.Service, given.Host}
			d.Slot = nextSlot[place]
			nextSlot[place]++
			f.run(d, given.State == specfile.Running, given.Active)
		}
	}
	return errors.Join(mistakes...)
}

func (f *fleet) checkDataDirs(set specfile.Set) error {
	var mistakes []error
	for _, at := range set.Services {
		root := spec.DataRoot{Service: at.Value.Name(), Dir: at.Value.Traits().DataDir}
		if root.Dir == "" {
			continue
		}
		if err := root.Check(maps.Values(f.hosts), maps.Values(f.services)); err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s: %w", at.Position, err))
		}
	}
	return errors.Join(mistakes...)
}

// run has a daemon exist already.
func (f *fleet) run(d spec.Daemon, healthy, active bool) {
	d.ID = spec.DaemonID(len(f.Daemons) + 1)
	d.Stage = spec.StageDeployed
	f.Daemons = append(f.Daemons, scheduler.Daemon{Daemon: d, Installed: true, Healthy: healthy, Active: active})
}
