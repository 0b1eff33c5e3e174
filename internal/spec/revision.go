package spec

import (
	"fmt"
	"time"
)

// Revision is what daemons run or have run.
type Revision struct {
	Service string `json:"service"`
	Number  int    `json:"number"`
	// Config is as Service.RevisionConfig returns it. The store encodes it.
	Config  Config    `json:"-"`
	Created time.Time `json:"created"`
	By      string    `json:"by"`
	// Good is when a rollout of it last ended with every daemon ready.
	Good time.Time   `json:"good,omitzero"`
	Hook HookOutcome `json:"hook,omitempty" since:"2"`
	// Failure is why it last failed.
	Failure string `json:"failure,omitempty"`
}

// Key is the revision's identity in the store.
func (r Revision) Key() string { return fmt.Sprintf("%s/%010d", r.Service, r.Number) }

// RevisionConfig returns the part of the service's config that makes a revision.
func (s Service) RevisionConfig() Config { return withLive(s.Config, nil) }

// Running returns the service as of the revision. The live fields of its config stay as they are now.
func (s Service) Running(r Revision) Service {
	s.Config = withLive(r.Config, s.Config)
	s.Revision = r.Number
	return s
}

func withLive(config, other Config) Config {
	if live, ok := config.(LiveConfig); ok {
		return live.WithLive(other)
	}
	return config
}
