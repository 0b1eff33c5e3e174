package supervisor

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

const (
	paceFile  = spec.OwnFolder + "/pace"
	endedFile = spec.OwnFolder + "/ended"
)

// unitText returns a unit, and the stamp in it by which to tell whether systemd
// has loaded this very text. Only validated names, numbers and a quoted path go in: the
// command and environment are in the run file, where they stay private and can
// change without a reload. job is nil for a daemon that is kept running.
func unitText(d spec.Daemon, host inventory.Host, p spec.Process, keepsData bool, job *hostapi.Job) (text, stamp string) {
	stop := p.Stop.OrDefault()
	install := "\n[Install]\nWantedBy=multi-user.target\n"
	before := fmt.Sprintf("ExecStartPre=-+/bin/sh %s/%s %s/run/%s:pace\n", d.Dir(host), paceFile, host.Dir, d.Name)
	after := "Restart=always\nRestartSec=1\n"
	if job != nil {
		install, before, after = "", "", jobLines(d, host, *job)
	}
	text = fmt.Sprintf(`# Written by orchd, which puts it back if it is deleted.
[Unit]
Description=%[1]s, placed by orchd
Wants=network-online.target
After=network-online.target
ConditionPathExists=%[2]s/%[3]s
StartLimitIntervalSec=0
CollectMode=inactive-or-failed
%[4]s
[Service]
Type=exec
WorkingDirectory=%[5]s
`, d.Name, d.Dir(host), wire.RunFile, install, workingDir(d, host, p))
	text += before + startLines(d, host, p) + "\nSyslogIdentifier=" + d.Name + "\n" + after
	text += fmt.Sprintf("KillSignal=SIG%s\nTimeoutStopSec=%s\nTasksMax=infinity\n", stop.Signal, seconds(time.Duration(stop.Timeout)))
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

// jobLines have a unit note how it ends, and keep to the timeout.
func jobLines(d spec.Daemon, host inventory.Host, job hostapi.Job) string {
	lines := fmt.Sprintf("ExecStop=-+/bin/sh %[1]s stop\nExecStopPost=-+/bin/sh %[1]s post\n", path.Join(d.Dir(host), endedFile))
	if job.Timeout > 0 {
		lines += "RuntimeMaxSec=" + seconds(job.Timeout) + "\n"
	}
	return lines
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
