package generic

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/spec/tmpl"
	"github.com/orchd/orchd/internal/yamlfile"
)

// These hold for a spec that is being read, and so never for what is stored already. docs/limits.md lists them.
const (
	maxFiles     = 256
	maxArtifacts = 64
	maxPorts     = 64
	maxPath      = 1024

	// A host's other daemons wait for a check and for a stop.
	maxCheckTimeout = 10 * time.Second
	maxStopTimeout  = time.Hour
)

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// No shell comes between orchd and an image, and some images have settings such as discovery.type.
	imageVariable = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)
	portName      = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)
)

// reader reads the spec of one service.
type reader struct {
	Config
	doc services.Document
	// paths has those of the files and of the artifacts that are not unpacked, and oncePaths those in the data folder.
	paths, oncePaths []string
	// hasImage is set even if the image cannot be read.
	hasImage bool
}

// ReadConfig implements services.Driver.
func (Driver) ReadConfig(doc services.Document) (config spec.Config) {
	doc.Read(yamlfile.Fields{"spec": func(n yamlfile.Node) {
		r := &reader{doc: doc}
		r.spec(n)
		config = r.Config
	}})
	return config
}

func belongsBesideSpec(v yamlfile.Node) { v.Failf("it belongs one level up, beside spec") }

func (r *reader) spec(n yamlfile.Node) {
	// Templates are checked against the ports, wherever those stand.
	if ports, ok := n.Get("ports"); ok {
		field.Limited(maxPorts, r.ports)(ports)
	}
	_, r.hasImage = n.Get("image")
	n.Map(yamlfile.Fields{
		"ports":         field.Ignore,
		"command":       r.argv(&r.Command),
		"env":           r.env,
		"user":          field.Checked(&r.User, r.validateUser),
		"files":         field.Limited(maxFiles, r.files),
		"artifacts":     field.Limited(maxArtifacts, r.artifacts),
		"reload_signal": signal(&r.ReloadSignal),
		"stop":          r.stop,
		"validate":      r.argv(&r.Validate),
		"limits": field.Nested(yamlfile.Fields{
			"open_files": field.Number(&r.Limits.OpenFiles, 16, 1<<30), "memory": field.Parsed(&r.Limits.Memory), "cpu": field.Parsed(&r.Limits.CPU),
		}),
		"stateful":     field.Flag(&r.Stateful),
		"data_dir":     func(v yamlfile.Node) { r.DataDir = readBelowRoot(v) },
		"health":       r.health,
		"requires":     r.requires,
		"resources":    field.Resources(&r.Resources),
		"capabilities": r.capabilities,
		"groups":       sortedNames(&r.Groups, maxGroups, validateGroup),
		"isolation":    func(v yamlfile.Node) { r.Isolation = Isolation(v.OneOf(string(Strict), string(None))) },
		"image":        r.image,
		"entrypoint":   func(v yamlfile.Node) { v.Failf("write command, which replaces an image's entrypoint") },
		"volumes":      func(v yamlfile.Node) { v.Failf("a daemon has one data folder; image.data says where an image has it") },
		"after":        belongsBesideSpec,
		"job":          belongsBesideSpec,
		"update":       belongsBesideSpec,
		"args":         r.onlyWithImage(r.args),
		"working_dir":  r.onlyWithImage(func(v yamlfile.Node) { r.WorkingDir = readAbsolute(v) }),
		"hooks": field.Nested(yamlfile.Fields{
			"before_add": r.argv(&r.Hooks.BeforeAdd), "before_remove": r.argv(&r.Hooks.BeforeRemove), "ok_to_stop": r.argv(&r.Hooks.OkToStop),
			"before_rollout": r.argv(&r.Hooks.BeforeRollout),
		}),
	})
	if len(r.Command) == 0 && !r.hasImage && n.IsMap() {
		n.Failf("command is missing")
	}
	r.checkImage(n)
	// To spell out the default is no new revision.
	if r.Isolation == r.defaultIsolation() {
		r.Isolation = ""
	}
}

// template returns the text as it is, once it has been tried.
func (r *reader) template(n yamlfile.Node, text string, allowSecrets bool) string {
	n.Check(r.checkTemplate(text, allowSecrets))
	return text
}

