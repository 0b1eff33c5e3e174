package supervisor

import (
	"context"
	"path"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	maxLogLines = 10
	maxField    = 1000
)

func queryCalls(q hostapi.Query, cluster string) string {
	var s script
	s.call("show_machine")
	s.call("find_programs", q.Programs...)
	s.call("observe", append([]string{cluster}, q.Logs...)...)
	for daemon, folder := range q.Data {
		s.call("show_data", daemon, folder)
	}
	return s.String()
}

// report reads the scripts' records. Numbers that do not parse count as 0, which no assignment has.
func (h *Host) report(ctx context.Context, query hostapi.Query, reply sshexec.Reply, err error) (hostapi.Report, error) {
	if err := h.succeeded(reply, err); err != nil {
		return hostapi.Report{}, err
	}
	report, err := h.readReport(query, reply.Stdout)
	if err != nil {
		return hostapi.Report{}, err
	}
	h.probeAll(ctx, query.Checks, report)
	return report, nil
}

func (h *Host) readReport(query hostapi.Query, text string) (hostapi.Report, error) {
	report := hostapi.Report{Daemons: map[string]hostapi.Observed{}, Failures: map[string]hostapi.Failure{}, PutOff: map[string]bool{}, Artifacts: map[string]bool{}, Data: map[string]hostapi.FolderState{}}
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
				report.Data[name] = hostapi.FolderState(r.next())
			}
			continue
		case "drift":
			var file string
			name, file = h.ownerOf(name)
			r = record(file)
		case "daemon", "started", "state", "check", "log", "fail", "put-off":
		default:
			continue
		}
		if _, assigned := query.Checks[name]; !assigned {
			if keep, err := others.admit(tag, name, len(line)); err != nil {
				return hostapi.Report{}, err
			} else if !keep {
				continue
			}
		}
		h.readRecord(&report, tag, name, r)
	}
	return report, nil
}

// readRecord takes in a record about one daemon.
func (h *Host) readRecord(report *hostapi.Report, tag, name string, r record) {
	rest := func() string { return clip(h.cfg.Masker.MaskOutput(name, string(r))) }
	seen := report.Daemons[name]
	switch tag {
	case "put-off":
		report.PutOff[name] = true
	case "fail":
		report.Failures[name] = hostapi.Failure{Step: r.next(), Message: strings.TrimSpace(rest())}
	case "daemon":
		id, _ := strconv.ParseUint(r.next(), 10, 64)
		seen.ID = spec.DaemonID(id)
		seen.Enabled = r.next() != ""
		for r != "" {
			readManifest(&seen, r.next())
		}
	case "drift":
		if len(seen.Drift) < maxDrift {
			seen.Drift = append(seen.Drift, string(r))
		}
	case "started":
		seen.StartedInputs = r.next()
	case "state":
		seen.State = hostapi.State(r.next())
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
