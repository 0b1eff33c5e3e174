package supervisor

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

func queryMessage(q hostapi.Query) *wire.Query {
	message := &wire.Query{Programs: q.Programs, Logs: q.Logs, Data: q.Data, Recheck: q.Recheck, Checks: map[string]wire.Check{}}
	for name, c := range q.Checks {
		if c.HTTP != "" || c.TCP != "" {
			message.Checks[name] = wire.Check{HTTP: c.HTTP, HostHeader: c.HostHeader, TCP: c.TCP, Timeout: checkTimeout(c)}
		}
	}
	return message
}

func (h *Host) report(ctx context.Context, query hostapi.Query, reply wire.Reply, err error) (hostapi.Report, error) {
	if err != nil || reply.Report == nil {
		return hostapi.Report{}, cmp.Or(err, errIncomplete)
	}
	report, err := h.readReport(query, *reply.Report)
	if err != nil {
		return hostapi.Report{}, err
	}
	h.exchangeAll(ctx, query.Checks, report)
	return report, nil
}

// readReport keeps what was asked about, and a bounded amount of the rest.
func (h *Host) readReport(query hostapi.Query, found wire.Report) (hostapi.Report, error) {
	if found.Facts != nil {
		h.facts.Store(readFacts(*found.Facts))
	}
	report := hostapi.Report{Daemons: make(map[string]hostapi.Observed, len(found.Daemons)), Machine: clip(found.Machine), Facts: h.facts.Load()}
	if addr, err := netip.ParseAddr(found.OwnAddr); err == nil && addr.IsGlobalUnicast() && addr.Zone() == "" {
		report.OwnAddr = addr.String()
	}
	for _, program := range query.Programs {
		if slices.Contains(found.Lacks, program) {
			report.Lacks = append(report.Lacks, program)
		}
	}
	for _, hash := range found.Artifacts {
		if len(report.Artifacts) < maxArtifacts && spec.ValidateHash(hash) == nil {
			put(&report.Artifacts, hash, true)
		}
	}
	for _, root := range found.Roots[:min(len(found.Roots), maxOrphans)] {
		report.Roots = append(report.Roots, clip(root))
	}
	for _, folder := range found.Data {
		if _, asked := query.Data[folder.Daemon]; asked {
			put(&report.Data, folder.Daemon, hostapi.FolderState(clip(string(folder.State))))
		}
	}
	others := orphans{assigned: query.Checks, names: map[string]bool{}}
	if err := h.readDaemons(&report, found.Daemons, &others); err != nil {
		return hostapi.Report{}, err
	}
	if err := h.readUnfinished(&report, found.Unfinished, &others); err != nil {
		return hostapi.Report{}, err
	}
	return report, nil
}

// put makes the map at its first entry, since most stay empty.
func put[V any](into *map[string]V, key string, value V) {
	if *into == nil {
		*into = map[string]V{}
	}
	(*into)[key] = value
}

// readDaemons drops one whose name or ID no assignment could have.
func (h *Host) readDaemons(report *hostapi.Report, daemons []wire.Daemon, others *orphans) error {
	for _, d := range daemons {
		if err := others.admit(d.Name, len(d.Name)+len(d.Manifest)+len(d.Health.Detail)+len(d.Health.Output)); err != nil {
			return err
		}
		seen := readManifest(d.Manifest)
		if seen.ID == 0 || len(d.Name) > maxField || !spec.IsDaemonName(d.Name) {
			continue
		}
		seen.Enabled, seen.StartedInputs = d.Enabled, clip(d.StartedInputs)
		seen.State, seen.Ended = hostapi.State(clip(string(d.State))), clip(d.Ended)
		seen.PID, seen.Deaths = d.PID, d.Deaths
		seen.Attempt = d.Attempt
		seen.Attempt.Token = clip(d.Attempt.Token)
		seen.Health = h.readHealth(d.Name, d.Health)
		for _, file := range d.Drift[:min(len(d.Drift), maxDrift)] {
			if others.admitDetail(d.Name, len(file)) {
				seen.Drift = append(seen.Drift, clip(file))
			}
		}
		for _, line := range lastLines(string(d.Log)) {
			if others.admitDetail(d.Name, len(line)) {
				seen.Log = append(seen.Log, h.masked(d.Name, line))
			}
		}
		report.Daemons[d.Name] = seen
	}
	return nil
}

func (h *Host) readUnfinished(report *hostapi.Report, unfinished []wire.Unfinished, others *orphans) error {
	for _, u := range unfinished {
		if err := others.admit(u.Daemon, len(u.Daemon)+len(u.Step)+len(u.Message)+len(u.Output)); err != nil {
			return err
		}
		if u.Step == "" {
			put(&report.PutOff, clip(u.Daemon), true)
		} else {
			put(&report.Failures, clip(u.Daemon), hostapi.Failure{Step: clip(u.Step), Message: h.failureMessage(u)})
		}
	}
	return nil
}

// failureMessage ends with what the daemon's own command printed, in one line.
func (h *Host) failureMessage(u wire.Unfinished) string {
	message := h.masked(u.Daemon, u.Message)
	output := strings.Fields(h.cfg.Masker.MaskOutput(u.Daemon, string(u.Output)))
	if len(output) == 0 {
		return message
	}
	return message + ": " + h.cfg.Masker.Quote(u.Daemon, clip(strings.Join(output, " ")))
}

func readFacts(f wire.Facts) *hostapi.Facts {
	for _, text := range []*string{&f.OS, &f.OSID, &f.OSVersion, &f.Kernel, &f.Arch} {
		*text = clipTo(*text, maxFact)
	}
	f.Disks = slices.Clone(f.Disks[:min(len(f.Disks), maxDisks)])
	for i, disk := range f.Disks {
		f.Disks[i].Path, f.Disks[i].Model = clipTo(disk.Path, maxFact), clipTo(disk.Model, maxFact)
	}
	return &f
}

func lastLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines[max(0, len(lines)+1-wire.LastLines):], strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return clip(line)
}

// masked cuts a daemon's text only once its secrets are out, so that no part of one is left.
func (h *Host) masked(daemon, text string) string {
	if text == "" {
		return ""
	}
	return clip(h.cfg.Masker.MaskOutput(daemon, text))
}
