package supervisor

import (
	"fmt"
	"strings"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

func (h *Host) batchCalls(batch hostapi.Batch) string {
	var s script
	s.call("drop_unborn")
	for _, v := range batch.Remove {
		s.call("select_daemon", v.Daemon)
		s.call("remove_later", h.cfg.Fence.Cluster, fmt.Sprint(v.ID))
	}
	for _, name := range batch.StopForMaintenance {
		s.call("select_daemon", name)
		s.call("disable_daemon")
		s.call("stop_later")
	}
	s.call("stop_queued")
	s.call("remove_queued")
	for _, v := range batch.Remove {
		if v.Path != "" && !v.InOwnFolder() && v.Fate != spec.Retire && v.Fate != spec.Leave {
			s.call("select_daemon", v.Daemon)
			h.dispose(&s, batch, v, v.Fate)
		}
	}
	for _, v := range batch.Purge {
		s.call("select_daemon", hostapi.PurgeName(v))
		h.dispose(&s, batch, v, spec.Purge)
	}
	s.call("prune", batch.Prune...)

	// Nothing is stopped before the host is known to have what its successor needs.
	for _, install := range batch.Install {
		h.claim(&s, install)
	}
	s.call("stop_queued")
	for _, install := range batch.Install {
		h.write(&s, install)
	}
	s.call("drop_unborn")
	s.call("start_queued")
	return s.String()
}

// script builds the body of a shell script, one function call at a time.
type script struct{ strings.Builder }

func (s *script) call(function string, args ...string) {
	s.WriteString(sshexec.Call(function, args...))
}
