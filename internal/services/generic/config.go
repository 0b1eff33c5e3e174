package generic

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
)

// Config describes a daemon by its command. Its JSON is the shape of spec in a spec file, and
// docs/specs.md says what each field means.
type Config struct {
	Command      []string          `json:"command,omitempty"`
	Env          map[string]string `json:"env,omitempty"`
	User         string            `json:"user,omitempty"`
	Ports        map[string]int    `json:"ports,omitempty"`
	Files        []FileTemplate    `json:"files,omitempty"`
	Artifacts    []spec.Artifact   `json:"artifacts,omitempty"`
	ReloadSignal string            `json:"reload_signal,omitempty"`
	Stop         Stop              `json:"stop,omitzero"`
	Limits       spec.Limits       `json:"limits,omitzero"`
	Stateful     bool              `json:"stateful,omitempty"`
	DataDir      string            `json:"data_dir,omitempty"`
	Health       Health            `json:"health,omitzero"`
	Hooks        Hooks             `json:"hooks,omitzero"`

	Requires     spec.Requires      `json:"requires,omitzero" since:"2"`
	Resources    quantity.Resources `json:"resources,omitzero" since:"2"`
	Capabilities []string           `json:"capabilities,omitempty" since:"2"`
	Groups       []string           `json:"groups,omitempty" since:"2"`
	// Isolation is empty if it is the default.
	Isolation  Isolation `json:"isolation,omitempty" since:"2"`
	Image      Image     `json:"image,omitzero" since:"2"`
	Args       []string  `json:"args,omitempty" since:"2"`
	WorkingDir string    `json:"working_dir,omitempty" since:"2"`
	Validate   []string  `json:"validate,omitempty" since:"2"`
	// HookOf is in no spec file. It names the service whose before_rollout this config runs, and as whose member templates see the job.
	HookOf string `json:"hook_of,omitempty" since:"2"`
}

// Stop says how a daemon is stopped. Drain is no part of a revision.
type Stop struct {
	spec.Stop
	Drain *spec.Duration `json:"drain,omitempty" since:"2"`
}

// Health is a daemon's check. RestartAfter is no part of a revision.
type Health struct {
	spec.Check
	RestartAfter spec.Duration `json:"restart_after,omitempty" since:"2"`
}

// Isolation says how much of its host a daemon is left.
type Isolation string

// The choices. Strict is the default for an image, and otherwise None.
const (
	None   Isolation = "none"
	Strict Isolation = "strict"
)

// Image is the image that the daemons run in.
type Image struct {
	spec.Image
	// PlatformsOf repeats Ref, so that an export whose ref has been edited is pulled anew.
	PlatformsOf string `json:"platforms_of,omitempty"`
	// Data is a path in the image on which the data folder is mounted.
	Data string `json:"data,omitempty"`
}

// FileTemplate is a file in the daemon's folder, or with Once, in its data folder. An absolute Path is in the image.
type FileTemplate struct {
	Path     string        `json:"path"`
	Content  string        `json:"content"`
	Mode     spec.Mode     `json:"mode,omitempty"`
	OnChange spec.OnChange `json:"on_change,omitempty"`
	Owner    string        `json:"owner,omitempty" since:"2"`
	Once     bool          `json:"once,omitempty" since:"2"`
}

// Hooks are commands that run around a change of membership or of revision. They are no part of a revision.
type Hooks struct {
	BeforeAdd     []string `json:"before_add,omitempty"`
	BeforeRemove  []string `json:"before_remove,omitempty"`
	OkToStop      []string `json:"ok_to_stop,omitempty"`
	BeforeRollout []string `json:"before_rollout,omitempty" since:"2"`
}

// NamedHook is a hook with its key in a spec.
type NamedHook struct {
	Name    string
	Command []string
}

// All lists the hooks, given or not.
func (h Hooks) All() []NamedHook {
	return []NamedHook{
		{Name: "before_add", Command: h.BeforeAdd},
		{Name: "before_remove", Command: h.BeforeRemove},
		{Name: "ok_to_stop", Command: h.OkToStop},
		{Name: "before_rollout", Command: h.BeforeRollout},
	}
}

