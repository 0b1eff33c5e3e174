package wire

import "time"

// Batch is the changes for one host, in the order in which they are made. A failure skips the other steps of that daemon only.
type Batch struct {
	Remove []Removal `json:",omitempty"`
	// Disable stops daemons, and keeps them from starting at boot.
	Disable []string `json:",omitempty"`
	// Dispose comes after the removals.
	Dispose []Disposal `json:",omitempty"`
	// Prune deletes artifacts, and PruneRoots the roots that no daemon is going to run in.
	Prune, PruneRoots []string  `json:",omitempty"`
	Install           []Install `json:",omitempty"`
}

// Removal takes a daemon away, if it is the assignment with this ID.
type Removal struct {
	Daemon string
	ID     uint64
}

// Install puts a daemon in its folder. Paths are relative to that.
type Install struct {
	Daemon string
	ID     uint64
	Needs  Needs

	// Data is its data folder, if that is outside its own. Otherwise OwnData may name one inside.
	Data    *DataClaim `json:",omitempty"`
	OwnData string     `json:",omitempty"`
	// User is given the data folder and the artifacts.
	User string `json:",omitempty"`

	Artifacts []Artifact `json:",omitempty"`
	Files     []File
	// OnceFiles are relative to the data folder.
	OnceFiles   []File       `json:",omitempty"`
	Sysctls     []Sysctl     `json:",omitempty"`
	Confinement *Confinement `json:",omitempty"`
	Validation  *Validation  `json:",omitempty"`
	// Attempt is set if Start is for a job.
	Attempt *NewAttempt `json:",omitempty"`
	// Unit is set under systemd.
	Unit *Unit `json:",omitempty"`
	// Manifest says that the install is whole. PartialManifest stands in for it while it is not.
	Manifest, PartialManifest string

	// These are as in hostapi.Install. ReloadSignal is empty if there is no reload.
	Stop, IfDown, Unpack, Start, Reread bool
	ReloadSignal                        string `json:",omitempty"`
}

// NewAttempt is one start of a job's daemon. Under systemd, its unit has the Timeout too.
type NewAttempt struct {
	Token   string
	Timeout time.Duration
}

// Validation is a command that has to succeed before anything of an Install is stopped or replaced.
// It runs as a Hook does, but in the daemon's TrialFolder, which has these Files and the artifacts.
type Validation struct {
	Files  []File
	Text   []byte
	Launch Launch
	// Sandbox is as in a Confinement, with TrialRoot in place of the folder of the image's root.
	Sandbox string
	Limit   time.Duration
	// StartAnyway is as in hostapi.Install.
	StartAnyway bool
}

// TrialRoot stands for the root that an Install leaves a daemon with, which only the helper knows.
const TrialRoot = "/@root"

// UnbornPrefix starts the name of a folder beside the daemons' that lasts no longer than a Batch.
const UnbornPrefix = ".new-"

// TrialFolder names the folder in which a daemon's new files are validated. No daemon's name has a plus sign.
func TrialFolder(daemon string) string { return UnbornPrefix + daemon + "+trial" }

// Needs are what a host has to have before anything of a daemon is stopped or written.
type Needs struct {
	// Program is looked for in Path, or without one, where the helper finds its own.
	Program, Path string    `json:",omitempty"`
	Libraries     []Library `json:",omitempty"`
	Users         []string  `json:",omitempty"`
	// Ports have to be free on Addr, if the daemon is to start.
	Ports []int  `json:",omitempty"`
	Addr  string `json:",omitempty"`
}

// Sysctl is a kernel setting, named as in sysctl.d.
type Sysctl struct{ Name, Value string }

// Library is a file below one of the host's library folders, and the package that has it.
type Library struct{ File, Package string }

// File is one file. An empty Owner is the helper's own user.
type File struct {
	Path    string
	Content []byte
	Mode    uint32
	Owner   string `json:",omitempty"`
}

// Artifact is a file from the host's cache, or with Extract, an archive to unpack in the folder Path.
type Artifact struct {
	Hash, Path string
	Extract    bool
	Mode       uint32
}

// Unit is a systemd unit. Its Stamp is in its text, and changes with it.
type Unit struct{ Text, Stamp string }

// DataFolder is a member's folder outside the daemon's own.
type DataFolder struct {
	// Owner names the member in the host's records: CLUSTER.SERVICE.ORDINAL.
	Owner string
	Path  string
	// Known is set if the cluster's state has the folder as the member's.
	Known bool
}

// DataClaim records a folder as a member's, and makes it.
type DataClaim struct {
	DataFolder
	Need DataNeed
}

// DataNeed is what has to be in a folder's place before it is claimed.
type DataNeed string

// The needs.
const (
	NeedNothing DataNeed = "nothing"
	NeedFolder  DataNeed = "folder"
	NeedData    DataNeed = "data"
	// RecordOnly claims a folder that is there, and makes none.
	RecordOnly DataNeed = "record"
)

// IsMetBy reports whether a folder in that state may be claimed.
func (n DataNeed) IsMetBy(state FolderState) bool {
	switch n {
	case NeedFolder:
		return state != FolderMissing
	case NeedData:
		return state == FolderFilled
	}
	return true
}

// Disposal deals with the data of a daemon that is gone. With neither Purge nor Aside, the folder goes only if it is empty.
type Disposal struct {
	// Daemon is the name under which a failure is reported.
	Daemon string
	DataFolder
	Purge bool
	// Aside is the folder's new name, beside the old.
	Aside string
}

// DataQuery asks what stands in the way of claiming a folder, or of purging it.
type DataQuery struct {
	DataFolder
	Purge bool
}

// Obstacle answers one DataQuery, and is as spec.Obstacle.
type Obstacle struct {
	Occupied bool
	Missing  bool
	Refusal  string
}

// The files in a daemon's folder that the leader writes, and the helper runs or reads.
const (
	OwnFolder  = ".orchd"
	RunFile    = OwnFolder + "/run"
	CheckFile  = OwnFolder + "/check"
	KeeperFile = OwnFolder + "/keeper"
	EnvFile    = OwnFolder + "/env"
	// OutcomeFile and StoppedFile are written by a job's unit as it ends.
	OutcomeFile = OwnFolder + "/outcome"
	StoppedFile = OwnFolder + "/stopped"
	// StartedEnvFile is there while the process has an environment from before EnvFile was last written.
	StartedEnvFile = EnvFile + ".started"
)
