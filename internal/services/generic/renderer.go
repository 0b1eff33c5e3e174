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
)

// mayListPeers errs toward yes: it finds the two fields, and any dot or $ that could stand for all of the data.
// A daemon whose templates have none is not rendered again each time that its service grows.
var mayListPeers = regexp.MustCompile(`Peers|Seeds|[.$]([^A-Za-z0-9{]|$)`)

// renderer executes one daemon's templates, and keeps the first error.
type renderer struct {
	scope       *services.Scope
	data        tmpl.Data
	err         error
	usedSecrets []string
	// rendered counts the bytes so far.
	rendered int
}

func newRenderer(scope *services.Scope) *renderer {
	scope.Steps.Limit = scope.Steps.Spent + maxSteps
	config := configOf(scope.Service)
	dataDir := cmp.Or(config.Image.Data, scope.DataDir()) // as the daemon sees it
	data := tmpl.Data{Member: scope.Self(), Dir: scope.Dir(), DataDir: dataDir, Bootstrap: scope.Daemon.Bootstrap}
	if config.HookOf != "" {
		data.Service, data.Ports = config.HookOf, config.Ports
	}
	return &renderer{scope: scope, data: data}
}

// findPeers gives a before_rollout those of its service. Before the first deploy there are none, and it stands alone.
func (r *renderer) findPeers() (peers, seeds []tmpl.Member) {
	if r.data.Service == r.scope.Daemon.Service {
		return r.scope.Peers()
	}
	if peers, seeds = r.scope.PeersOf(r.data.Service); len(peers) > 0 {
		return peers, seeds
	}
	alone := []tmpl.Member{r.data.Member}
	return alone, alone
}

// listing turns one of the scope's lists into a template's function.
func (r *renderer) listing(list func(service string) ([]tmpl.Member, error)) func(string) []tmpl.Member {
	return func(service string) []tmpl.Member {
		members, err := list(service)
		if err != nil {
			r.failf("%w", err)
		}
		return members
	}
}

func (r *renderer) secret(name string) (string, error) {
	if !slices.Contains(r.usedSecrets, name) {
		r.usedSecrets = append(r.usedSecrets, name)
	}
	return r.scope.Secret(name)
}

// takeUsedSecrets names those that templates have used since the last call.
func (r *renderer) takeUsedSecrets() []string {
	used := r.usedSecrets
	r.usedSecrets = nil
	return used
}

func (r *renderer) failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *renderer) text(where, template string, allowSecrets bool) string {
	if r.data.Peers == nil && strings.Contains(template, "{{") && mayListPeers.MatchString(template) {
		r.data.Peers, r.data.Seeds = r.findPeers()
	}
	lookups := tmpl.Lookups{Members: r.listing(r.scope.Members), Ready: r.listing(r.scope.Ready), Budget: &r.scope.Steps}
	if allowSecrets {
		lookups.Secret = r.secret
	}
	text, err := tmpl.Render(template, r.data, lookups)
	if err != nil {
		r.failf("%s: %w", where, err)
	}
	r.rendered += len(text)
	if r.rendered > maxRendered {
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

func (r *renderer) arguments(where string, templates []string) (arguments []string) {
	for _, template := range templates {
		arguments = append(arguments, r.argument(where, template, false))
	}
	return arguments
}

func (r *renderer) argv(where string, templates []string) []string {
	argv := r.arguments(where, templates)
	if len(argv) > 0 && (argv[0] == "" || argv[0][0] == '-') {
		r.failf("%s: %q is not a program", where, argv[0])
	}
	return argv
}

func (r *renderer) env(g Config) []spec.EnvVar {
	env := r.scope.Env(r.data.DataDir)
	for i := range env {
		if env[i].Name == "ORCH_SERVICE" {
			env[i].Value = r.data.Service
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.Env)) {
		env = append(env, spec.EnvVar{Name: name, Value: r.argument("env "+name, g.Env[name], true)})
	}
	return env
}

// health takes a bare port for one on the host's address.
func (r *renderer) health(c spec.Check) spec.Check {
	c.Command = r.argv("health", c.Command)
	c.HTTP = r.text("health", c.HTTP, false)
	c.TCP = r.text("health", c.TCP, false)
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
