package specfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
	"github.com/orchd/orchd/internal/yamlfile"
)

const (
	// A host's other daemons wait for a check and for a stop.
	maxCheckTimeout = 10 * time.Second
	maxStopTimeout  = time.Hour
)

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	portName   = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)
	signals    = []string{"HUP", "INT", "QUIT", "ABRT", "KILL", "USR1", "USR2", "ALRM", "TERM", "WINCH"}
)

// genericReader reads the spec of one generic service.
type genericReader struct {
	spec.Generic
	source Source
	steps  *tmpl.Budget
	// paths has those of the files and of the artifacts that are not unpacked.
	paths []string
}

func (r *reader) generic(n yamlfile.Node) *spec.Generic {
	g := &genericReader{source: r.source, steps: r.steps}
	// Templates are checked against the ports, wherever those stand.
	if ports, ok := n.Get("ports"); ok {
		limited(maxPorts, g.ports)(ports)
	}
	n.Map(yamlfile.Fields{
		"ports":         ignore,
		"command":       g.argv(&g.Command),
		"env":           g.env,
		"user":          checked(&g.User, inventory.ValidateUser),
		"files":         limited(maxFiles, g.files),
		"artifacts":     limited(maxArtifacts, g.artifacts),
		"reload_signal": signal(&g.ReloadSignal),
		"stop":          nested(yamlfile.Fields{"signal": signal(&g.Stop.Signal), "timeout": atMost(&g.Stop.Timeout, maxStopTimeout)}),
		"limits": nested(yamlfile.Fields{
			"open_files": number(&g.Limits.OpenFiles, 16, 1<<30), "memory": parsed(&g.Limits.Memory), "cpu": parsed(&g.Limits.CPU),
		}),
		"stateful": flag(&g.Stateful),
		"data_dir": func(v yamlfile.Node) { g.DataDir = readDataDir(v) },
		"health":   g.health,
		"hooks": nested(yamlfile.Fields{
			"before_add": g.argv(&g.Hooks.BeforeAdd), "before_remove": g.argv(&g.Hooks.BeforeRemove), "ok_to_stop": g.argv(&g.Hooks.OkToStop),
		}),
	})
	if len(g.Command) == 0 && n.IsMap() {
		n.Failf("command is missing")
	}
	return &g.Generic
}

// template returns the text as it is, once it has been tried.
func (g *genericReader) template(n yamlfile.Node, text string, allowSecrets bool) string {
	if uses := (tmpl.Uses{Budget: g.steps}); !g.steps.Exhausted() {
		n.Check(uses.Check(text, g.Ports, allowSecrets))
	}
	return text
}

func (g *genericReader) argv(into *[]string) field {
	return func(n yamlfile.Node) {
		for _, item := range n.Items() {
			*into = append(*into, g.template(item, withoutNUL(item, item.Literal()), false))
		}
		switch {
		case len(*into) == 0:
		case n.IsScalar() && strings.ContainsAny(n.Literal(), " \t\n"):
			n.Failf("no shell splits this; write a list such as [sleep, 60] or [sh, -c, \"…\"]")
		case (*into)[0] == "" && n.Items()[0].IsScalar() || strings.HasPrefix((*into)[0], "-"):
			n.Failf("%q is not a program", (*into)[0])
		}
	}
}

func withoutNUL(n yamlfile.Node, text string) string {
	if strings.ContainsRune(text, 0) {
		n.Failf("a process cannot be given a NUL character")
	}
	return text
}

func (g *genericReader) env(n yamlfile.Node) {
	n.Each(func(key, value yamlfile.Node) {
		name := key.Literal()
		if !identifier.MatchString(name) {
			key.Failf("%q is not a variable's name: use letters, digits and '_'", name)
		} else if slices.Contains(spec.ProvidedEnv, name) {
			key.Failf("%s is set by orchd", name)
		}
		if g.Env == nil {
			g.Env = map[string]string{}
		}
		g.Env[name] = g.template(value, withoutNUL(value, value.String()), true)
	})
}

func (g *genericReader) ports(n yamlfile.Node) {
	n.Each(func(key, value yamlfile.Node) {
		if !portName.MatchString(key.String()) {
			key.Failf("%q is not a port's name: use letters, digits, '_' and '-'", key.String())
		}
		if g.Ports == nil {
			g.Ports = map[string]int{}
		}
		g.Ports[key.String()] = value.Int(1, 65535)
	})
}

func (g *genericReader) health(n yamlfile.Node) {
	h := &g.Health
	n.Map(yamlfile.Fields{
		"http": func(v yamlfile.Node) {
			h.HTTP = g.template(v, strings.TrimSpace(v.String()), false)
			if v.IsScalar() && !slices.ContainsFunc([]string{"http://", "https://", "{{"}, func(start string) bool { return strings.HasPrefix(h.HTTP, start) }) {
				v.Failf("%q is not an http:// or https:// URL", h.HTTP)
			}
		},
		"tcp":     func(v yamlfile.Node) { h.TCP = g.template(v, strings.TrimSpace(v.String()), false) },
		"command": g.argv(&h.Command),
		"timeout": atMost(&h.Timeout, maxCheckTimeout),
	})
	if h.HTTP != "" && h.TCP != "" || len(h.Command) > 0 && h.HTTP+h.TCP != "" {
		n.Check(errors.New("give only one of http, tcp and command"))
	} else if h.Timeout != 0 && !h.Given() {
		n.Failf("give one of http, tcp and command")
	}
}

func signal(into *string) field {
	return checked(into, func(given string) error {
		if *into = strings.TrimPrefix(strings.ToUpper(given), "SIG"); !slices.Contains(signals, *into) {
			return fmt.Errorf("%q is not one of %s", given, strings.Join(signals, ", "))
		}
		return nil
	})
}

func atMost(into *spec.Duration, limit time.Duration) field {
	return func(n yamlfile.Node) {
		if positive(into)(n); time.Duration(*into) > limit {
			n.Failf("it may be at most %v", limit)
		}
	}
}
