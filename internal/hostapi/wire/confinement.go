package wire

// Confinement is how a daemon runs if that is otherwise than any process of its user. Its checks and hooks run so too.
type Confinement struct {
	Groups []string `json:",omitempty"`
	// Capabilities has a bit for each, by its number. RootCapabilities are added for an image's root user.
	Capabilities, RootCapabilities uint64
	Strict                         bool
	// Sandbox is the lines of its unit that a hook's unit has too.
	Sandbox string
	Image   *Image `json:",omitempty"`
}

// Image is the root that a daemon runs in. The Install's User is one of the image's.
type Image struct {
	// Root is as in Unpack.
	Root  string
	Links []Link `json:",omitempty"`
	// Program has to be in the root, and is looked for in Path. WorkingDir is made there.
	Program, Path, WorkingDir string
	// DataPath, if it is set, is made for the data folder to be mounted on.
	DataPath string
}

// Link is a symbolic link in an image's root.
type Link struct{ Path, Target string }

// Launch is a command for an image, which may have no shell. It is the content of such a daemon's RunFile and CheckFile.
// Those stay on the host, so fields may only be added. Its EnvFile has NAME=VALUE, each ended by a NUL.
type Launch struct {
	Argv [][]byte
	// Dir is empty for the daemon's folder.
	Dir string `json:",omitempty"`
	// Env is put over EnvFile, and then with AsStarted, StartedEnvFile is.
	Env       [][]byte `json:",omitempty"`
	AsStarted bool     `json:",omitempty"`
}

// The parts of the folder RootsFolder/DAEMON, which a daemon's unit names.
const (
	RootsFolder = "roots"
	RootFS      = "rootfs"
	// RootRun is the image's /run, which systemd would otherwise hide.
	RootRun = "run"
	// RootData is where the data folder is mounted. In the image it is a link to the DataPath, which systemd follows. To name
	// that path itself would have systemd make it on the host too, for the unit's commands that run outside the image.
	RootData = "data"
	// Launcher is a copy of the helper, which LaunchFlag has start the daemon.
	Launcher   = "launch"
	LaunchFlag = "--launch"
)

// RootDrift stands in a Daemon's Drift for a root that is gone.
const RootDrift = "its image's root"
