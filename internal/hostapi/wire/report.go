package wire

import "time"

// Query says what to observe. The helper goes on watching that, and making the checks, until the next one.
type Query struct {
	Programs []string `json:",omitempty"`
	// Logs names the daemons whose log is wanted. That of one which is down always is.
	Logs []string `json:",omitempty"`
	// Checks and Data are by daemon. A health command is not taken from here, but from the daemon's folder.
	Checks map[string]Check  `json:",omitempty"`
	Data   map[string]string `json:",omitempty"`
	// Recheck names the daemons for which the answer waits for a new check. For others it has the latest.
	Recheck []string `json:",omitempty"`
}

// Check is an HTTP or a TCP check.
type Check struct {
	HTTP, HostHeader, TCP string `json:",omitempty"`
	Timeout               time.Duration
}

// Report is what was found on a host.
type Report struct {
	// Daemons are those with a manifest of the cluster.
	Daemons List[Daemon] `json:",omitempty"`
	// Unfinished lists the daemons for which the Batch was not carried out to its end.
	Unfinished List[Unfinished] `json:",omitempty"`
	Data       List[Folder]     `json:",omitempty"`
	Artifacts  List[string]     `json:",omitempty"`
	// Roots names those that are unpacked, and that no daemon runs in yet.
	Roots List[string] `json:",omitempty"`
	// Lacks lists the queried programs that the host does not have.
	Lacks List[string] `json:",omitempty"`
	// Machine is the same for two names of one machine, until that boots again.
	Machine string
	// OwnAddr is set if the host resolves Hello.Addr to loopback. It is the address at which the servers reach it.
	OwnAddr string `json:",omitempty"`
	// Facts are left out if they are as in the session's last report.
	Facts *Facts `json:",omitempty"`
}

// Daemon is one daemon on its host. Its fields are as in hostapi.Observed.
type Daemon struct {
	Name          string
	Manifest      string
	StartedInputs string       `json:",omitempty"`
	Enabled       bool         `json:",omitempty"`
	Drift         List[string] `json:",omitempty"`
	Status
	Health  Health  `json:",omitzero"`
	Log     []byte  `json:",omitempty"`
	Attempt Attempt `json:",omitzero"`
}

// Attempt is the latest start of a job's daemon. It outlasts a reboot, and is zero if there has been none.
// One that is neither Active, Exited nor Stopped has left no record, as after a power cut.
type Attempt struct {
	Token  string
	Active bool `json:",omitempty"`
	// Exited is set if its process is known to have ended with the Status, which is as a shell gives it.
	Exited bool `json:",omitempty"`
	Status int  `json:",omitempty"`
	// Stopped is set if something stopped it before its end, and TimedOut if that was its timeout.
	Stopped, TimedOut bool `json:",omitempty"`
}

// Status is the supervisor's view of a daemon.
type Status struct {
	State  State
	PID    int    `json:",omitempty"`
	Deaths int    `json:",omitempty"`
	Ended  string `json:",omitempty"`
}

// State is the supervisor's view of a daemon's process.
type State string

// The states.
const (
	Running State = "running"
	// Changing daemons are being started or stopped.
	Changing State = "changing"
	// Crashed daemons are started again by the host, and Dead ones by orchd.
	Crashed State = "crashed"
	Dead    State = "dead"
	Stopped State = "stopped"
)

// LastLines is how much of a log a report has.
const LastLines = 10

// Health is the outcome of a check. It is not Known for one that could not be made, or has not been yet.
type Health struct {
	Known, Passed bool `json:",omitempty"`
	// Detail is in the helper's words. Output follows it, and may quote the daemon.
	Detail string `json:",omitempty"`
	Output []byte `json:",omitempty"`
}

// Unfinished is the step at which work on a daemon failed, or without one, says that the work was put off.
type Unfinished struct {
	Daemon, Step, Message string
	// Output is the end of what a command of the daemon's printed in that step.
	Output []byte `json:",omitempty"`
}

// Folder is what a daemon's data folder holds.
type Folder struct {
	Daemon string
	State  FolderState
}

// FolderState is empty if the disk did not answer.
type FolderState string

// The states.
const (
	FolderMissing FolderState = "missing"
	FolderEmpty   FolderState = "empty"
	FolderFilled  FolderState = "filled"
)

// Usage is what a running daemon and its children take.
type Usage struct {
	// PID is its main process.
	PID int
	// Started is in seconds since 1970.
	Started int64
	// MilliCPU is in thousandths of a CPU, since the sample before. Memory is resident bytes.
	MilliCPU int64
	Memory   int64
}

// Facts describe a machine.
type Facts struct {
	// OS, OSID and OSVersion are PRETTY_NAME, ID and VERSION_ID of os-release.
	OS, OSID, OSVersion string
	Kernel              string
	// Arch is in Go's words, such as amd64.
	Arch string
	CPUs int
	// Memory is in bytes.
	Memory uint64
	Disks  List[Disk]
}

// Disk is a block device that has hardware, real or virtual, behind it.
type Disk struct {
	Path, Model string
	Size        uint64
	Rotational  bool
}
