package spec

import "time"

// Storage is a storage cluster as its driver last saw it, for status, the web page and the metrics.
type Storage struct {
	// Service names the one that stands for the cluster.
	Service string
	Grade   Grade
	// Health is the cluster's own word for the grade. It is empty while that is unknown.
	Health string
	// Observed is when the cluster was asked. The reconciler fills it in.
	Observed time.Time
	// Capacity is raw: before any copies are taken into account.
	Capacity
	// Racks are those that have disks, in order of name.
	Racks []StorageRack
	// Problems need an operator, and Warnings do not.
	Problems []StorageProblem
	Warnings []string
}

// Grade is how well a storage cluster says that it is.
type Grade string

// The grades. A cluster that does not answer has GradeUnknown, and no capacity.
const (
	GradeOK      Grade = "ok"
	GradeWarning Grade = "warning"
	GradeError   Grade = "error"
	GradeUnknown Grade = "unknown"
)

// Capacity is in bytes.
type Capacity struct{ Used, Total int64 }

// StorageRack is the disks that hold a cluster's data in one rack.
type StorageRack struct {
	// Name is RACK, or DATACENTER/RACK.
	Name string
	// Disks counts them all, and Up those whose daemons all run.
	Disks, Up int
	Capacity
}

// StorageProblem is something that is wrong with a storage cluster, and what to run about it.
type StorageProblem struct{ Message, Next string }
