package supervisor

import (
	"crypto/sha256"
	"fmt"

	"github.com/orchd/orchd/internal/spec"
)

func unitName(d spec.Daemon) string { return "orchd-" + d.Name + ".service" }

// unitText returns a unit, and the stamp in it by which to tell whether systemd
// has loaded this very text. Only validated names and numbers go in: the
// command and environment are in the run file, where they stay private and can
// change without a reload.
func unitText(d spec.Daemon, dir string, p spec.Process) (text, stamp string) {
	text = fmt.Sprintf(`# Written by orchd, which puts it back if it is deleted.
[Unit]
Description=%[1]s, placed by orchd
Wants=network-online.target
After=network-online.target
ConditionPathExists=%[2]s/%[3]s
StartLimitIntervalSec=0

[Install]
WantedBy=multi-user.target

[Service]
Type=exec
WorkingDirectory=%[2]s
ExecStart=/bin/sh %[2]s/%[3]s
SyslogIdentifier=%[1]s
Restart=always
RestartSec=2
TimeoutStopSec=30
TasksMax=infinity
`, d.Name, dir, runFile)
	if p.OpenFiles > 0 {
		text += fmt.Sprintf("LimitNOFILE=%d\n", p.OpenFiles)
	}
	stamp = fmt.Sprintf("ORCHD_UNIT=%.8x", sha256.Sum256([]byte(text)))
	return text + "Environment=" + stamp + "\n", stamp
}
