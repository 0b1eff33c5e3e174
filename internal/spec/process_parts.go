package spec

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/quantity"
)

// OnChange is what happens to a daemon when a file of its changes without a new revision.
type OnChange string

// The choices. A file with none of them is treated as Nothing, but for a new value of a secret, which restarts its daemon.
const (
	Nothing OnChange = "none"
	Reload  OnChange = "reload"
	Restart OnChange = "restart"
)

// Artifact is a file that the servers keep by its hash.
type Artifact struct {
	SHA256 string `json:"sha256"`
	// Path is the file in the daemon's folder, or with Extract, the folder to unpack it in.
	Path    string `json:"path"`
	Extract bool   `json:"extract,omitempty"`
	Mode    Mode   `json:"mode,omitempty"`
}

// Stop says how a daemon is stopped.
type Stop struct {
	Signal  string   `json:"signal,omitempty"`
	Timeout Duration `json:"timeout,omitempty"`
}

// OrDefault fills in TERM and 30 seconds.
func (s Stop) OrDefault() Stop {
	return Stop{Signal: cmp.Or(s.Signal, "TERM"), Timeout: cmp.Or(s.Timeout, Duration(30*time.Second))}
}

// Limits bound a daemon; 0 leaves the host's default.
type Limits struct {
	OpenFiles int            `json:"open_files,omitempty"`
	Memory    quantity.Bytes `json:"memory,omitempty"`
	CPU       Percent        `json:"cpu,omitempty"`
}

// Check is a health check of one of three kinds, or none.
type Check struct {
	HTTP    string   `json:"http,omitempty"`
	TCP     string   `json:"tcp,omitempty"`
	Command []string `json:"command,omitempty"`
	Timeout Duration `json:"timeout,omitempty"`
	// HostHeader goes with HTTP, and Exchange with TCP. Only drivers set them.
	HostHeader string   `json:"-"`
	Exchange   Exchange `json:"-"`
}

// Exchange is a check in a daemon's own protocol.
type Exchange interface {
	// Run returns why the daemon is not healthy, or else anything that people should know about it.
	Run(conn io.ReadWriter) (note string, err error)
}

// Given reports whether there is a check.
func (c Check) Given() bool { return c.HTTP != "" || c.TCP != "" || len(c.Command) > 0 }

// OwnFolder is orchd's part of a daemon's folder.
const OwnFolder = ".orchd"

// ProvidedEnv names the variables that every daemon gets.
var ProvidedEnv = []string{
	"ORCH_SERVICE", "ORCH_DAEMON", "ORCH_ORDINAL", "ORCH_HOST", "ORCH_ADDR", "ORCH_RACK", "ORCH_DATACENTER", "ORCH_DATA_DIR",
}

// ValidateHash accepts a SHA-256 in lower-case hex.
func ValidateHash(hash string) error {
	if len(hash) != 64 || strings.Trim(hash, "0123456789abcdef") != "" {
		return fmt.Errorf("%q is not a SHA-256 of 64 hex digits", hash)
	}
	return nil
}

// Capabilities are those of capabilities(7), without CAP_, by their numbers.
var Capabilities = strings.Fields(`CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE
	NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE
	SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE
	AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF
	CHECKPOINT_RESTORE`)
