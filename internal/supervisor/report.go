package supervisor

import (
	"context"
	"path"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	maxLogLines = 10
	maxField    = 1000
)

// Query says what to observe besides the state of the daemons.
type Query struct {
	Programs []string
	// Logs names the daemons whose log is wanted. That of a crashed daemon always is.
	Logs []string
	// Checks has every daemon that is assigned to the host, by name; what is reported of others is limited.
	// A health command is not taken from here, but from the daemon's folder.
	Checks map[string]spec.Check
	// Data has the data folders to observe, by daemon.
	Data map[string]string
}

func (q Query) calls(cluster string) string {
	var s script
	s.call("show_machine")
	s.call("find_programs", q.Programs...)
	s.call("observe", append([]string{cluster}, q.Logs...)...)
	for daemon, folder := range q.Data {
		s.call("show_data", daemon, folder)
	}
	return s.String()
}

// Report is what was found on a host.
type Report struct {
	// Daemons has those with a manifest of this cluster, by name.
	Daemons map[string]Observed
	// Failures has the step that failed for a daemon of the batch, by name.
	Failures map[string]Failure
	// Stopping has those whose stop is taking a while. The rest of their work has to be sent again once it has ended.
	Stopping map[string]bool
	// Data has the folders of the query, whether or not their daemons are on the host.
	Data map[string]FolderState
	// Machine is the same for two names of one machine, until that boots again.
	Machine string
	// Lacks lists the queried programs that the host does not have.
	Lacks []string
	// Artifacts has the hashes in its cache.
	Artifacts map[string]bool
}

// Find returns what was seen of this very assignment.
func (r Report) Find(d spec.Daemon) (Observed, bool) {
	if seen, ok := r.Daemons[d.Name]; ok && seen.ID == d.ID {
		return seen, true
	}
	return Observed{}, false
}

// State is the supervisor's view of a daemon's process.
type State string

// The states.
const (
	Running State = "running"
	// Changing daemons are being started or stopped.
	Changing State = "changing"
	// Crashed daemons are started again by the host, and Dead ones by orchd.
	Crashed State = "crashed"
	Dead    State = "dead"
	Stopped State = "stopped"
)

// Observed is one daemon on its host.
type Observed struct {
	ID        spec.DaemonID
	Service   string
	Ordinal   int
	Stateless bool
	Revision  int
	Epoch     int
	Slot      int
	// Format is that of its manifest, and so of its Digest.
	Format int
	Digest Digest
	// Inputs and Settings are as it was last installed. StartedInputs is set if its process is older than that.
	Inputs, StartedInputs, Settings string
	// Guard is the history that a start checks its data folder against.
	Guard spec.DataHistory
	// Enabled daemons are meant to run.
	Enabled bool
	// Drift lists the files that are not as they were written, those in its folder by their path there.
	Drift []string

	State  State
	PID    int
	Health Health
	// Deaths counts the times that the process has ended since orchd last stopped it.
	Deaths int
	// Ended says how the process ended, if it has: "exited with status 1".
	Ended string
	Log   []string
}

// Failure is the step at which work on a daemon stopped.
type Failure struct {
	Step    string
	Message string
}

func (f Failure) String() string { return "cannot " + f.Step + ": " + f.Message }

// report reads the scripts' records. Numbers that do not parse count as 0, which no assignment has.
func (h *Host) report(ctx context.Context, query Query, reply sshexec.Reply, err error) (Report, error) {
	if err := h.succeeded(reply, err); err != nil {
		return Report{}, err
	}
	report, err := h.readReport(query, reply.Stdout)
	if err != nil {
		return Report{}, err
	}
	h.probeAll(ctx, query.Checks, report)
	return report, nil
}

