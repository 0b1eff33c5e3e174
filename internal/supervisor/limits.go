package supervisor

import (
	"fmt"
	"strings"

	"github.com/orchd/orchd/internal/spec"
)

// These bound what the leader keeps of one report, beyond what it asked about. docs/limits.md lists them.
const (
	maxOrphans    = 1000
	maxOrphanText = 1 << 20
	maxDrift      = 1000
	maxArtifacts  = 10_000
	maxDisks      = 1000
	// These are in bytes.
	maxField = 1000
	maxFact  = 100
)

// errTooManyOrphans refuses a report. It is not cut instead, since a daemon or failure left out would count as absent.
var errTooManyOrphans = fmt.Errorf("its report is over the limit of %d daemons, or %d MiB, that are not assigned to it", maxOrphans, maxOrphanText>>20)

// orphans counts what a report says of daemons that are not assigned to the host.
type orphans struct {
	assigned map[string]spec.Check
	names    map[string]bool
	// text counts the bytes that cannot be left out, and detail those of logs and drift, which can.
	text, detail int
}

func (o *orphans) admit(name string, size int) error {
	if _, assigned := o.assigned[name]; assigned {
		return nil
	}
	o.names[name] = true
	o.text += size
	if len(o.names) > maxOrphans || o.text > maxOrphanText {
		return errTooManyOrphans
	}
	return nil
}

// admitDetail reports whether a line of this size is kept. An empty one takes memory too.
func (o *orphans) admitDetail(name string, size int) bool {
	const overhead = 16
	if _, assigned := o.assigned[name]; assigned {
		return true
	}
	o.detail += overhead + size
	return o.detail <= maxOrphanText
}

func clip(text string) string { return clipTo(text, maxField) }

// clipTo copies, so that what is kept does not hold on to the whole reply.
func clipTo(text string, limit int) string {
	return strings.ToValidUTF8(strings.Clone(text[:min(len(text), limit)]), "?")
}
