package ceph

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// steward is a services.Steward in memory. It runs no script, and a command to Ceph changes none of Ceph's answers.
type steward struct {
	t  *testing.T
	mu sync.Mutex

	hosts    []services.Host
	services []spec.Service
	daemons  []services.Daemon
	records  map[string][]byte
	paused   bool
	// progress has the services that are not done.
	progress map[string]spec.Progress
	// ca is the servers'. Each has its own token.
	ca string
	// disks are by host. One with no entry cannot be probed.
	disks map[string][]spec.Disk
	// files are by HOST:PATH.
	files map[string]string

	// osdMap, noOut, pgs and managerDown make Ceph's maps.
	osdMap      []mappedOSD
	noOut       []string
	pgs         string
	managerDown bool
	// answers are by command. One that starts with "Error " is a refusal.
	answers map[string]string
	// replies are by the name of a script's function, with or without "HOST: " before it.
	replies map[string]sshexec.Reply
	// before is called with each line of the log, before that has its effect.
	before func(line string)

	// log has each command to Ceph as "ceph ...", and each other call as "HOST: ...". changes has those that came through Change.
	log, changes []string
	// written has the key of each record that a write has changed.
	written []string
	events  []services.Event
	tending services.Tending
	jobs    []func(context.Context)
}

func (s *steward) Hosts() []services.Host { return slices.Clone(s.hosts) }

func (s *steward) Host(name string) (services.Host, bool) {
	if h := s.host(name); h != nil {
		return *h, true
	}
	return services.Host{}, false
}

func (s *steward) Labelled(key string) (names []string) {
	for _, h := range s.hosts {
		if _, has := h.Labels[key]; has {
			names = append(names, h.Name)
		}
	}
	return names
}

func (s *steward) Services(driver string) []spec.Service { return servicesOf(s.services, driver) }

func (s *steward) Daemons(driver string) (daemons []services.Daemon) {
	for _, d := range s.daemons {
		if host, _ := s.Host(d.Host); spec.TypeOf(d.Service) == driver {
			d.Online, d.Maintenance = host.Online, host.Status == inventory.Maintenance
			daemons = append(daemons, d)
		}
	}
	return daemons
}

func (s *steward) Records(prefix string) (found []services.Record, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(s.records)) {
		if strings.HasPrefix(key, prefix) {
			found = append(found, services.Record{Key: key, Value: s.records[key]})
		}
	}
	return found, nil
}

func (s *steward) Write(_ context.Context, writes ...services.RecordWrite) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	records, written := maps.Clone(s.records), slices.Clone(s.written)
	for _, w := range writes {
		if !bytes.Equal(records[w.Key], w.Old) {
			return services.ErrOvertaken
		}
		if !bytes.Equal(w.Old, w.New) {
			written = append(written, w.Key)
		}
		records[w.Key] = w.New
		if w.New == nil {
			delete(records, w.Key)
		}
	}
	s.records, s.written = records, written
	return nil
}

func (s *steward) Disks(_ context.Context, host string) ([]spec.Disk, error) {
	if disks, probed := s.disks[host]; probed {
		return slices.Clone(disks), nil
	}
	return nil, sshexec.ErrUnreachable
}

func (s *steward) Read(_ context.Context, host string, script sshexec.Script) (sshexec.Reply, error) {
	return s.run(host, script, false)
}

func (s *steward) Change(_ context.Context, host string, script sshexec.Script) (sshexec.Reply, error) {
	return s.run(host, script, true)
}

// run ends at the first call that fails, as the scripts do.
func (s *steward) run(host string, script sshexec.Script, isChange bool) (reply sshexec.Reply, err error) {
	if h, _ := s.Host(host); !h.Online {
		return reply, sshexec.ErrUnreachable
	}
	for _, call := range splitCalls(script.Body) {
		switch call[0] {
		case "log_in":
			continue
		case "ceph_batch":
			for _, quoted := range call[2:] {
				command := strings.Join(splitCalls(quoted + "\n")[0], " ")
				s.record("ceph "+command, isChange)
				if answer := s.answer(command, isChange); strings.HasPrefix(answer, "Error ") {
					reply.Stderr += answer + "\n"
				} else {
					reply.Stdout += answer + "\n"
				}
			}
		default:
			s.record(host+": "+strings.Join(call, " "), isChange)
		}
		canned := s.reply(host, call)
		reply = sshexec.Reply{Stdout: reply.Stdout + canned.Stdout, Stderr: reply.Stderr + canned.Stderr, Status: canned.Status}
		if reply.Status != 0 {
			break
		}
	}
	return reply, nil
}

