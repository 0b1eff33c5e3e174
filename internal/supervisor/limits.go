package supervisor

import "fmt"

// These bound what the leader keeps of one report, beyond what it asked about. docs/limits.md lists them.
const (
	maxStrangers    = 1000
	maxStrangerText = 1 << 20
	maxDrift        = 1000
	maxArtifacts    = 10_000
)

// Such a report is refused rather than cut, since a daemon or failure left out would count as absent.
var errStrangers = fmt.Errorf("its report is over the limit of %d daemons, or %d MiB, that are not assigned to it", maxStrangers, maxStrangerText>>20)

// strangers counts what a report says of names that the query does not have.
type strangers struct {
	names map[string]bool
	// text is that of the records that cannot be left out, and detail that of logs and drift, which can.
	text, detail int
}

// admit reports whether a record of this size is kept.
func (s *strangers) admit(tag, name string, size int) (bool, error) {
	if tag == "log" || tag == "drift" {
		s.detail += size
		return s.detail <= maxStrangerText, nil
	}
	s.names[name] = true
	if s.text += size; len(s.names) > maxStrangers || s.text > maxStrangerText {
		return false, errStrangers
	}
	return true, nil
}
