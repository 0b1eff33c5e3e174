package wire

// The requests in this file may take minutes. They stop nothing, and hold no lock that a Batch needs.

// Require sees to packages and users. It is answered with an Outcome for each requirement.
type Require struct {
	Requirements []Requirement
	// Install has the missing packages installed, all at once. Without it they are only listed.
	Install bool
}

// Requirement is what one service needs, other than its sysctls. Its fields are as in spec.Requires.
type Requirement struct {
	Apt, Dnf        []string `json:",omitempty"`
	UnlessProgram   string   `json:",omitempty"`
	UnlessLibraries []string `json:",omitempty"`
	Users           []string `json:",omitempty"`
}

// Outcome is zero if the host has all of a Requirement.
type Outcome struct {
	// Missing lists the packages that have yet to be installed, and LockHolder who keeps that from being done now.
	Missing    List[string] `json:",omitempty"`
	LockHolder string       `json:",omitempty"`
	Failure    string       `json:",omitempty"`
}

// Unpack makes a root for a daemon from layers in the host's cache, beside any that it is running in.
type Unpack struct {
	Daemon string
	// Root is its name: the daemon's, an @, and what tells it from the daemon's other roots.
	Root   string
	Layers []string
}
