// Package wire has what passes between the leader and a host's helper, and both ends of their session.
//
// The leader always runs its own build of the helper, so nothing here has to stay compatible between releases.
// Whatever may hold a secret, or text that a daemon has printed, is bytes: JSON would alter a string that is not UTF-8.
package wire

import "time"

// Hello opens a session, and says which host the leader takes this one for.
type Hello struct {
	Cluster string
	// Dir is orchd's folder. One that is not absolute is below the user's home.
	Dir string
	// Supervisor is Systemd or Process. If it is empty, the helper takes systemd where that runs.
	Supervisor string
	// Addr is the name or address by which the servers know the host.
	Addr string
	// NoSudo is set for a user's own machine, of which no package, user or sysctl is changed.
	NoSudo bool
}

// The supervisors.
const (
	Systemd = "systemd"
	Process = "process"
)

// Request asks for one thing. With no ID it is the leader's heartbeat.
type Request struct {
	ID uint64 `json:",omitempty"`
	// Fence is set for whatever changes the host.
	Fence Fence `json:",omitzero"`

	// Batch is carried out first, and then Query is answered with a Report.
	Batch *Batch `json:",omitempty"`
	Query *Query `json:",omitempty"`

	// These are answered with an Output.
	Script    *Script    `json:",omitempty"`
	Hook      *Hook      `json:",omitempty"`
	SiteCheck *SiteCheck `json:",omitempty"`
	Exec      *Exec      `json:",omitempty"`

	Command *Command   `json:",omitempty"`
	Boot    *BootQuery `json:",omitempty"`
	// Reboot is the ID of a Boot. The host reboots unless it has done so since.
	Reboot string `json:",omitempty"`

	Survey  *SurveyQuery `json:",omitempty"`
	Inspect []DataQuery  `json:",omitempty"`
	Log     *LogQuery    `json:",omitempty"`
	Relay   *Relay       `json:",omitempty"`
	// ProbeDisks is answered with a DiskProbe.
	ProbeDisks bool `json:",omitempty"`

	Require *Require `json:",omitempty"`
	Unpack  *Unpack  `json:",omitempty"`
	// OpenIncoming makes the folder to which the login user uploads an artifact, and Accept moves one from there into the cache.
	OpenIncoming bool      `json:",omitempty"`
	Accept       *Incoming `json:",omitempty"`
	// DropIncoming deletes an upload that has failed, and fails itself if that has filled the disk.
	DropIncoming bool `json:",omitempty"`
	// Release frees the host for another cluster, and deletes the helper.
	Release bool `json:",omitempty"`
	// Halt stops every daemon, whatever the fence says.
	Halt bool `json:",omitempty"`
}

// Reply answers the request with its ID. With no ID it is the helper's own news, or its heartbeat.
type Reply struct {
	ID uint64 `json:",omitempty"`
	// Error is set if the request failed as a whole.
	Error string `json:",omitempty"`

	Report    *Report        `json:",omitempty"`
	Output    *Output        `json:",omitempty"`
	Survey    *Survey        `json:",omitempty"`
	Obstacles List[Obstacle] `json:",omitempty"`
	Log       *Log           `json:",omitempty"`
	Outcomes  List[Outcome]  `json:",omitempty"`
	DiskProbe *DiskProbe     `json:",omitempty"`
	Command   *CommandState  `json:",omitempty"`
	Boot      *Boot          `json:",omitempty"`
	// Received is what a Relay has read. It is empty once the other end has closed.
	Received []byte `json:",omitempty"`

	// Changed says that the last Report no longer holds. It is sent once for each.
	Changed bool `json:",omitempty"`
	// Usage comes with a Report or a heartbeat, if it has changed.
	Usage List[Usage] `json:",omitempty"`
}

// Script is a driver's shell text. With a Fence it runs under the drivers' lock.
type Script struct {
	Text  []byte
	Limit time.Duration
}

// Hook runs in a daemon's folder, as its user. It is shell Text, or if the daemon runs in an image, a Launch.
type Hook struct {
	Daemon string
	Text   []byte
	Launch Launch
	Limit  time.Duration
}

// SiteCheck runs a program of the host's owner, if it is there.
type SiteCheck struct {
	Program string
	Args    []string
	Limit   time.Duration
}

// Output is how a program ended.
type Output struct {
	Stdout, Stderr []byte
	Status         int
	TimedOut       bool
	// Cut is set if an Exec has printed more than is sent.
	Cut bool
	// Absent is set if a SiteCheck has no program.
	Absent bool
}

// SurveyQuery asks whether orchd can use the host.
type SurveyQuery struct {
	// Trial has the helper delete itself, unless the cluster owns the host already. So does a host that is refused.
	Trial bool
}

// Survey is what was found of a host that can be used.
type Survey struct {
	Dir, Supervisor string
	// Machine is as in a Report.
	Machine   string
	Addresses List[string]
	// Free is the room for orchd's folder, in bytes.
	Free  uint64
	Clock time.Time
	Facts Facts
}

// LogQuery asks for a daemon's last lines, or with the Cursor of an earlier Log, for those since.
type LogQuery struct {
	Daemon string
	Last   int
	Cursor string
	// Since leaves out what is known to be older. It does not go with a Cursor.
	Since time.Time `json:",omitzero"`
	// OfAttempt asks only for those of a job's latest attempt, and takes no Cursor.
	OfAttempt bool
}

// MaxLog is how much of a log is sent at a time.
const MaxLog = 4 << 20

// Log is whole lines. Its Cursor is empty if it has not moved.
type Log struct {
	Text   []byte
	Cursor string
	// Times has that of each line, in microseconds since 1970, or 0 if it is not known. It may be empty.
	Times []int64 `json:",omitempty"`
}

// Relay works one TCP connection from the host, for a check in a daemon's own protocol. Its steps are taken in this order.
type Relay struct {
	Conn uint64
	// Dial is an address. The connection is closed after Limit at the latest.
	Dial  string        `json:",omitempty"`
	Limit time.Duration `json:",omitempty"`
	Write []byte        `json:",omitempty"`
	// Read is the most bytes to wait for.
	Read  int  `json:",omitempty"`
	Close bool `json:",omitempty"`
}

// Incoming is an uploaded file, and the hash that it has to have.
type Incoming struct{ Name, Hash string }
