package generic

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
)

// maxArgument is Linux's limit on one argument or variable.
const maxArgument = 128<<10 - 1

// These bound all of one daemon's templates together. docs/limits.md lists them.
const (
	maxRendered = 8 * tmpl.MaxOutput
	maxSteps    = 2 * tmpl.MaxSteps
	// maxLookups bounds the names that are given to members, which a Description keeps.
	maxLookups    = 1000
	maxLookupName = 255
)

// mayListPeers errs toward yes: it finds the two fields, and any dot or $ that could stand for all of the data.
// A daemon whose templates have none is not rendered again each time that its service grows.
var mayListPeers = regexp.MustCompile(`Peers|Seeds|[.$]([^A-Za-z0-9{]|$)`)

// Description is what a daemon runs, or why that cannot be said.
type Description struct {
	Process spec.Process
	Err     error

	// What it was made from.
	daemon  spec.Daemon
	host    inventory.Host
	ports   map[string]int
	members map[string]stamp
	secrets map[string]string
	// startSecrets are those in its environment, or in a file with no on_change.
	startSecrets []string
	// steps is what it cost.
	steps tmpl.Budget
}

// Secrets names those that the daemon is given.
func (d *Description) Secrets() []string { return slices.Sorted(maps.Keys(d.secrets)) }

// StartSecrets names those of which a new value restarts it.
func (d *Description) StartSecrets() []string { return spec.SortedSet(d.startSecrets) }

// Describe returns previous itself if nothing that it was made from has changed.
func (w *World) Describe(d spec.Daemon, previous *Description) *Description {
	if previous != nil && w.holds(previous, d) {
		return previous
	}
	r := w.newRenderer(d)
	g := w.services[d.Service].revisions[d.Revision]
	p := spec.Process{
		Command: r.argv("command", g.Command), Env: r.env(g), User: g.User, Artifacts: g.Artifacts, DataDir: r.data.DataDir,
		ReloadSignal: g.ReloadSignal, Stop: g.Stop, Limits: g.Limits, Stateful: g.Stateful, Health: r.health(g.Health),
	}
	r.startSecrets = r.usedSecrets
	for _, f := range g.Files {
		r.usedSecrets = nil
		file := spec.File{Path: f.Path, Content: r.text("file "+f.Path, f.Content, true), Mode: cmp.Or(f.Mode, 0o644), Owner: g.User, OnChange: f.OnChange}
		if len(r.usedSecrets) > 0 {
			file.Mode &= 0o700
		}
		if f.OnChange == "" {
			r.startSecrets = append(r.startSecrets, r.usedSecrets...)
		}
		p.Files = append(p.Files, file)
	}
	r.Process = p
	return r.Description
}

func (w *World) holds(made *Description, d spec.Daemon) bool {
	if made.Err != nil || made.daemon != d || !looksAlike(made.host, w.hosts[d.Host]) || !maps.Equal(made.ports, w.services[d.Service].ports) {
		return false
	}
	for name, was := range made.members {
		if _, now := w.peersOf(name); now != was {
			return false
		}
	}
	for name, was := range made.secrets {
		if now, err := w.secret(name); err != nil || now != was {
			return false
		}
	}
	return true
}

// Hook renders one of the service's hooks for the daemon. It gets the daemon's environment.
func (w *World) Hook(d spec.Daemon, name string, argv []string) (spec.Hook, error) {
	r := w.newRenderer(d)
	hook := r.hook(name, argv)
	return hook, r.Err
}

func (r *renderer) hook(name string, argv []string) spec.Hook {
	return spec.Hook{Command: r.argv(name, argv), Env: r.env(r.world.services[r.daemon.Service].revisions[r.daemon.Revision])}
}

// renderer fills in a Description, and keeps its first error.
type renderer struct {
	*Description
	world       *World
	data        tmpl.Data
	usedSecrets []string
	rendered    int
}

