package spec

import (
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"strconv"

	"github.com/orchd/orchd/internal/inventory"
)

// A given name has no dot and is no number, so it cannot equal a generated one.
var givenNamePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,62}$`)

var namePattern = regexp.MustCompile(`^[a-z][A-Za-z0-9_.-]*$`)

// IsDaemonName reports whether orchd could have given a daemon the name.
func IsDaemonName(name string) bool { return namePattern.MatchString(name) }

// DaemonID identifies one assignment. IDs rise and are never reused.
type DaemonID uint64

// Key is the ID as a store key that sorts by age.
func (id DaemonID) Key() string {
	digits := strconv.FormatUint(uint64(id), 10)
	return "00000000000000000000"[len(digits):] + digits
}

// Daemon assigns one ordinal of a service to a host. A move holds two with the
// same ordinal, of which the higher ID is the successor.
type Daemon struct {
	ID      DaemonID `json:"id"`
	Name    string   `json:"name"`
	Service string   `json:"service"`
	Ordinal int      `json:"ordinal"`
	Host    string   `json:"host"`
	// Stage, and for a daemon that is Going the stage Before that, are stored in the store's own spelling.
	Stage  Stage `json:"-"`
	Before Stage `json:"-"`
	// GivenName is the last part of Name, if an operator chose it.
	GivenName string `json:"given_name,omitempty"`
	// Pinned daemons were put on their host by an operator.
	Pinned bool `json:"pinned,omitempty"`
	// Why is the reason for its host, as it was at the time.
	Why string `json:"why,omitempty"`
	// Slot is added to each of the service's ports.
	Slot int `json:"slot,omitempty"`

	// Revision is the one that it runs, and RestartRequest the latest of its service's that it has carried out.
	Revision       int `json:"revision"`
	RestartRequest int `json:"round,omitempty"`
	// Epoch rises with each restart that is not for a new revision.
	Epoch int `json:"epoch,omitempty"`
	// Unverified daemons come from a state that may be out of date, and their host has not been asked since.
	Unverified bool `json:"unverified,omitempty"`
	// Found is the revision on its host, if that was installed after such a state. It runs on until a restart passes the gate.
	Found int `json:"found,omitempty"`

	// Bootstrap marks the very first member of a service, until another has been ready.
	Bootstrap bool `json:"bootstrap,omitempty"`
	// Unwanted daemons stayed because their leave step kept failing. HookError says how, until an operator tries again.
	Unwanted  bool   `json:"unwanted,omitempty"`
	HookError string `json:"hook_error,omitempty"`
	// Fate and Abandoned are set when it passes the gate. An abandoned daemon's host is not waited for.
	Fate      Fate `json:"fate,omitempty"`
	Abandoned bool `json:"abandoned,omitempty"`

	// Data is the history of its data folder, if it has one outside its own.
	Data DataHistory `json:"data,omitempty" since:"2"`
	// AcceptsLoss lets its next install start it on an empty folder.
	AcceptsLoss bool `json:"accepts_loss,omitempty" since:"2"`
	// StopDeferred daemons run on while their host is in maintenance, until they can be stopped and the gate agrees then.
	StopDeferred bool `json:"stop_deferred,omitempty" since:"2"`
	// Stopped daemons have been stopped by an operator. They keep their place, and stay down until one starts them.
	Stopped bool `json:"stopped,omitempty" since:"2"`
	// OwnAddr stands in for the address of a host that took its own name for loopback when the daemon was last started by orchd.
	OwnAddr string `json:"own_addr,omitempty" since:"2"`
	// Reloading is set on a daemon in StageRestarting that gets its revision by a reload, and so keeps its process.
	Reloading bool `json:"reloading,omitempty" since:"2"`
	// Failing daemons have been seen down or failing their check, and not ready since. It is kept only while a template asks for their service's ready list.
	Failing bool `json:"failing,omitempty" since:"2"`
}

// SeesHost returns its host as the daemon and its peers are told of it.
func (d Daemon) SeesHost(h inventory.Host) inventory.Host {
	if d.OwnAddr == "" {
		return h
	}
	// An operator may have given the host an address since.
	if _, err := netip.ParseAddr(h.Addr); err != nil {
		h.Addr = d.OwnAddr
	}
	return h
}

// Dir is the daemon's own folder on the host.
func (d Daemon) Dir(h inventory.Host) string { return path.Join(h.Dir, "daemons", d.Name) }

// Key is the daemon's identity in the store.
func (d Daemon) Key() string { return d.ID.Key() }

// NewDaemon names a daemon SERVICE.SHORTHOST.ORDINAL, or SERVICE.GIVEN. The store gives it its ID.
func NewDaemon(service string, ordinal int, host inventory.Host, givenName string) Daemon {
	name := service + "." + givenName
	if givenName == "" {
		name += host.ShortName() + "." + strconv.Itoa(ordinal)
	}
	return Daemon{Name: name, Service: service, Ordinal: ordinal, Host: host.Name, Stage: StageStarting, GivenName: givenName}
}

// ValidateGivenName checks a name that an operator chose for a daemon.
func ValidateGivenName(name string) error {
	if !givenNamePattern.MatchString(name) {
		return fmt.Errorf("daemon name %q is malformed: start with a letter, and use at most 63 letters, digits, '-' and '_'", name)
	}
	return nil
}
