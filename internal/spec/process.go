package spec

// Process is what a daemon runs: a driver describes it and a supervisor
// installs it. It may hold secrets, so it is never stored or logged.
type Process struct {
	// Command is an argv, run in the daemon's folder. A bare name uses PATH.
	Command []string
	Env     []EnvVar
	// User runs it; empty means the supervisor's own.
	User      string
	Files     []File
	Artifacts []Artifact
	// DataDir is made for it, unless it is empty.
	DataDir      string
	ReloadSignal string
	Stop         Stop
	Limits       Limits
	Health       Check
	// Libraries have to be on the host.
	Libraries []Library
	// Stateful daemons are never removed for want of an assignment.
	Stateful bool
	// Settings is a digest of what its driver has read outside orchd, in letters and digits.
	Settings string
}

// Library is a file below one of a host's library folders, and the package that has it.
type Library struct{ File, Package string }

// EnvVar is one environment variable.
type EnvVar struct {
	Name  string
	Value string
}

// File is one file in the daemon's folder.
type File struct {
	Path    string
	Content string
	Mode    Mode
	// Owner is a user on the host; empty means the supervisor's own.
	Owner    string
	OnChange OnChange
}

// FilesWith lists the files that have the on_change.
func (p Process) FilesWith(onChange OnChange) (files []File) {
	for _, f := range p.Files {
		if f.OnChange == onChange {
			files = append(files, f)
		}
	}
	return files
}

// Getenv returns the value that the process is given for a variable, or "".
func (p Process) Getenv(name string) string {
	for _, v := range p.Env {
		if v.Name == name {
			return v.Value
		}
	}
	return ""
}

// Hook is a hook's command as it runs for one daemon. Like a Process, it may hold secrets.
type Hook struct {
	Command []string
	Env     []EnvVar
	// AsStarted has it take the environment that the daemon's process has, where that is older than Env.
	AsStarted bool
}
