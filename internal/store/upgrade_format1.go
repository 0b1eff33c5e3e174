package store

import (
	"regexp"

	"github.com/orchd/orchd/internal/mask"
	"github.com/orchd/orchd/internal/spec"
)

// upgradeData gives the data folders of a format 1 state their history. Whether a
// running member's folder holds data is seen on its host. A retired one's is taken to.
func (s *State) upgradeData() {
	for d := range s.Daemons.All() {
		d.Data = s.HistoryOf(d)
		s.Daemons.Put(d)
	}
	for v := range s.Volumes.All() {
		v.Data = spec.DataMade
		if v.Fate == spec.Retire && !v.Bootstrap {
			v.Data = spec.DataHeld
		}
		s.Volumes.Put(v)
	}
}

// upgradeSecrets notes the secrets that daemons may have, and marks what has been stored of their output.
func (s *State) upgradeSecrets() {
	private := map[string]bool{}
	for svc := range s.Services.All() {
		for _, name := range s.namedSecrets(svc.Name()) {
			private[svc.Name()] = true
			s.GiveSecret(svc.Name(), name, s.Counters.Daemon)
		}
		if private[svc.Name()] {
			s.markStoredOutput(svc)
		}
	}
	for _, e := range s.Events.Where(func(e Event) bool { return private[e.Service] }) {
		e.Message = markOutput(e.Message)
		s.Events.Put(e)
	}
}

func (s *State) markStoredOutput(svc spec.Service) {
	for _, d := range s.DaemonsOf(svc.Name()) {
		d.HookError = markOutput(d.HookError)
		s.Daemons.Put(d)
	}
	for _, revision := range s.RevisionsOf(svc.Name()) {
		revision.Failure = markOutput(revision.Failure)
		s.Revisions.Put(revision)
	}
	if back := svc.RolledBack; back != nil {
		svc.RolledBack = &spec.Rollback{Revision: back.Revision, Cause: markOutput(back.Cause), Log: mask.PrivateLines(back.Log)}
		s.Services.Put(svc)
	}
}

// beforeOutput is what a message of format 1 has just before the output of a daemon, check or hook.
var beforeOutput = regexp.MustCompile(`(exited( with status \d+)?|killed by signal \d+|fails on \S+|cannot be run): `)

func markOutput(message string) string {
	at := beforeOutput.FindStringIndex(message)
	if at == nil {
		return message
	}
	return message[:at[1]] + mask.Private(message[at[1]:])
}
