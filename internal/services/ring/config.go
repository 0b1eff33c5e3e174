// Package ring is an example of a driver, which orchd does not come with. The tests of package dev register and run it.
//
// Its daemons form a cluster that issues keys, admits members one at a time, and has a say in every stop.
// A folder on the server stands in for that cluster's API.
package ring

import (
	"errors"
	"path"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/yamlfile"
)

// Config is what stands under spec in a ring's spec file.
type Config struct {
	// Records is the folder that stands in for the cluster.
	Records string `json:"records"`
	// Version is what the daemons run.
	Version string `json:"version"`
	// Quorum is how many members have to stay up. Only OkToStop reads it, so a change restarts nothing.
	Quorum int `json:"quorum,omitempty"`
}

func configOf(svc spec.Service) Config { return spec.ConfigAs[Config](svc.Config) }

// Driver implements spec.Config.
func (Config) Driver() string { return "ring" }

// Traits implements spec.Config.
func (Config) Traits() spec.Traits {
	return spec.Traits{
		Program: "sh", DefaultCount: 3, Deadline: time.Minute,
		JoinStep: "join", LeaveStep: "leave", StopCheck: spec.CheckEachStop,
	}
}

// WithLive implements spec.LiveConfig.
func (c Config) WithLive(other spec.Config) spec.Config {
	c.Quorum = spec.ConfigAs[Config](other).Quorum
	return c
}

// ZeroConfig implements services.Driver.
func (Driver) ZeroConfig() spec.Config { return Config{} }

// ReadConfig implements services.Driver.
func (Driver) ReadConfig(doc services.Document) (config spec.Config) {
	doc.Read(yamlfile.Fields{"spec": func(n yamlfile.Node) {
		c := Config{Version: "1"}
		n.Map(yamlfile.Fields{
			"records": field.Checked(&c.Records, checkAbsolute),
			"version": field.Text(&c.Version),
			"quorum":  field.Number(&c.Quorum, 0, spec.MaxCount),
		})
		field.Require(n, "records")
		config = c
	}})
	return config
}

func checkAbsolute(folder string) error {
	if !path.IsAbs(folder) {
		return errors.New("it has to be an absolute path")
	}
	return nil
}
