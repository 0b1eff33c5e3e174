package supervisor

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// Where orchd's own files are in a daemon's folder.
const (
	manifestFile = spec.OwnFolder + "/manifest"
	sumsFile     = spec.OwnFolder + "/sums"
	runFile      = spec.OwnFolder + "/run"
	envFile      = spec.OwnFolder + "/env"
	// startedEnvFile is there while the process has an environment from before envFile was last written.
	startedEnvFile = envFile + ".started"
	checkFile      = spec.OwnFolder + "/check"
	paceFile       = spec.OwnFolder + "/pace"
	keeperFile     = spec.OwnFolder + "/keeper"
)

// forPrintf escapes a file's content for %b, which is how a NUL gets through a shell.
var forPrintf = strings.NewReplacer(`\`, `\\`, "\x00", `\0000`)

func (h *Host) claim(s *script, in hostapi.Install) {
	p := in.Process
	s.call("select_daemon", in.Daemon.Name)
	if program := p.Command[0]; path.IsAbs(program) || !strings.Contains(program, "/") {
		s.call("need_program", program, p.Getenv("PATH"))
	}
	for _, library := range p.Libraries {
		s.call("need_library", library.File, library.Package)
	}
	users := map[string]bool{p.User: true}
	for _, f := range p.Files {
		users[f.Owner] = true
	}
	delete(users, "")
	for _, user := range slices.Sorted(maps.Keys(users)) {
		s.call("need_user", user)
	}
	ownData := ""
	if h.keepsData(in) {
		h.claimData(s, in)
	} else if p.DataDir != "" {
		ownData = path.Base(p.DataDir)
	}
	s.call("claim", h.cfg.Fence.Cluster, fmt.Sprint(in.Daemon.ID), h.manifestText(in, hostapi.Digest{}), ownData)
	if in.IfDown {
		s.call("need_down")
	}
	if in.Stop {
		s.call("stop_later")
	}
}

// write adds the calls that put a claimed daemon's files in place, and that reload it or queue its start.
func (h *Host) write(s *script, in hostapi.Install) {
	p := in.Process
	dir := in.Daemon.Dir(h.cfg.Host)
	s.call("select_daemon", in.Daemon.Name)
	if in.Stop {
		s.call("put_manifest", h.manifestText(in, hostapi.Digest{}))
		s.call("clear_folder")
	} else {
		s.call("keep_started_env")
	}
	files, stamp := h.files(in)
	if in.Unpack {
		s.call("list_paths", listedPaths(p)...)
		if p.DataDir != "" && !h.keepsData(in) {
			s.call("make_own_data", path.Base(p.DataDir))
		}
		if p.DataDir != "" && p.User != "" {
			s.call("hand_over", p.DataDir, p.User)
		}
	}
	whole := func(file string) string {
		if path.IsAbs(file) {
			return file
		}
		return path.Join(dir, file)
	}
	var staged []string
	var sums strings.Builder
	for _, a := range p.Artifacts {
		switch {
		case in.Unpack && a.Extract:
			makeFolders(s, a.Path)
			s.call("unpack", a.SHA256, a.Path)
		case in.Unpack:
			makeFolders(s, path.Dir(a.Path))
			s.call("stage_artifact", a.Path, fmt.Sprintf("%o", cmp.Or(a.Mode, 0o755)), p.User, a.SHA256)
			staged = append(staged, a.Path)
		}
		if !a.Extract {
			fmt.Fprintf(&sums, "artifact  %s\n", whole(a.Path))
		}
	}
	for _, f := range p.Files {
		makeFolders(s, path.Dir(f.Path))
	}
	stage := func(f spec.File) {
		s.call("stage", f.Path, fmt.Sprintf("%o", f.Mode), f.Owner, forPrintf.Replace(f.Content))
		staged = append(staged, f.Path)
	}
	for _, f := range files {
		stage(f)
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256([]byte(f.Content)), whole(f.Path))
		if f.Mode&0o077 == 0 {
			fmt.Fprintf(&sums, "mode  %s\n", whole(f.Path))
		}
	}
	stage(spec.File{Path: sumsFile, Content: sums.String(), Mode: 0o600})
	// The manifest comes last: it says that the rest has been done.
	if in.Reload {
		s.call("publish", staged...)
		s.call("reload", cmp.Or(p.ReloadSignal, "HUP"))
		staged = nil
	}
	stage(spec.File{Path: manifestFile, Content: h.manifestText(in, in.Digest), Mode: 0o600})
	s.call("publish", staged...)
	if in.Reread {
		stamp = "matches-no-unit"
	}
	if in.Start {
		s.call("enable_daemon", stamp)
		s.call("start_later")
	}
}

// files returns the daemon's files and the supervisor's, and the unit's stamp if there is one.
// The unit's path is absolute, and the others are relative to the daemon's folder.
func (h *Host) files(in hostapi.Install) (files []spec.File, stamp string) {
	p := in.Process
	private := func(file, content string) spec.File {
		return spec.File{Path: file, Content: content, Mode: 0o400, Owner: p.User}
	}
	files = append(slices.Clone(p.Files),
		private(runFile, guardText(in)+envText(p.Env)+execText(p.Command)),
		private(envFile, "# inputs "+in.Inputs+"\n"+envText(p.Env)))
	if len(p.Health.Command) > 0 {
		files = append(files, private(checkFile, ". "+envFile+"\n"+loadStartedEnv+execText(p.Health.Command)))
	}
	starter := spec.File{Path: paceFile, Content: scriptText("pace"), Mode: 0o600}
	if h.cfg.Host.Supervisor == inventory.Process {
		starter.Path = keeperFile
		starter.Content = scriptText("keeper")
	}
	files = append(files, starter)
	if h.cfg.Host.Supervisor == inventory.Systemd {
		unit := spec.File{Path: path.Join(h.cfg.Units, unitName(in.Daemon.Name)), Mode: 0o644}
		unit.Content, stamp = unitText(in.Daemon, h.cfg.Host, p, h.keepsData(in))
		files = append(files, spec.File{Path: stampFile(stamp), Mode: 0o644}, unit)
	}
	return files, stamp
}

// folders lists a relative folder and those above it, from the top.
func folders(folder string) []string {
	if folder == "." {
		return nil
	}
	return append(folders(path.Dir(folder)), folder)
}

func makeFolders(s *script, folder string) {
	for _, each := range folders(folder) {
		s.call("make_folder", each)
	}
}

// listedPaths returns what the next install has to delete first, since its revision may not have them.
func listedPaths(p spec.Process) []string {
	paths := []string{checkFile}
	for _, f := range p.Files {
		paths = append(paths, folders(f.Path)...)
	}
	for _, a := range p.Artifacts {
		paths = append(paths, folders(a.Path)...)
	}
	return paths
}

// loadStartedEnv gives a check or hook the environment that the running process has.
const loadStartedEnv = "[ ! -f " + startedEnvFile + " ] || . " + startedEnvFile + "\n"

func envText(env []spec.EnvVar) string {
	var s script
	for _, v := range env {
		s.call("export", v.Name+"="+v.Value)
	}
	return s.String()
}

// execText is shell that replaces itself with the command, so that the supervisor sees the daemon's own pid.
func execText(command []string) string { return sshexec.Call("exec", command...) }