func configOf(svc spec.Service) Config { return spec.ConfigAs[Config](svc.Config) }

// ZeroConfig implements services.Driver.
func (Driver) ZeroConfig() spec.Config { return Config{} }

// Driver implements spec.Config.
func (Config) Driver() string { return spec.GenericDriver }

// Traits implements spec.Config.
func (c Config) Traits() spec.Traits {
	t := spec.Traits{
		Program: c.program(), Ports: c.Ports, Artifacts: c.Artifacts, Limits: c.Limits, DefaultCount: 1, SelfContained: true,
		Stateful: c.Stateful, DataDir: c.DataDir, Deadline: 2 * time.Minute,
		Requires: c.Requires, Image: c.Image.Image, NeedsSystemd: c.needsSystemd(), Resources: c.Resources,
		RestartAfter: time.Duration(c.Health.RestartAfter), Drain: c.Stop.Drain, BeforeRollout: len(c.Hooks.BeforeRollout) > 0,
	}
	if c.HookOf != "" {
		// The ports are there for its templates. It runs beside a daemon that listens on them.
		t.Ports = nil
	}
	t.HasRestartFiles = slices.ContainsFunc(c.Files, func(f FileTemplate) bool { return f.OnChange == spec.Restart })
	if len(c.Hooks.BeforeAdd) > 0 {
		t.JoinStep = "before_add"
	}
	if len(c.Hooks.BeforeRemove) > 0 {
		t.LeaveStep = "before_remove"
	}
	if len(c.Hooks.OkToStop) > 0 {
		t.StopCheck = spec.CheckEachStop
	}
	return t
}

// WithLive implements spec.LiveConfig.
func (c Config) WithLive(other spec.Config) spec.Config {
	live := spec.ConfigAs[Config](other)
	c.Hooks = live.Hooks
	c.Resources = live.Resources
	c.Stop.Drain = live.Stop.Drain
	c.Health.RestartAfter = live.Health.RestartAfter
	return c
}

// ForBeforeRollout implements spec.HookConfig. The job gets an empty data folder of its own, and reserves nothing.
func (c Config) ForBeforeRollout(service string) spec.Config {
	c.HookOf = service
	c.Command, c.Args = c.Hooks.BeforeRollout, nil
	c.Hooks, c.Health, c.Stop.Drain = Hooks{}, Health{}, nil
	// It may need what the hook is about to do, or the data folder.
	c.Validate = nil
	c.Stateful, c.DataDir = false, ""
	c.Resources = quantity.Resources{}
	return c
}

// ReloadsTo implements spec.ReloadableConfig.
func (c Config) ReloadsTo(other spec.Config) bool {
	return reflect.DeepEqual(c.withoutReloadable(), spec.ConfigAs[Config](other).withoutReloadable())
}

// withoutReloadable leaves what a process takes in only at its start.
func (c Config) withoutReloadable() Config {
	c.Validate = nil
	c.Files = slices.Clone(c.Files)
	for i, f := range c.Files {
		if f.OnChange == spec.Reload {
			c.Files[i] = FileTemplate{Path: f.Path, OnChange: f.OnChange}
		}
	}
	return c
}

func (c Config) defaultIsolation() Isolation {
	if c.Image.IsZero() {
		return None
	}
	return Strict
}

func (c Config) isStrict() bool { return cmp.Or(c.Isolation, c.defaultIsolation()) == Strict }

func (c Config) needsSystemd() string {
	switch {
	case !c.Image.IsZero():
		return "image"
	case c.isStrict():
		return "isolation: strict"
	case len(c.Capabilities) > 0:
		return "capabilities"
	case len(c.Groups) > 0:
		return "groups"
	}
	return ""
}

// program is what a host has to have for the command, if that can be told from the spec.
func (c Config) program() string {
	if _, ownPath := c.Env["PATH"]; ownPath || !c.Image.IsZero() || len(c.Command) == 0 || strings.Contains(c.Command[0], "{{") {
		return ""
	}
	if program := c.Command[0]; path.IsAbs(program) || !strings.Contains(program, "/") {
		return program
	}
	return ""
}
