package control

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// Secret describes a secret, without its value.
type Secret struct {
	Name    string
	Version int
	Updated time.Time
	// UsedBy has the services whose daemons use it, or would after a rollback.
	UsedBy []string
}

// Secrets lists them by name.
func Secrets(state store.State) (secrets []Secret) {
	users := secretUsers(state)
	for s := range state.Secrets.All() {
		secrets = append(secrets, Secret{Name: s.Name, Version: s.Version, Updated: s.Updated, UsedBy: users[s.Name]})
	}
	return secrets
}

// secretUsers has Secret.UsedBy for each secret's name.
func secretUsers(state store.State) map[string][]string {
	type revisionID struct {
		service string
		number  int
	}
	running := map[revisionID]bool{}
	for d := range state.Daemons.All() {
		running[revisionID{d.Service, d.Revision}] = true
	}
	users := map[string][]string{}
	for svc := range state.Services.All() {
		used := svc.Secrets()
		for _, r := range state.RevisionsOf(svc.Name()) {
			if r.Number == svc.Good || running[revisionID{svc.Name(), r.Number}] {
				used = append(used, svc.Running(r).Secrets()...)
			}
		}
		for _, name := range spec.SortedSet(used) {
			users[name] = append(users[name], svc.Name())
		}
	}
	return users
}

// SetSecretRequest gives a secret a value.
type SetSecretRequest struct {
	Name  string
	Value []byte
	// NoRestart leaves the daemons that need a restart for the value running, as stale.
	NoRestart bool
}

// secretRollout says which daemons a write of a secret restarts, of those that read it only at their start.
type secretRollout int

const (
	restartNone secretRollout = iota
	// restartIfNew is for a spec with an inline secret. Applying that again unchanged stops nothing.
	restartIfNew
	// restartIfStale also makes up for an earlier write of the same value that restarted none.
	restartIfStale
)

// SetSecret stores a secret, and restarts through the gate the daemons that read it only at their start.
func (c *Control) SetSecret(ctx context.Context, caller Caller, opts Options, req SetSecretRequest) (Result, error) {
	rollout := restartIfStale
	if req.NoRestart {
		rollout = restartNone
	}
	return c.change(ctx, caller, opts, func(tx *transaction) error {
		tx.subject = req.Name
		return tx.setSecret(req.Name, req.Value, rollout)
	})
}

func (tx *transaction) setSecret(name string, value []byte, rollout secretRollout) error {
	if len(value) == 0 || len(value) > spec.MaxSecret {
		return invalidf("secret %s has %d bytes, not 1 to %d", name, len(value), spec.MaxSecret)
	}
	key, err := tx.sealingKey()
	if err != nil {
		return err
	}
	isNew := tx.SetSecret(tx.now, key, name, value)
	if isNew {
		tx.record(store.Event{Type: "SecretSet", Message: name})
	}
	tx.watchSecretUsers(name)
	if rollout == restartIfNew && !isNew {
		return nil
	}
	stale := tx.servicesStartedWithOtherValue(name)
	switch {
	case rollout != restartNone:
		tx.restartForSecret(name, stale)
	case len(stale) > 0:
		tx.warnf("the daemons of %s are stale until they restart, as with orchctl service restart", strings.Join(stale, ", "))
	}
	return nil
}

// restartForSecret leaves an unmanaged service to its operator.
func (tx *transaction) restartForSecret(name string, users []string) {
	for _, service := range users {
		svc, _ := tx.Services.Get(service)
		if svc.Unmanaged {
			tx.warnf("%s is unmanaged, so its daemons are stale until orchctl service restart %[1]s", service)
			continue
		}
		tx.restartService(svc, "every daemon, for the new value of secret "+name)
	}
}

// watchSecretUsers is also for a value that is set again, whose caller then waits for what the first time set going.
func (tx *transaction) watchSecretUsers(name string) {
	tx.services = append(tx.services, secretUsers(*tx.State)[name]...)
	// A template may work out a secret's name, which then shows only in what the daemon was given.
	for d := range tx.Daemons.All() {
		if slices.Contains(tx.facts.Daemon(d).Secrets, name) && !slices.Contains(tx.services, d.Service) {
			tx.services = append(tx.services, d.Service)
		}
	}
}

// servicesStartedWithOtherValue lists those with a daemon that takes a restart to get the secret's value, and has none coming.
func (tx *transaction) servicesStartedWithOtherValue(name string) (stale []string) {
	observed, _ := tx.view.State.Secrets.Get(name)
	current, _ := tx.Secrets.Get(name)
	// A daemon is also outdated once its host has another address or rack, and an observation does not tell the causes apart.
	hadOtherValue := current.Version > 1
	for d := range tx.Daemons.All() {
		seen := tx.facts.Daemon(d)
		if !slices.Contains(seen.StartSecrets, name) || d.Going() {
			continue
		}
		svc, _ := tx.Services.Get(d.Service)
		behind := current.Version != observed.Version || seen.InputsChanged && hadOtherValue
		restartComing := d.RestartRequest != svc.RestartRequest
		if behind && !restartComing {
			stale = append(stale, d.Service)
		}
	}
	return spec.SortedSet(stale)
}

// RemoveSecret deletes a secret that nothing uses.
func (c *Control) RemoveSecret(ctx context.Context, caller Caller, opts Options, name string) (Result, error) {
	return c.change(ctx, caller, opts, func(tx *transaction) error {
		if _, exists := tx.Secrets.Get(name); !exists {
			return notFound("secret", name, tx.Secrets.Keys())
		}
		if users := secretUsers(*tx.State)[name]; len(users) > 0 {
			return invalidf("secret %s is used by %s", name, strings.Join(users, ", "))
		}
		tx.subject = name
		tx.Secrets.Delete(name)
		tx.record(store.Event{Type: "SecretRemoved", Message: name})
		return nil
	})
}
