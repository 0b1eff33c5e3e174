package services

import (
	"encoding/json"
	"iter"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/yamlfile"
)

// ConfigOwner is the half of a Driver that deals with its config. Neither it nor the optional
// interfaces in this file do any I/O, and orchctl calls them too.
type ConfigOwner interface {
	// ZeroConfig returns the zero value of the driver's config type. The name that it gives is the driver's.
	ZeroConfig() spec.Config
	// ReadConfig reads a document of a spec file, and records each mistake at its position.
	// It returns nil if the document has no spec and needs one.
	ReadConfig(doc Document) spec.Config
}

// IDFinder is a Driver whose services need an ID.
type IDFinder interface {
	// FindID is asked about a document that has no service_id. It returns the ID that other fields imply, or why one has to be given.
	FindID(document yamlfile.Node) (string, error)
}

// Exporter is a Driver whose documents may have networks and config beside spec.
// Any other driver's config is exported under spec, as its JSON.
type Exporter interface {
	// Export returns what ReadConfig reads back as the same config.
	Export(config spec.Config) Exported
}

// Exported is a config as a document has it.
type Exported struct {
	Networks []string
	Options  map[string]string
	// Spec is nil if there is nothing to write under spec.
	Spec json.RawMessage
}

// Successor is a Driver that reads the spec files of another tool.
type Successor interface {
	// Predecessor names the tool and its types of service. A document of one that has no driver is unsupported, and so can be skipped.
	Predecessor() (tool string, types []string)
}

// Editor is a Driver whose services can be made and changed without a spec file.
type Editor interface {
	// EditConfig returns the service's config with an edit made, or what is wrong with the result. A new service has no config yet.
	// The edit is a JSON object of the driver's own, or nil. Making it twice is the same as making it once.
	EditConfig(svc spec.Service, edit json.RawMessage) (spec.Config, error)
}

// Validator is a Driver with rules that depend on the other services. It runs inside the write, so no two writes get around it.
type Validator interface {
	// Validate refuses a service that is about to be stored, or warns about it.
	Validate(p Proposal) (warnings []string, err error)
}

// RemovalChecker is a Driver whose services may not always be deleted. Like a Validator, it runs inside the write.
type RemovalChecker interface {
	// CheckRemoval gets the service with the flags of its deletion.
	CheckRemoval(p Proposal, acceptDowntime bool) error
}

// Proposal is a service as a write would store it.
type Proposal struct {
	Service spec.Service
	// Stored is the service before the write. For a new one it is zero.
	Stored spec.Service
	// HasDaemons is set if it had any before the write.
	HasDaemons bool
	// Services yields the services of every driver, this one as it is stored.
	Services iter.Seq[spec.Service]
}

// Advisor is a Driver whose daemons can affect daemons that orchd did not start.
type Advisor interface {
	// Advise says what the operator should know about a write, once it is planned.
	Advise(p Proposal, planned Planned) Advice
}

// Planned is what the planner and the driver's last observation add to a Proposal.
type Planned struct {
	// Grows is set if more daemons are wanted than before, whether or not there are hosts for them yet.
	Grows  bool
	DryRun bool
	// Tended is set if the service's Cluster has a service that stands for it, once the write is made.
	Tended bool
	// Foreign has the driver's daemons that orchd did not start, by name. It is nil if the driver could not tell.
	Foreign map[string]spec.Health
}

// Advice is for the operator. The write goes ahead only with a yes to its questions.
type Advice struct {
	Warnings  []string
	Questions []string
}
