package spec

import (
	"fmt"
	"time"
)

// OperationState is where an operation stands.
type OperationState string

// The states of an operation. In OperationPaused and OperationFailed it begins no task, and lets those under way end.
const (
	OperationRunning    OperationState = "Running"
	OperationPaused     OperationState = "Paused"
	OperationFailed     OperationState = "Failed"
	OperationCancelling OperationState = "Cancelling"
	OperationCancelled  OperationState = "Cancelled"
	OperationSucceeded  OperationState = "Succeeded"
)

// operationPatience is how long an operation is held up before that counts as needing help. The gate often refuses for a moment.
const operationPatience = 2 * time.Minute

// Operation is a rolling reboot, or the upgrade of a driver's cluster. Its tasks are rows of their own.
type Operation struct {
	ID int `json:"id"`
	// Driver is that of the cluster which is upgraded. It is empty for a reboot.
	Driver string `json:"driver,omitempty"`
	By     string `json:"by"`
	// Token is random, and names its commands on the hosts. An ID may be given out again after a restore.
	Token string `json:"token"`

	// Command is for people, with any secret masked. Script is what the hosts run, sealed.
	Command    string `json:"command,omitempty"`
	Script     []byte `json:"script,omitempty"`
	IfRequired bool   `json:"if_required,omitempty"`
	Window     string `json:"window,omitempty"`
	// Parallel bounds the hosts in a wave. Without it, only the gate does.
	Parallel    int      `json:"parallel,omitempty"`
	RunTimeout  Duration `json:"run_timeout"`
	BootTimeout Duration `json:"boot_timeout"`
	// Ungated names the services for which downtime has been accepted.
	Ungated []string `json:"ungated,omitempty"`
	// Version is the one that an upgrade leads to, as far as that is known yet.
	Version string `json:"version,omitempty"`

	State OperationState `json:"state"`
	// Reason says what it is doing, waiting for, or has stopped at.
	Reason string `json:"reason,omitempty"`
	// HeldUp is since when it has waited for something that may not come by itself.
	HeldUp time.Time `json:"held_up,omitzero"`
	// Opens is set while it waits for its window.
	Opens   time.Time `json:"opens,omitzero"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Key orders operations by their IDs.
func (o Operation) Key() string { return fmt.Sprintf("%010d", o.ID) }

// Name is for messages.
func (o Operation) Name() string { return fmt.Sprint("operation ", o.ID) }

// Kind is "reboot", or the driver's name and "-upgrade".
func (o Operation) Kind() string {
	if o.Driver == "" {
		return "reboot"
	}
	return o.Driver + "-upgrade"
}

// Open is false once it has succeeded or been cancelled. One that has failed can be resumed.
func (o Operation) Open() bool { return o.State != OperationSucceeded && o.State != OperationCancelled }

// Blocked reports whether it has been held up for so long that an operator should look.
func (o Operation) Blocked(now time.Time) bool {
	return !o.HeldUp.IsZero() && now.Sub(o.HeldUp) >= operationPatience
}

// Action is what a task does.
type Action string

// The actions.
const (
	// RebootHost takes a host through maintenance, the command and a reboot.
	RebootHost Action = "reboot"
	// UpgradeHost runs the command while the host's daemons run on.
	UpgradeHost Action = "run"
	// RestartDaemon has a daemon take up what is installed.
	RestartDaemon Action = "restart"
	// DriverStep is work of the driver's own.
	DriverStep Action = "step"
)

// TaskStage is how far a task has come. Each commits before the work that it stands for, and that work can be repeated.
type TaskStage string

// The stages, in order. A task has only those that its action needs.
const (
	TaskPending   TaskStage = "Pending"
	TaskStopping  TaskStage = "Stopping"
	TaskRunning   TaskStage = "Running"
	TaskRebooting TaskStage = "Rebooting"
	TaskStarting  TaskStage = "Starting"
	TaskDone      TaskStage = "Done"
	TaskSkipped   TaskStage = "Skipped"
)

// Task is one host's or daemon's part in an operation.
type Task struct {
	Operation int    `json:"operation"`
	Number    int    `json:"number"`
	Action    Action `json:"action"`
	// Group is shared by the tasks that may be in one wave, such as those of a rack. A cluster has to recover between two groups.
	Group  string `json:"group"`
	Host   string `json:"host,omitempty"`
	Daemon string `json:"daemon,omitempty"`
	Step   string `json:"step,omitempty"`
	// Server names the orchd server that is on the host, if one is.
	Server string `json:"server,omitempty"`

	Stage TaskStage `json:"stage"`
	// Wave counts from 1, once the task has begun. Since is when its present wait began.
	Wave  int       `json:"wave,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Reason says what it waits for, or how it has ended. A task that has Failed stays at its stage until it is resumed.
	Reason string `json:"reason,omitempty"`
	Failed bool   `json:"failed,omitempty"`

	// Holds is set while the host is in maintenance by this task's doing.
	Holds bool `json:"holds,omitempty"`
	// Excused names the host's daemons that were broken before, and are not waited for.
	Excused []string `json:"excused,omitempty"`
	// Finished is set when only the start of the daemons is left. A task that is called off starts them without it.
	Finished bool `json:"finished,omitempty"`

	Run TaskRun `json:"run,omitzero"`
	// Required is set once a reboot is known to be due. Boot is the one that is to end, and Rebooted is set once it has.
	Required bool   `json:"required,omitempty"`
	Boot     string `json:"boot,omitempty"`
	Rebooted bool   `json:"rebooted,omitempty"`
}

// TaskRun is the latest run of the operation's command on a task's host.
type TaskRun struct {
	// Retries counts the runs before it.
	Retries int `json:"retries,omitempty"`
	// Begun is set once the host has said so. Lost is set if it has then ended with no status.
	Begun  bool     `json:"begun,omitempty"`
	Lost   bool     `json:"lost,omitempty"`
	Exit   *int     `json:"exit,omitempty"`
	Output []string `json:"output,omitempty"`
}

// Succeeded reports whether the command has exited with 0.
func (r TaskRun) Succeeded() bool { return r.Exit != nil && *r.Exit == 0 }

// Key orders an operation's tasks by their numbers.
func (t Task) Key() string { return fmt.Sprintf("%s/%07d", Operation{ID: t.Operation}.Key(), t.Number) }

// Subject names what the task is about.
func (t Task) Subject() string {
	switch t.Action {
	case RestartDaemon:
		return t.Daemon
	case DriverStep:
		return t.Step
	}
	return t.Host
}

// Ended is true of a task that is done or skipped.
func (t Task) Ended() bool { return t.Stage == TaskDone || t.Stage == TaskSkipped }

// Begun is true from a task's start to its end, even if it has failed.
func (t Task) Begun() bool { return t.Stage != TaskPending && !t.Ended() }

// UnderWay is Begun for one that has not failed.
func (t Task) UnderWay() bool { return t.Begun() && !t.Failed }

// At returns the task as it enters a stage.
func (t Task) At(stage TaskStage, now time.Time) Task {
	t.Stage = stage
	t.Since = now.UTC()
	t.Reason = ""
	return t
}

// RunToken names the task's latest run on its host.
func (o Operation) RunToken(t Task) string { return fmt.Sprint(o.ID, "-", o.Token, "-", t.Run.Retries) }
