package apiv1

import (
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// Storage is a storage cluster's health and capacity.
type Storage struct {
	Service  string     `json:"service" doc:"The service that stands for the cluster."`
	Grade    spec.Grade `json:"grade" enum:"ok,warning,error,unknown"`
	Health   string     `json:"health,omitempty" doc:"The cluster's own word for the grade, unless that is unknown."`
	Observed time.Time  `json:"observed,omitzero" doc:"When the cluster was asked. The map leaves it out."`
	Disks
	Racks []StorageRack `json:"racks" doc:"Those that have disks."`
}

// StorageRack is a storage cluster's disks in one rack.
type StorageRack struct {
	Name string `json:"name" doc:"RACK, or DATACENTER/RACK."`
	Disks
}

// Disks sums up those of a storage cluster, or of one of its racks.
type Disks struct {
	Count      int   `json:"disks"`
	Up         int   `json:"disks_up"`
	UsedBytes  int64 `json:"used_bytes" doc:"Raw, so every copy counts. The map has it rounded."`
	TotalBytes int64 `json:"total_bytes" doc:"Raw. It is 0 while the grade is unknown."`
}
