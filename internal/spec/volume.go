package spec

import (
	"fmt"
	"path"
)

// DataHistory is what the cluster knows of a data folder.
type DataHistory string

// The steps of that history, in order.
const (
	// DataUnclaimed folders are not known to be the daemon's, so any files in them are someone else's.
	DataUnclaimed DataHistory = ""
	// DataMade folders were made for the daemon, or given to it. A member does not start without its own.
	DataMade DataHistory = "made"
	// DataHeld folders have been seen with files in them. A member does not start if its own has none.
	DataHeld DataHistory = "held"
)

// Obstacle is what a host says against using or deleting a data folder. The zero value is nothing.
type Obstacle struct {
	// Occupied folders have files that orchd did not make. An operator may give them to the daemon.
	Occupied bool
	// Missing folders are not there to be deleted.
	Missing bool
	// Refusal is a reason that no consent overcomes.
	Refusal string
}

// Fate is what becomes of a removed daemon's data. It is empty if it has none outside its own folder.
type Fate string

// The fates.
const (
	// Retire keeps the data and the ordinal, for the daemon's return.
	Retire Fate = "retire"
	// SetAside renames the data, so that it is never used again, and frees the ordinal.
	SetAside Fate = "set-aside"
	// Leave leaves a stateless daemon's folder below data_dir where it is.
	Leave Fate = "leave"
	Purge Fate = "purge"
	// Fenced data belongs to an abandoned daemon. It holds the ordinal until its host answers, and is then set aside.
	Fenced Fate = "fenced"
	// Released data belongs to a daemon that runs on without orchd.
	Released Fate = "released"
)

// Volume is the data that a removed daemon has left on a host.
type Volume struct {
	ID      DaemonID `json:"id"`
	Daemon  string   `json:"daemon"`
	Service string   `json:"service"`
	Ordinal int      `json:"ordinal"`
	Host    string   `json:"host"`
	Path    string   `json:"path"`
	// Base is the service's data_dir at the time.
	Base string `json:"base,omitempty"`
	Fate Fate   `json:"fate"`
	// Bootstrap is kept for a first member that was never ready.
	Bootstrap bool        `json:"bootstrap,omitempty"`
	Data      DataHistory `json:"data,omitempty" since:"2"`
}

// Aside is where the data goes when it is set aside.
func (v Volume) Aside() string { return fmt.Sprintf("%s.removed-%d", v.Path, v.ID) }

// HoldsOrdinal reports whether no new daemon may take the volume's ordinal.
func (v Volume) HoldsOrdinal() bool { return v.Fate != SetAside && v.Fate != Leave }

// IsLiveDataOf reports whether the daemon would be using this folder if it ran.
func (v Volume) IsLiveDataOf(id DaemonID) bool { return v.ID == id && v.Fate != SetAside }

// Key is the volume's identity in the store.
func (v Volume) Key() string { return v.Host + ":" + v.Path }

// InOwnFolder reports whether the data goes with its daemon's folder.
func (v Volume) InOwnFolder() bool { return path.Base(v.Path) == OwnFolder+"-data" }
