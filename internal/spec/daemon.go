package spec

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/orchd/orchd/internal/inventory"
)

// A given name has no dot and is no number, so it cannot equal a generated one.
var givenNamePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,62}$`)

// DaemonID identifies one assignment. IDs rise and are never reused.
type DaemonID uint64

// Key is the ID as a store key that sorts by age.
func (id DaemonID) Key() string { return fmt.Sprintf("%020d", uint64(id)) }

// Phase is how far an assignment has come. It only moves forward.
type Phase string

// The phases.
const (
	// PhaseAssigned daemons have never been ready. They may be on their host already.
	PhaseAssigned Phase = "assigned"
	// PhaseDeployed daemons have been ready at least once.
	PhaseDeployed Phase = "deployed"
	// PhaseRemoving daemons have passed the gate. The assignment goes once nothing is left of them.
	PhaseRemoving Phase = "removing"
)

// Daemon assigns one ordinal of a service to a host. A move holds two with the
// same ordinal, of which the higher ID is the successor.
type Daemon struct {
	ID      DaemonID `json:"id"`
	Name    string   `json:"name"`
	Service string   `json:"service"`
	Ordinal int      `json:"ordinal"`
	Host    string   `json:"host"`
	Phase   Phase    `json:"phase"`
	// GivenName is the last part of Name, if an operator chose it.
	GivenName string `json:"given_name,omitempty"`
	// Pinned daemons were put on their host by an operator.
	Pinned bool `json:"pinned,omitempty"`
}

// Key is the daemon's identity in the store.
func (d Daemon) Key() string { return d.ID.Key() }

// NewDaemon names a daemon SERVICE.SHORTHOST.ORDINAL, or SERVICE.GIVEN. The store gives it its ID.
func NewDaemon(service string, ordinal int, host inventory.Host, givenName string) Daemon {
	name := service + "." + givenName
	if givenName == "" {
		name += host.ShortName() + "." + strconv.Itoa(ordinal)
	}
	return Daemon{Name: name, Service: service, Ordinal: ordinal, Host: host.Name, Phase: PhaseAssigned, GivenName: givenName}
}

// ValidateGivenName checks a name that an operator chose for a daemon.
func ValidateGivenName(name string) error {
	if !givenNamePattern.MatchString(name) {
		return fmt.Errorf("daemon name %q is malformed: start with a letter, and use at most 63 letters, digits, '-' and '_'", name)
	}
	return nil
}
