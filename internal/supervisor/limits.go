package supervisor

import "fmt"

// These bound what the leader keeps of one report, beyond what it asked about. docs/limits.md lists them.
const (
	maxOrphans    = 1000
	maxOrphanText = 1 << 20
	maxDrift      = 1000
	maxArtifacts  = 10_000
)

// errTooManyOrphans refuses a report. It is not cut instead, since a daemon or failure left out would count as absent.
var errTooManyOrphans = fmt.Errorf("its report is over the limit of %d daemons, or %d MiB, that are not assigned to it", maxOrphans, maxOrphanText>>20)

// orphans counts what a report says of daemons that are not assigned to the host.
type orphans struct {
	names map[string]bool
	// text counts the bytes of the records that cannot be left out, and detail those of logs and drift, which can.
	text, detail int
}

// admit reports whether a record of this size is kept.
func (s *orphans) admit(tag, name string, size int) (bool, error) {
	if tag == "log" || tag == "drift" {
		s.detail += size
		return s.detail <= maxOrphanText, nil
	}
	s.names[name] = true
	s.text += size
	if len(s.names) > maxOrphans || s.text > maxOrphanText {
		return false, errTooManyOrphans
	}
	return true, nil
}
