// Package servicestest has the drivers of a made-up cluster, for the core's tests. They do no I/O.
// A test embeds one to give it further capabilities.
package servicestest

import (
	"errors"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/yamlfile"
)

// The types of service.
const (
	// Yard stands for the cluster, and has no daemons.
	Yard = "yard"
	// Keeper daemons form its quorum, and get their data from each other.
	Keeper = "keeper"
	// Shelf daemons are placed by their driver.
	Shelf = "shelf"
	// Door daemons are stateless.
	Door = "door"
)

// Register makes the drivers known. A package's tests call it once.
func Register() {
	for _, kind := range []string{Yard, Keeper, Shelf, Door} {
		services.Register(Driver{Kind: kind})
	}
}

// Config is that of any of the types. A spec file may set its secret.
type Config struct {
	Kind   string `json:"kind"`
	Secret string `json:"secret,omitempty"`
}

// Driver implements spec.Config.
func (c Config) Driver() string { return c.Kind }

// Traits implements spec.Config.
func (c Config) Traits() spec.Traits {
	t := spec.Traits{Cluster: Yard, DefaultCount: 1, StopCheck: spec.CheckWholeSet}
	switch c.Kind {
	case Yard, Shelf:
		t.PlacedByDriver = "its driver places its daemons"
	case Keeper:
		t.Stateful, t.CopiesData = true, true
		t.NamedAfterHost, t.Vital = true, true
	}
	return t
}

// Secrets implements spec.SecretConfig.
func (c Config) Secrets() []string {
	if c.Secret == "" {
		return nil
	}
	return []string{c.Secret}
}

// Driver is that of one of the types.
type Driver struct{ Kind string }

// ZeroConfig implements services.Driver.
func (d Driver) ZeroConfig() spec.Config { return Config{Kind: d.Kind} }

// ReadConfig implements services.Driver.
func (d Driver) ReadConfig(doc services.Document) spec.Config {
	c := Config{Kind: d.Kind}
	doc.Read(yamlfile.Fields{"spec": func(n yamlfile.Node) { n.Map(yamlfile.Fields{"secret": field.Text(&c.Secret)}) }})
	return c
}

// Render implements services.Driver.
func (Driver) Render(*services.Scope) (spec.Process, error) { return spec.Process{}, nil }

// CheckRemoval implements services.RemovalChecker. Keepers go only if downtime is accepted or their data is purged.
func (d Driver) CheckRemoval(p services.Proposal, acceptDowntime bool) error {
	if d.Kind == Keeper && p.HasDaemons && !acceptDowntime && !p.Service.Purge {
		return errors.New("the yard needs its keepers")
	}
	return nil
}
