package store

import "github.com/orchd/orchd/internal/spec"

// upgradeConfigs has each driver bring its configs to the newest format.
// A service and its revisions change alike and keep their numbers, so no daemon restarts.
func (s *State) upgradeConfigs() {
	for svc := range s.Services.All() {
		svc.Config = upgraded(svc.Config)
		s.Services.Put(svc)
	}
	for revision := range s.Revisions.All() {
		revision.Config = upgraded(revision.Config)
		s.Revisions.Put(revision)
	}
}

func upgraded(config spec.Config) spec.Config {
	if old, ok := config.(spec.UpgradableConfig); ok {
		return old.Upgraded()
	}
	return config
}