func (h *Host) readReport(query Query, text string) (Report, error) {
	report := Report{Daemons: map[string]Observed{}, Failures: map[string]Failure{}, Stopping: map[string]bool{}, Artifacts: map[string]bool{}, Data: map[string]FolderState{}}
	others := orphans{names: map[string]bool{}}
	lacks := map[string]bool{}
	for _, program := range query.Programs {
		lacks[program] = false
	}
	for line := range strings.Lines(text) {
		r := asRecord(strings.TrimSuffix(line, "\n"))
		tag := r.next()
		name := r.next()
		switch tag {
		case "machine":
			report.Machine = name
			continue
		case "lacks":
			if listed, asked := lacks[name]; asked && !listed {
				lacks[name] = true
				report.Lacks = append(report.Lacks, name)
			}
			continue
		case "artifact":
			if len(report.Artifacts) < maxArtifacts && spec.ValidateHash(name) == nil {
				report.Artifacts[name] = true
			}
			continue
		case "data":
			if _, asked := query.Data[name]; asked {
				report.Data[name] = FolderState(r.next())
			}
			continue
		case "drift":
			var file string
			name, file = h.ownerOf(name)
			r = record(file)
		case "daemon", "started", "state", "check", "log", "fail", "stopping":
		default:
			continue
		}
		if _, assigned := query.Checks[name]; !assigned {
			if keep, err := others.admit(tag, name, len(line)); err != nil {
				return Report{}, err
			} else if !keep {
				continue
			}
		}
		h.readRecord(&report, tag, name, r)
	}
	return report, nil
}

// readRecord takes in a record about one daemon.
func (h *Host) readRecord(report *Report, tag, name string, r record) {
	rest := func() string { return clip(h.cfg.Masker.MaskOutput(name, string(r))) }
	seen := report.Daemons[name]
	switch tag {
	case "stopping":
		report.Stopping[name] = true
	case "fail":
		report.Failures[name] = Failure{Step: r.next(), Message: strings.TrimSpace(rest())}
	case "daemon":
		id, _ := strconv.ParseUint(r.next(), 10, 64)
		seen.ID = spec.DaemonID(id)
		seen.Enabled = r.next() != ""
		for r != "" {
			seen.readManifest(r.next())
		}
	case "drift":
		if len(seen.Drift) < maxDrift {
			seen.Drift = append(seen.Drift, string(r))
		}
	case "started":
		seen.StartedInputs = r.next()
	case "state":
		seen.State = State(r.next())
		seen.PID = r.number()
		seen.Deaths = r.number()
		seen.Ended = r.next()
	case "check":
		seen.Health = commandHealth(r.next(), h.cfg.Masker.Quote(name, rest()))
	case "log":
		seen.Log = append(seen.Log[max(0, len(seen.Log)+1-maxLogLines):], rest())
	}
	if seen.ID != 0 && spec.IsDaemonName(name) {
		report.Daemons[name] = seen
	}
}

// ownerOf returns the daemon that a path belongs to, and the path as Drift has it.
func (h *Host) ownerOf(file string) (daemon, rest string) {
	if inside, ok := strings.CutPrefix(file, path.Join(h.cfg.Host.Dir, "daemons")+"/"); ok {
		daemon, rest, _ = strings.Cut(inside, "/")
		return daemon, rest
	}
	return strings.TrimSuffix(strings.TrimPrefix(path.Base(file), "orchd-"), ".service"), file
}

// asRecord turns what sha256sum and stat say of a file that is not as it was written into a record of drift.
func asRecord(line string) record {
	if found, ok := strings.CutPrefix(line, "mode\t"); ok {
		if mode, file, _ := strings.Cut(found, "\t"); len(mode) != 3 || mode[1:] != "00" {
			return record("drift\t" + file)
		}
	}
	if file := strings.TrimPrefix(line, `\`); strings.HasPrefix(file, "/") && !strings.HasSuffix(file, ": OK") {
		if at := strings.LastIndex(file, ": FAILED"); at >= 0 {
			return record("drift\t" + file[:at])
		}
	}
	return record(line)
}

// record is the unread part of a line of tab-separated fields.
type record string

func (r *record) next() string {
	field, rest, _ := strings.Cut(string(*r), "\t")
	*r = record(rest)
	return clip(field)
}

func (r *record) number() int {
	n, _ := strconv.Atoi(r.next())
	return n
}

func clip(field string) string {
	return strings.ToValidUTF8(strings.Clone(field[:min(len(field), maxField)]), "?")
}
