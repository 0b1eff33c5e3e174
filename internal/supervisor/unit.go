package supervisor

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

const paceFile = spec.OwnFolder + "/pace"

// unitText returns a unit, and the stamp in it by which to tell whether systemd
// has loaded this very text. Only validated names, numbers and a quoted path go in: the
// command and environment are in the run file, where they stay private and can
// change without a reload.
func unitText(d spec.Daemon, host inventory.Host, p spec.Process, keepsData bool) (text, stamp string) {
	stop := p.Stop.OrDefault()
	text = fmt.Sprintf(`# Written by orchd, which puts it back if it is deleted.
[Unit]
Description=%[1]s, placed by orchd
Wants=network-online.target
After=network-online.target
ConditionPathExists=%[2]s/%[3]s
StartLimitIntervalSec=0
CollectMode=inactive-or-failed

[Install]
WantedBy=multi-user.target

[Service]
Type=exec
WorkingDirectory=%[9]s
ExecStartPre=-+/bin/sh %[2]s/%[4]s %[5]s/run/%[1]s:pace
%[8]s
SyslogIdentifier=%[1]s
Restart=always
RestartSec=1
KillSignal=SIG%[6]s
TimeoutStopSec=%[7]s
TasksMax=infinity
`, d.Name, d.Dir(host), wire.RunFile, paceFile, host.Dir, stop.Signal, seconds(time.Duration(stop.Timeout)), startLines(d, host, p), workingDir(d, host, p))
	text += userLine(p) + sandboxText(d, host, p)
	if p.Limits.OpenFiles > 0 {
		text += fmt.Sprintf("LimitNOFILE=%d\n", p.Limits.OpenFiles)
	}
	if p.Limits.Memory > 0 {
		text += fmt.Sprintf("MemoryMax=%d\n", p.Limits.Memory)
	}
	if p.Limits.CPU > 0 {
		text += fmt.Sprintf("CPUQuota=%d%%\n", p.Limits.CPU)
	}
	if keepsData {
		text += "\n[Unit]\nRequiresMountsFor=" + unitPath(p.DataDir) + "\n\n[Service]\n"
	}
	stamp = fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
	return text + fmt.Sprintf("Environment=ORCHD_UNIT=%s\n\n[Unit]\nAssertPathExists=%s/%s\n", stamp, d.Dir(host), stampFile(stamp)), stamp
}

// workingDir is the top of an image. systemd takes it to be in the image even for orchd's own commands, which must follow no link there.
func workingDir(d spec.Daemon, host inventory.Host, p spec.Process) string {
	if p.InImage() {
		return "/"
	}
	return d.Dir(host)
}

func startLines(d spec.Daemon, host inventory.Host, p spec.Process) string {
	if !p.InImage() {
		return "ExecStart=/bin/sh " + path.Join(d.Dir(host), wire.RunFile)
	}
	start := "ExecStart=" + inRoot(d, host, wire.Launcher) + " " + wire.LaunchFlag + " " + d.Dir(host)
	if p.Stateful {
		return "ExecStartPre=+/bin/sh " + path.Join(d.Dir(host), guardFile) + "\n" + start
	}
	return start
}

// unitPath writes a path, which has no control character, as one word of a unit.
func unitPath(file string) string {
	if strings.ContainsAny(file, ` "'\`) {
		return quotedUnitPath(file)
	}
	return strings.ReplaceAll(file, "%", "%%")
}

// quotedUnitPath also keeps a colon from ending the word.
func quotedUnitPath(file string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(file) + `"`
}

// stampFile has to be in a daemon's folder for the unit with that stamp to start.
func stampFile(stamp string) string { return spec.OwnFolder + "/unit-" + stamp }
