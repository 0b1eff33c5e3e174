package wire

// MaxExecOutput is how much is kept of each stream of an Exec.
const MaxExecOutput = 1 << 20

// Exec is an operator's command, which runs as a hook does. Without a Daemon, it runs as the helper's user, in that user's home.
type Exec Hook

// Command asks about an operation's command, which runs apart from the session. It is answered with a CommandState.
type Command struct {
	// Token names one run. The host starts a command at most once for each.
	Token string
	// Text is shell, or a program with a #! line. If it is set, the command is started unless it has been.
	Text []byte
	// Lines is how many of the last lines of its output to send.
	Lines int
}

// Run is how far a Command has come.
type Run string

// The kinds of Run.
const (
	NotStarted Run = "not started"
	Started    Run = "started"
	Exited     Run = "exited"
	// Vanished commands have started, and are gone with no status. Their host may have lost power.
	Vanished Run = "vanished"
)

// CommandState has a Status once the command has Exited.
type CommandState struct {
	Run    Run
	Status int
	Output []byte
}

// BootQuery is answered with a Boot.
type BootQuery struct {
	// Need also asks whether the system wants a reboot.
	Need bool
}

// Boot is one run of a host's operating system.
type Boot struct {
	ID          string
	NeedsReboot bool
	// CannotSay is why it is not known whether the system needs a reboot.
	CannotSay string
}
