package spec

import "io/fs"

// Process is what a daemon runs: a driver describes it and a supervisor
// installs it. It may hold secrets, so it is never stored or logged.
type Process struct {
	// Command is an argv, run in the daemon's folder. A bare name uses PATH.
	Command []string
	Env     []EnvVar
	Files   []File
	// OpenFiles is the limit on open files; 0 leaves the host's default.
	OpenFiles int
}

// EnvVar is one environment variable.
type EnvVar struct {
	Name  string
	Value string
}

// File is one file in the daemon's folder.
type File struct {
	Name    string
	Content string
	Mode    fs.FileMode
	// Owner is a user on the host; empty means root.
	Owner string
}