func (w *World) newRenderer(d spec.Daemon) *renderer {
	r := &renderer{world: w, data: w.data(d)}
	r.Description = &Description{daemon: d, host: w.hosts[d.Host], ports: w.services[d.Service].ports, members: map[string]stamp{}, secrets: map[string]string{}}
	r.steps.Limit = maxSteps
	return r
}

func (r *renderer) membersOf(service string) (peers []tmpl.Member) {
	if _, known := r.members[service]; !known && len(r.members) > maxLookups {
		r.failf("its templates list the members of more than the limit of %d services", maxLookups)
		return nil
	} else if len(service) > maxLookupName {
		return nil // no service has such a name
	}
	peers, r.members[service] = r.world.peersOf(service)
	return peers
}

func (r *renderer) secret(name string) (value string, err error) {
	value, err = r.world.secret(name)
	r.secrets[name] = value
	if !slices.Contains(r.usedSecrets, name) {
		r.usedSecrets = append(r.usedSecrets, name)
	}
	return value, err
}

func (r *renderer) failf(format string, args ...any) {
	if r.Err == nil {
		r.Err = fmt.Errorf(format, args...)
	}
}

func (r *renderer) text(where, template string, allowSecrets bool) string {
	if r.data.Peers == nil && strings.Contains(template, "{{") && mayListPeers.MatchString(template) {
		r.data.Peers, r.data.Seeds = r.world.around(r.daemon)
		_, r.members[r.daemon.Service] = r.world.peersOf(r.daemon.Service)
	}
	lookups := tmpl.Lookups{Members: r.membersOf, Budget: &r.steps}
	if allowSecrets {
		lookups.Secret = r.secret
	}
	text, err := tmpl.Render(template, r.data, lookups)
	if err != nil {
		r.failf("%s: %w", where, err)
	}
	if r.rendered += len(text); r.rendered > maxRendered {
		r.failf("%s: its templates together produce more than the limit of %d MiB; use an artifact", where, maxRendered>>20)
		return ""
	}
	return text
}

// argument is text that a process is handed at its start.
func (r *renderer) argument(where, template string, allowSecrets bool) string {
	text := r.text(where, template, allowSecrets)
	if strings.ContainsRune(text, 0) || len(where)+len(text) > maxArgument {
		r.failf("%s: a process cannot be given a NUL character, or 128 KiB in one piece; use a file", where)
	}
	return text
}

func (r *renderer) argv(where string, templates []string) (argv []string) {
	for _, template := range templates {
		argv = append(argv, r.argument(where, template, false))
	}
	if len(argv) > 0 && (argv[0] == "" || argv[0][0] == '-') {
		r.failf("%s: %q is not a program", where, argv[0])
	}
	return argv
}

func (r *renderer) env(g spec.Generic) []spec.EnvVar {
	env := services.Target{Daemon: r.daemon, Host: r.world.hosts[r.daemon.Host]}.Env(r.data.DataDir)
	for _, name := range slices.Sorted(maps.Keys(g.Env)) {
		env = append(env, spec.EnvVar{Name: name, Value: r.argument("env "+name, g.Env[name], true)})
	}
	return env
}

// health takes a bare port for one on the host's address.
func (r *renderer) health(c spec.Check) spec.Check {
	c.Command = r.argv("health", c.Command)
	c.HTTP, c.TCP = r.text("health", c.HTTP, false), r.text("health", c.TCP, false)
	if port := strings.TrimPrefix(c.TCP, ":"); port != "" && strings.Trim(port, "0123456789") == "" {
		c.TCP = net.JoinHostPort(r.data.Host.Addr, port)
	}
	if _, port, _ := net.SplitHostPort(c.TCP); c.TCP != "" && !isPort(port) {
		r.failf("health: %q is neither PORT nor HOST:PORT", c.TCP)
	}
	if c.HTTP != "" && !isURL(c.HTTP) {
		r.failf("health: %q is not an http:// or https:// URL with a host and a port as hostport writes them", c.HTTP)
	}
	return c
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

func isURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && (u.Port() == "" || isPort(u.Port()))
}
