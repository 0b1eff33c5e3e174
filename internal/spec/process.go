package spec

// Process is what a daemon runs: a driver describes it and a supervisor
// installs it. It may hold secrets, so it is never stored or logged.
type Process struct {
	// Command is an argv, run in the daemon's folder. A bare name uses PATH. It may be empty if there is an image.
	Command []string
	Env     []EnvVar
	// User runs it; empty means the supervisor's own.
	User      string
	Files     []File
	Artifacts []Artifact
	// OnceFiles are put in the data folder at a start that finds them missing there.
	OnceFiles []File
	Sysctls   Sysctls
	Privileges
	// Container is zero unless it runs in an image.
	Container Container
	// DataDir is made for it, unless it is empty.
	DataDir      string
	ReloadSignal string
	Stop         Stop
	Limits       Limits
	Health       Check
	// Validate is an argv that has to succeed among new files before they are put in place.
	Validate []string
	// Libraries have to be on the host.
	Libraries []Library
	// Stateful daemons are never removed for want of an assignment.
	Stateful bool
	// Settings is a digest of what its driver has read outside orchd, in letters and digits.
	Settings string
}

// Privileges are what a daemon may do beyond its user, and what it may not.
type Privileges struct {
	// Capabilities are named without CAP_.
	Capabilities []string
	Groups       []string
	// Strict leaves it its data folder and little else.
	Strict bool
}

// Container is an image, and what a spec changes of it.
type Container struct {
	Image      Image
	Args       []string
	WorkingDir string
	// DataPath, if it is set, is where the image has the data folder too.
	DataPath string
	// Links lead from paths in the image to the daemon's files.
	Links []Link
}

// Link is a symbolic link.
type Link struct{ Path, Target string }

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

// InImage reports whether the process has an image's root for its own.
func (p Process) InImage() bool { return !p.Container.Image.IsZero() }

// IsConfined reports whether it runs otherwise than any process of its user would.
func (p Process) IsConfined() bool {
	return p.InImage() || p.Strict || len(p.Capabilities)+len(p.Groups) > 0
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
