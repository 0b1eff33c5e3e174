package apiv1

import "github.com/orchd/orchd/internal/spec"

// Exec is a command for a daemon.
type Exec struct {
	Command []string      `json:"command" doc:"A program and its arguments. No shell reads them."`
	Timeout spec.Duration `json:"timeout,omitempty" doc:"When it is ended, on each host. By default, 5m."`
}

// HostExec is a command for hosts.
type HostExec struct {
	HostSelection
	Exec
	Parallel int `json:"parallel,omitempty" doc:"The most hosts at once. By default, 10."`
}

// ExecLine is one line of the answer to a command. The first has the hosts, and then one follows for each as it ends. A dry run has only the first.
type ExecLine struct {
	Hosts  []string    `json:"hosts,omitempty"`
	Result *ExecResult `json:"result,omitempty"`
}

// ExecResult is how a command has ended on one host.
type ExecResult struct {
	Host   string `json:"host"`
	Exit   *int   `json:"exit" doc:"Null if there is an error."`
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	Cut    bool   `json:"cut,omitempty" doc:"It has printed more than 1 MiB to a stream, and the rest is left out."`
	Error  string `json:"error,omitempty" doc:"Why it has no exit status."`
}
