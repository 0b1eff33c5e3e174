package services

import (
	"strconv"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// Target is a daemon on its host.
type Target struct {
	Daemon spec.Daemon
	Host   inventory.Host
	// Process is what Render has returned for it. Only Provision gets one.
	Process spec.Process
}

// Dir is its folder on the host.
func (t Target) Dir() string { return t.Daemon.Dir(t.Host) }

// Env is what every daemon is told about itself.
func (t Target) Env(dataDir string) []spec.EnvVar {
	return []spec.EnvVar{
		{Name: "ORCH_SERVICE", Value: t.Daemon.Service},
		{Name: "ORCH_DAEMON", Value: t.Daemon.Name},
		{Name: "ORCH_ORDINAL", Value: strconv.Itoa(t.Daemon.Ordinal)},
		{Name: "ORCH_HOST", Value: t.Host.Name},
		{Name: "ORCH_ADDR", Value: t.Host.Addr},
		{Name: "ORCH_RACK", Value: t.Host.RackID().Name},
		{Name: "ORCH_DATACENTER", Value: t.Host.Datacenter},
		{Name: "ORCH_DATA_DIR", Value: dataDir},
	}
}
