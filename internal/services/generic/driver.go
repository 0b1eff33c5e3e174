// Package generic is the driver of services whose spec gives a command, with templates for its arguments and files.
package generic

import (
	"cmp"
	"context"
	"errors"
	"path"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// Driver renders a spec's templates, and runs its hooks for joining, leaving and the gate.
type Driver struct{}

var (
	_ services.Joiner       = Driver{}
	_ services.StopChecker  = Driver{}
	_ services.Verifier     = Driver{}
	_ services.Format1Codec = Driver{}

	_ spec.LiveConfig       = Config{}
	_ spec.ReloadableConfig = Config{}
	_ spec.HookConfig       = Config{}
	_ spec.SecretConfig     = Config{}
)

// Render implements services.Driver.
func (Driver) Render(scope *services.Scope) (spec.Process, error) {
	g := configOf(scope.Service)
	r := newRenderer(scope)
	p := spec.Process{
		Command: r.argv("command", g.Command), Env: r.env(g), User: g.User, Artifacts: g.Artifacts, DataDir: scope.DataDir(),
		ReloadSignal: g.ReloadSignal, Stop: g.Stop.Stop, Limits: g.Limits, Stateful: g.Stateful, Health: r.health(g.Health.Check),
		Validate: r.argv("validate", g.Validate),
		Sysctls:  g.Requires.Sysctls, Privileges: spec.Privileges{Capabilities: g.Capabilities, Groups: g.Groups, Strict: g.isStrict()},
		Container: spec.Container{Image: g.Image.Image, Args: r.arguments("args", g.Args), WorkingDir: g.WorkingDir, DataPath: g.Image.Data},
	}
	scope.ReadsAtStart(r.takeUsedSecrets()...)
	for _, f := range g.Files {
		r.addFile(&p, f)
	}
	return p, r.err
}

// imageFiles is where a daemon's folder has the files whose path is in its image.
const imageFiles = spec.OwnFolder + "-files"

func (r *renderer) addFile(p *spec.Process, f FileTemplate) {
	content := r.text("file "+f.Path, f.Content, true)
	file := spec.File{Path: f.Path, Content: content, Mode: cmp.Or(f.Mode, 0o644), Owner: cmp.Or(f.Owner, p.User), OnChange: f.OnChange}
	secrets := r.takeUsedSecrets()
	if len(secrets) > 0 {
		file.Mode &= 0o700
	}
	if f.Once {
		p.OnceFiles = append(p.OnceFiles, file)
		return
	}
	if f.OnChange == "" {
		r.scope.ReadsAtStart(secrets...)
	}
	if path.IsAbs(f.Path) {
		file.Path = imageFiles + f.Path
		p.Container.Links = append(p.Container.Links, spec.Link{Path: f.Path, Target: path.Join(r.data.Dir, file.Path)})
	}
	p.Files = append(p.Files, file)
}

// Verify implements services.Verifier. It renders the hooks.
func (Driver) Verify(scope *services.Scope) error {
	for _, hook := range configOf(scope.Service).Hooks.All() {
		if len(hook.Command) == 0 {
			continue
		}
		if _, err := renderHook(scope, hook); err != nil {
			return err
		}
	}
	return nil
}

// Mentions implements services.Verifier.
func (Driver) Mentions(svc spec.Service) []string { return configOf(svc).uses().Services }

// Join implements services.Joiner.
func (Driver) Join(ctx context.Context, _ services.Fleet, m services.Member) error {
	return runHook(ctx, m, "before_add")
}

// Leave implements services.Joiner.
func (Driver) Leave(ctx context.Context, _ services.Fleet, m services.Member) error {
	return runHook(ctx, m, "before_remove")
}

// OkToStop implements services.StopChecker.
func (Driver) OkToStop(ctx context.Context, _ services.Fleet, members []services.Member) error {
	for _, m := range members {
		if err := runHook(ctx, m, "ok_to_stop"); err != nil {
			return err
		}
	}
	return nil
}

func runHook(ctx context.Context, m services.Member, name string) error {
	if m.Site == nil {
		return errors.New(name + " needs its host, or a ready peer")
	}
	scope := m.World.Scope(m.Daemon)
	for _, hook := range configOf(scope.Service).Hooks.All() {
		if hook.Name != name || len(hook.Command) == 0 {
			continue
		}
		command, err := renderHook(scope, hook)
		if err != nil {
			return scope.CannotRender(err)
		}
		return m.Site.Run(ctx, name, command)
	}
	return nil
}

// renderHook gives the hook the daemon's environment.
func renderHook(scope *services.Scope, hook NamedHook) (spec.Hook, error) {
	r := newRenderer(scope)
	rendered := spec.Hook{Command: r.argv(hook.Name, hook.Command), Env: r.env(configOf(scope.Service))}
	return rendered, r.err
}
