package api

import (
	"github.com/orchd/orchd/internal/control"
)

// NameParam is the name in a route's path.
type NameParam struct {
	Name string `path:"name" maxLength:"300"`
}

// WriteParams are taken by every write.
type WriteParams struct {
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"200" doc:"A write that is sent again with the same key is applied once."`
}

// ChangeParams are taken by every write that may change daemons.
type ChangeParams struct {
	WriteParams
	DryRun         bool   `query:"dry_run" doc:"Return the plan and change nothing."`
	Yes            bool   `query:"yes" doc:"Go ahead where the answer would be 428."`
	Confirms       string `query:"confirms" maxLength:"64" doc:"The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again."`
	AcceptDowntime bool   `query:"accept_downtime" doc:"Stop daemons without asking the gate."`
}

func (p ChangeParams) options() control.Options {
	return control.Options{DryRun: p.DryRun, Yes: p.Yes, Confirms: p.Confirms, AcceptDowntime: p.AcceptDowntime}
}

// NamedWrite is a write about the one thing in its path, which concerns no daemon.
type NamedWrite struct {
	NameParam
	WriteParams
}

// NamedChange is a write about the one thing in its path.
type NamedChange struct {
	NameParam
	ChangeParams
}