func (s *steward) record(line string, isChange bool) {
	if s.before != nil {
		s.before(line)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, line)
	if isChange {
		s.changes = append(s.changes, line)
	}
}

func (s *steward) reply(host string, call []string) sshexec.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range []string{host + ": " + call[0], call[0]} {
		if reply, canned := s.replies[key]; canned {
			return reply
		}
	}
	switch call[0] {
	case "print_file":
		return sshexec.Reply{Stdout: s.files[host+":"+call[1]]}
	case "replace_file":
		s.files[host+":"+call[1]] = call[len(call)-1]
	}
	return sshexec.Reply{}
}

// splitCalls undoes sshexec.Call.
func splitCalls(body string) (calls [][]string) {
	var call []string
	var word []rune
	var quote rune
	for _, c := range body {
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0 && c == ' ':
			call, word = append(call, string(word)), nil
		case quote == 0 && c == '\n':
			calls = append(calls, append(call, string(word)))
			call, word = nil, nil
		default:
			word = append(word, c)
		}
	}
	return calls
}

func (s *steward) Secret(string) (string, error) { return "", nil }
func (s *steward) Access() services.Access       { return services.Access{CA: s.ca} }
func (s *steward) IssueToken(context.Context, string, string) (string, error) {
	return orchToken + s.ca, nil
}
func (s *steward) Go(job func(context.Context))                         { s.jobs = append(s.jobs, job) }
func (s *steward) Paused(string) bool                                   { return s.paused }
func (s *steward) Require(context.Context, string, spec.Requires) error { return nil }

// Progress is as the reconciler has it: a service that it does not know has yet to be planned.
func (s *steward) Progress(service string) (spec.Progress, string) {
	if s.service(service) == nil {
		return spec.Working, "it has yet to be planned"
	}
	return cmp.Or(s.progress[service], spec.Done), ""
}

func (s *steward) Note(_ context.Context, e services.Event) error {
	s.events = append(s.events, e)
	return nil
}

func (s *steward) Assign(_ context.Context, d spec.Daemon, _ string) error {
	s.record("assign "+d.Name, true)
	s.daemons = append(s.daemons, services.Daemon{Daemon: d})
	return nil
}

func (s *steward) TakeOver(_ context.Context, d spec.Daemon, _ bool) error {
	s.record("take over "+d.Name, true)
	d.Stage = spec.StageRestarting
	s.daemons = append(s.daemons, services.Daemon{Daemon: d})
	return nil
}

func (s *steward) Dismiss(_ context.Context, d spec.Daemon, _ string) error {
	s.record("dismiss "+d.Name, true)
	s.daemon(d.Name).Stage = spec.StageRemoving
	return nil
}

func (s *steward) Manage(_ context.Context, service string) error {
	s.service(service).Unmanaged = false
	return nil
}

// pass runs one and then its jobs, with empty logs.
func (s *steward) pass() services.Report {
	s.clearLogs()
	if s.tending == nil {
		s.tending = Cluster{}.NewTending(s)
	}
	report := s.tending.Pass(s.t.Context())
	for _, job := range s.jobs {
		job(s.t.Context())
	}
	s.jobs = nil
	return report
}

// passAsNewLeader remembers nothing, and so waits for no back-off.
func (s *steward) passAsNewLeader() services.Report {
	s.tending = nil
	return s.pass()
}

func (s *steward) clearLogs() { s.log, s.changes, s.written = nil, nil, nil }

// plan is that of a write which stores the services.
func (s *steward) plan(stored ...spec.Service) (services.Effects, error) {
	for _, svc := range stored {
		s.put(svc)
	}
	return Cluster{}.Plan(s.t.Context(), s, services.Draft{Services: stored})
}

func (s *steward) apply(stored ...spec.Service) services.Effects {
	s.t.Helper()
	return s.commit(s.plan(stored...))
}

func (s *steward) command(name string, request any) (services.Effects, error) {
	return Cluster{}.Command(s.t.Context(), s, services.Command{Name: name, Request: services.EncodeJSON(request)})
}

// commit takes the outcome of plan or command, with a yes to its questions.
func (s *steward) commit(effects services.Effects, err error) services.Effects {
	s.t.Helper()
	require.NoError(s.t, err)
	require.NoError(s.t, s.Write(s.t.Context(), effects.Writes...))
	for _, svc := range effects.Services {
		s.put(svc)
	}
	if effects.Then != nil {
		_, err := effects.Then(s.t.Context())
		require.NoError(s.t, err)
	}
	return effects
}

// containing returns the lines that have any of the texts.
func containing(lines []string, texts ...string) (found []string) {
	for _, line := range lines {
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(line, text) }) {
			found = append(found, line)
		}
	}
	return found
}
