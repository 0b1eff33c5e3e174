package apiv1

import (
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// HostSelection picks hosts in exactly one of its ways.
type HostSelection struct {
	Hosts    []string `json:"hosts,omitempty"`
	Racks    []string `json:"racks,omitempty"`
	Selector string   `json:"selector,omitempty" doc:"As in a placement."`
	All      bool     `json:"all,omitempty"`
}

// OperationRequest is what reboots and upgrades have in common.
type OperationRequest struct {
	Command     string        `json:"command,omitempty" doc:"A line of shell, which each host runs as root."`
	Script      string        `json:"script,omitempty" doc:"Shell, or a program with a #! line. The hosts run this, and command only names it."`
	Parallel    int           `json:"parallel,omitempty" doc:"The most tasks in a wave. By default, as many of a rack as the gate allows."`
	RunTimeout  spec.Duration `json:"run_timeout,omitempty" doc:"By default, 1h."`
	BootTimeout spec.Duration `json:"boot_timeout,omitempty" doc:"How long a host may be away. By default, 15m."`
}

// Reboot asks for a rolling reboot.
type Reboot struct {
	HostSelection
	OperationRequest
	IfRequired bool   `json:"if_required,omitempty"`
	Window     string `json:"window,omitempty" doc:"Such as \"Sat 02:00-06:00\", in UTC unless a time zone follows."`
}

// Upgrade asks for that of a driver's cluster.
type Upgrade struct {
	OperationRequest
	Driver  string `json:"driver" maxLength:"32"`
	Version string `json:"version,omitempty" maxLength:"32" doc:"The version that the command has to install, or its start. By default, whatever the first host gets."`
}

// OperationPlan is how an operation would go if nothing changed meanwhile. The answer to a retry has only the ID.
type OperationPlan struct {
	ID       int       `json:"id,omitempty" doc:"Left out of a dry run."`
	Waves    []Wave    `json:"waves"`
	Blockers []Blocker `json:"blockers"`
	Warnings []string  `json:"warnings"`
}

// Wave is the tasks that go together.
type Wave struct {
	Group    string      `json:"group" doc:"Such as the rack."`
	Action   spec.Action `json:"action" enum:"reboot,run,restart,step"`
	Subjects []string    `json:"subjects" doc:"The hosts, the daemons, or the driver's step."`
	Server   string      `json:"server,omitempty" doc:"The orchd server on one of the hosts."`
}

// Blocker is something that would hold up a wave.
type Blocker struct {
	Wave    int    `json:"wave" doc:"Counts from 1. It is 0 for what concerns the whole operation."`
	Reason  string `json:"reason"`
	Lasting bool   `json:"lasting" doc:"No wait would end it, so the operation is refused."`
}

// Operation is a rolling reboot or an upgrade.
type Operation struct {
	ID      int                 `json:"id"`
	Kind    string              `json:"kind" doc:"reboot, or a driver's name and -upgrade."`
	State   spec.OperationState `json:"state" enum:"Running,Paused,Failed,Cancelling,Cancelled,Succeeded"`
	Reason  string              `json:"reason"`
	Done    int                 `json:"done" doc:"The tasks that have ended. A reboot has one for each host."`
	Total   int                 `json:"total"`
	Active  []string            `json:"active" doc:"What the tasks that are under way are about."`
	Blocked bool                `json:"blocked" doc:"It has waited for two minutes for something that may not come by itself."`
	Opens   *time.Time          `json:"opens,omitempty" doc:"When the window opens, while it waits for that."`
	By      string              `json:"by"`
	Started time.Time           `json:"started"`
	Ended   *time.Time          `json:"ended" doc:"Null until it has succeeded or been cancelled."`
}

// OperationDetail is an operation with its settings and tasks.
type OperationDetail struct {
	Operation
	Command    string   `json:"command"`
	IfRequired bool     `json:"if_required"`
	Window     string   `json:"window"`
	Version    string   `json:"version" doc:"The one that an upgrade leads to, once that is known."`
	Ungated    []string `json:"ungated" doc:"The services for which downtime has been accepted."`
	Tasks      []Task   `json:"tasks"`
}

// Task is one host's or daemon's part in an operation.
type Task struct {
	Subject  string      `json:"subject"`
	Action   spec.Action `json:"action" enum:"reboot,run,restart,step"`
	Group    string      `json:"group"`
	Host     string      `json:"host"`
	Wave     int         `json:"wave" doc:"0 until it has begun."`
	State    string      `json:"state" enum:"Pending,Stopping,Running,Rebooting,Starting,Done,Skipped,Failed"`
	Reason   string      `json:"reason"`
	Exit     *int        `json:"exit" doc:"That of the command. Null unless it has ended."`
	Rebooted bool        `json:"rebooted"`
}

// TaskFailed is the one state of a Task that is no stage of it.
const TaskFailed = "Failed"

// Resume says how an operation is to go on.
type Resume struct {
	Skip     []string `json:"skip,omitempty" doc:"Hosts of a reboot to leave as they are."`
	RunAgain bool     `json:"run_again,omitempty" doc:"Start a command once more although it is not known how it has ended."`
}

// CommandOutput is what an operation's command has printed on one host, in its latest run.
type CommandOutput struct {
	Host    string   `json:"host"`
	Lines   []string `json:"lines"`
	Warning string   `json:"warning,omitempty" doc:"Why the host could not be asked. The lines are then the last few, which the servers keep."`
}
