package supervisor

import (
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	maxLogLines = 10
	maxField    = 1000
)

// Query says what to look for besides the state of the daemons.
type Query struct {
	Programs []string
	// Logs names the daemons whose log is wanted. That of a crashed daemon always is.
	Logs []string
}

func (q Query) calls(cluster string) string {
	return sshexec.Call("find_programs", q.Programs...) + sshexec.Call("observe", append([]string{cluster}, q.Logs...)...)
}

// Report is what was found on a host.
type Report struct {
	// Daemons has those with a manifest of this cluster, by name.
	Daemons map[string]Observed
	// Failures has the step that failed for a daemon of the batch, by name.
	Failures map[string]Failure
	// Lacks lists the queried programs that the host does not have.
	Lacks []string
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
	Crashed  State = "crashed"
	Stopped  State = "stopped"
)

// Observed is one daemon on its host.
type Observed struct {
	ID spec.DaemonID
	// Hash is that of what was installed; it is empty if the install is not whole.
	Hash     string
	State    State
	PID      int
	Restarts int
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

// parseReport reads the scripts' records. Numbers that do not parse count as 0, which no assignment has.
func parseReport(reply sshexec.Reply, err error) (Report, error) {
	if err := succeeded(reply, err); err != nil {
		return Report{}, err
	}
	report := Report{Daemons: map[string]Observed{}, Failures: map[string]Failure{}}
	for line := range strings.Lines(reply.Stdout) {
		record := record(strings.TrimSuffix(line, "\n"))
		tag, name := record.next(), record.next()
		seen := report.Daemons[name]
		switch tag {
		case "lacks":
			report.Lacks = append(report.Lacks, name)
		case "fail":
			report.Failures[name] = Failure{Step: record.next(), Message: strings.TrimSpace(record.rest())}
		case "daemon":
			id, _ := strconv.ParseUint(record.next(), 10, 64)
			seen.ID, seen.Hash = spec.DaemonID(id), record.next()
		case "state":
			seen.State, seen.PID, seen.Restarts, seen.Ended = State(record.next()), record.number(), record.number(), record.next()
		case "log":
			seen.Log = append(seen.Log[max(0, len(seen.Log)+1-maxLogLines):], record.rest())
		}
		if seen.ID != 0 {
			report.Daemons[name] = seen
		}
	}
	return report, nil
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

func (r *record) rest() string { return clip(string(*r)) }

func clip(field string) string {
	return strings.ToValidUTF8(strings.Clone(field[:min(len(field), maxField)]), "?")
}
