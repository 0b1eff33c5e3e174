package supervisor

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// manifestFormat is the version of the manifest and of the folder's layout.
const manifestFormat = 1

// Batch is the work for one host. Removals come first.
type Batch struct {
	Remove  []spec.Daemon
	Install []Install
}

// Empty reports whether there is nothing to do.
func (b Batch) Empty() bool { return len(b.Remove)+len(b.Install) == 0 }

// Install is a daemon and what it runs.
type Install struct {
	Daemon  spec.Daemon
	Process spec.Process
}

func (h *Host) batchCalls(batch Batch) string {
	var calls strings.Builder
	for _, d := range batch.Remove {
		calls.WriteString(sshexec.Call("select_daemon", d.Name))
		calls.WriteString(sshexec.Call("remove_later", h.fence.Cluster, idText(d)))
	}
	calls.WriteString(sshexec.Call("remove_queued"))
	for _, install := range batch.Install {
		calls.WriteString(h.installCalls(install))
	}
	calls.WriteString(sshexec.Call("start_queued"))
	return calls.String()
}

func (h *Host) installCalls(install Install) string {
	d, dir := install.Daemon, h.Dir(install.Daemon)
	unit, stamp := unitText(d, dir, install.Process)
	files := []spec.File{{Name: path.Join(dir, runFile), Content: runText(install.Process), Mode: 0o600}}
	for _, f := range install.Process.Files {
		f.Name = path.Join(dir, f.Name)
		files = append(files, f)
	}
	files = append(files, spec.File{Name: path.Join(h.paths.Units, unitName(d)), Content: unit, Mode: 0o644})
	// The manifest with the hash comes last: it says that the rest is there.
	files = append(files, spec.File{Name: path.Join(dir, manifestFile), Content: h.manifestText(d, hashFiles(files)), Mode: 0o644})

	var needs, stages strings.Builder
	var paths []string
	for _, f := range files {
		if f.Owner != "" {
			needs.WriteString(sshexec.Call("need_user", f.Owner))
		}
		stages.WriteString(sshexec.Call("stage", f.Name, fmt.Sprintf("%o", f.Mode.Perm()), f.Owner, f.Content))
		paths = append(paths, f.Name)
	}
	return sshexec.Call("select_daemon", d.Name) +
		sshexec.Call("need_program", install.Process.Command[0]) + needs.String() +
		sshexec.Call("claim", h.fence.Cluster, idText(d), h.manifestText(d, "")) +
		stages.String() + sshexec.Call("publish", paths...) +
		sshexec.Call("enable_daemon", stamp) + sshexec.Call("start_later")
}

// Where orchd's own files are in a daemon's folder.
const (
	manifestFile = ".orchd/manifest"
	runFile      = ".orchd/run"
)

func (h *Host) manifestText(d spec.Daemon, hash string) string {
	return fmt.Sprintf("format=%d\ncluster=%s\nid=%d\nservice=%s\nordinal=%d\nhash=%s\n",
		manifestFormat, h.fence.Cluster, d.ID, d.Service, d.Ordinal, hash)
}

// runText sets the environment and becomes the daemon, so that the supervisor sees the daemon's own pid.
func runText(p spec.Process) string {
	var text strings.Builder
	for _, v := range p.Env {
		text.WriteString(sshexec.Call("export", v.Name+"="+v.Value))
	}
	return text.String() + sshexec.Call("exec", p.Command...)
}

func hashFiles(files []spec.File) string {
	sum := sha256.New()
	for _, f := range files {
		fmt.Fprintf(sum, "%q %o %q %q\n", f.Name, f.Mode, f.Owner, f.Content)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func idText(d spec.Daemon) string { return strconv.FormatUint(uint64(d.ID), 10) }