func (r *reader) checkTemplate(text string, allowSecrets bool) error {
	uses := tmpl.Uses{Budget: r.doc.TemplateBudget()}
	if uses.Budget.Exhausted() {
		return nil
	}
	return uses.Check(text, r.Ports, allowSecrets)
}

func (r *reader) arguments(n yamlfile.Node) (templates []string) {
	for _, item := range n.Items() {
		templates = append(templates, r.template(item, withoutNUL(item, item.Literal()), false))
	}
	return templates
}

func (r *reader) argv(into *[]string) field.Reader {
	return func(n yamlfile.Node) {
		*into = r.arguments(n)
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

func (r *reader) env(n yamlfile.Node) {
	n.Each(func(key, value yamlfile.Node) {
		name := key.Literal()
		if !identifier.MatchString(name) && (!r.hasImage || !imageVariable.MatchString(name)) {
			key.Failf("%q is not a variable's name: use letters, digits and '_'", name)
		} else if slices.Contains(spec.ProvidedEnv, name) {
			key.Failf("%s is set by orchd", name)
		}
		if r.Env == nil {
			r.Env = map[string]string{}
		}
		r.Env[name] = r.template(value, withoutNUL(value, value.String()), true)
	})
}

func (r *reader) ports(n yamlfile.Node) {
	n.Each(func(key, value yamlfile.Node) {
		if !portName.MatchString(key.String()) {
			key.Failf("%q is not a port's name: use letters, digits, '_' and '-'", key.String())
		}
		if r.Ports == nil {
			r.Ports = map[string]int{}
		}
		r.Ports[key.String()] = value.Int(1, 65535)
	})
}

func (r *reader) stop(n yamlfile.Node) {
	n.Map(yamlfile.Fields{
		"signal":  signal(&r.Stop.Signal),
		"timeout": atMost(&r.Stop.Timeout, maxStopTimeout),
		"drain": func(v yamlfile.Node) {
			field.OptionalDuration(&r.Stop.Drain)(v)
			refuseAbove(v, *r.Stop.Drain, maxStopTimeout)
		},
	})
}

func (r *reader) health(n yamlfile.Node) {
	h := &r.Health
	n.Map(yamlfile.Fields{
		"http": func(v yamlfile.Node) {
			h.HTTP = r.template(v, strings.TrimSpace(v.String()), false)
			if v.IsScalar() && !slices.ContainsFunc([]string{"http://", "https://", "{{"}, func(start string) bool { return strings.HasPrefix(h.HTTP, start) }) {
				v.Failf("%q is not an http:// or https:// URL", h.HTTP)
			}
		},
		"tcp":           func(v yamlfile.Node) { h.TCP = r.template(v, strings.TrimSpace(v.String()), false) },
		"command":       r.argv(&h.Command),
		"timeout":       atMost(&h.Timeout, maxCheckTimeout),
		"restart_after": field.PositiveDuration(&h.RestartAfter),
	})
	if h.HTTP != "" && h.TCP != "" || len(h.Command) > 0 && h.HTTP+h.TCP != "" {
		n.Check(errors.New("give only one of http, tcp and command"))
	} else if (h.Timeout != 0 || h.RestartAfter != 0) && !h.Given() {
		n.Failf("give one of http, tcp and command")
	}
}

func signal(into *string) field.Reader {
	return field.Checked(into, func(given string) error {
		*into = strings.TrimPrefix(strings.ToUpper(given), "SIG")
		if !slices.Contains(spec.Signals, *into) {
			return fmt.Errorf("%q is not one of %s", given, strings.Join(spec.Signals, ", "))
		}
		return nil
	})
}

func atMost(into *spec.Duration, limit time.Duration) field.Reader {
	return func(n yamlfile.Node) {
		field.PositiveDuration(into)(n)
		refuseAbove(n, *into, limit)
	}
}

func refuseAbove(n yamlfile.Node, given spec.Duration, limit time.Duration) {
	if time.Duration(given) > limit {
		n.Failf("it may be at most %v", limit)
	}
}
